package main

import "fmt"

type readVerbs struct {
	Show showCmd `cmd:"" help:"Print a session or subagent."`
}

type showCmd struct {
	ID  string `arg:"" help:"A session or subagent: its id, the start of that, or a session's name."`
	Raw bool   `required:"" help:"Print the transcript's exact bytes."`
	At  string `placeholder:"VERSION" help:"Show this version, from \"scrollback versions\"."`
}

func (c *showCmd) Run(a *app) error {
	opened, err := a.open()
	if err != nil {
		return err
	}
	target, err := opened.Resolve(c.ID)
	if err != nil {
		return err
	}
	file := target.File()
	if file == nil {
		return fmt.Errorf("session %s has side files but no transcript", target.Session.ShortID)
	}
	point, err := opened.At(c.At)
	if err != nil {
		return err
	}
	version, err := point.Version(file)
	if err != nil {
		return err
	} else if version == nil {
		return fmt.Errorf("%s had not been archived yet at version %s", c.ID, c.At)
	}
	if point == nil && version.Lacks > 0 {
		a.notef("this version lacks %s that another has; `scrollback restore --repair %s` joins them", count(version.Lacks, "message"), target.Session.ShortID)
	}
	return opened.Copy(a.out, version)
}
