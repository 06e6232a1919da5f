package main

import (
	"fmt"
	"strings"

	"scrollback/archive"
	"scrollback/archive/clients"
	"scrollback/cmd/scrollback/internal/query"
)

// timeFlags select a window of time.
type timeFlags struct {
	Since string `placeholder:"TIME" help:"Only from this date, time or age on: 2026-03-31, 3d, 2w, yesterday."`
	Until string `placeholder:"TIME" help:"Only up to this date, time or age."`
}

func (t timeFlags) filter() (archive.Filter, error) {
	filter, err := query.Window(t.Since, t.Until)
	if err != nil {
		return filter, fmt.Errorf("--%w", err) // the error starts with the flag's name
	}
	return filter, nil
}

// filterFlags select sessions by time, client and host.
type filterFlags struct {
	timeFlags
	Client string `placeholder:"NAME" help:"Only this client's sessions, such as claude."`
	Host   string `placeholder:"NAME" help:"Only sessions that this machine has archived."`
}

func (f filterFlags) filter() (archive.Filter, error) {
	filter, err := f.timeFlags.filter()
	filter.Client = strings.ToLower(f.Client)
	filter.Host = f.Host
	if f.Client != "" && err == nil {
		_, err = clientNamed("--client", f.Client)
	}
	return filter, err
}

// clientNamed returns the client whose name was given to a flag, in any letter case.
func clientNamed(flag, name string) (clients.Client, error) {
	if client := clients.Named(strings.ToLower(name)); client != nil {
		return client, nil
	}
	var names []string
	for _, client := range clients.All() {
		names = append(names, client.Name())
	}
	return nil, fmt.Errorf("%s: %q is not one of %s", flag, name, strings.Join(names, ", "))
}

// projectFlag selects a project. Unlike the other filters, it can be read only once the archive is open.
type projectFlag struct {
	Project string `placeholder:"PROJECT" help:"Only sessions in this project, or below it: a directory or its name."`
}

// projects returns the value of Filter.Projects for a directory or name that was typed, or nil for "".
func (a *app) projects(opened *archive.Archive, typed string) ([]string, error) {
	if typed == "" {
		return nil, nil
	}
	paths, err := a.spellings(typed)
	if err != nil {
		return nil, err
	}
	return query.Projects(opened, typed, paths)
}
