package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"scrollback/cmd/scrollback/internal/export"
	"scrollback/cmd/scrollback/internal/term"
	"scrollback/internal/conversation"
)

type exportCmd struct {
	IDs    []string `arg:"" optional:"" name:"id" sep:"none" help:"Sessions or subagents."`
	All    bool     `short:"a" help:"Export every session."`
	Format string   `enum:"html,md,raw" default:"html" placeholder:"FORMAT" help:"html (the default), md, or raw for the exact files."`
	Out    string   `short:"o" placeholder:"DIR" help:"Where to write. The default is ./scrollback-export. With -, one html or md document goes to standard output."`
	atFlags
	maskFlag
	jsonFlag
}

func (exportCmd) Help() string {
	return "A page holds its session's subagents and images, runs no script and makes no network request. " +
		"Masking knows only well-known shapes of secret, so read a document before you share it. " +
		"Raw files are never masked."
}

type exportedJSON struct {
	Session string `json:"session"`
	Path    string `json:"path"`
}

func (c *exportCmd) Run(a *app) error {
	if c.All == (len(c.IDs) > 0) {
		return errors.New("give the ids of sessions, or --all")
	}
	if c.Out == "-" && (c.Format == "raw" || len(c.IDs) != 1 || c.JSON) {
		return errors.New("--out - takes one id, as html or md, and no --json; " +
			"`scrollback show --raw` prints a transcript's bytes")
	}
	if extension := filepath.Ext(c.Out); (extension == ".html" || extension == ".md") && !isDir(c.Out) {
		return fmt.Errorf("--out names a directory; for one file, use `--out - >%s`", quote(c.Out))
	}
	reader, err := c.reader(a)
	if err != nil {
		return err
	}
	reader.Filter = c.filter()
	chosen, err := c.choose(reader)
	if err != nil {
		return err
	}
	documents := export.New(export.Format(c.Format), chosen)
	if c.Out == "-" {
		return documents.Write(a.out, chosen[0])
	}
	out, err := a.absolute(cmp.Or(c.Out, "scrollback-export"))
	if err != nil {
		return err
	}
	if err := os.MkdirAll(out, 0o700); err != nil {
		return err
	}
	dir, err := os.OpenRoot(out)
	if err != nil {
		return err
	}
	defer dir.Close()
	report := exportReport{app: a, json: c.JSON, dir: out}
	if c.Format == "raw" {
		return c.writeFiles(&report, reader, chosen, dir)
	}
	progress := term.NewProgress("exporting", false)
	for i, each := range chosen {
		progress.Update(int64(i), int64(len(chosen)))
		name, err := documents.Save(dir, each)
		report.file(each.Session.ID, name, err)
	}
	progress.Clear()
	exported := report.written
	index, err := documents.SaveIndex(dir)
	report.file("", index, err)
	indexPath := a.tilde(filepath.Join(out, index))
	return report.end(fmt.Sprintf("exported %s: open %s", count(exported, "session"), indexPath))
}

// choose opens the conversations to export, each once.
func (c *exportCmd) choose(reader conversation.Reader) (chosen []*conversation.Conversation, err error) {
	for _, id := range c.IDs {
		found, err := reader.Find(id)
		if err != nil {
			return nil, err
		}
		if found.File != nil && !found.IsAgent() {
			return nil, fmt.Errorf("%q is a side file, not a session or subagent; `scrollback show` prints it", id)
		}
		if !slices.ContainsFunc(chosen, func(other *conversation.Conversation) bool {
			return other.Session == found.Session && other.Handle() == found.Handle()
		}) {
			chosen = append(chosen, found)
		}
	}
	for _, s := range reader.Archive.Sessions() {
		if !c.All || !s.Listed() {
			continue
		}
		if found, err := reader.Open(s, nil); err == nil {
			chosen = append(chosen, found)
		} else if !errors.Is(err, conversation.ErrNotYet) {
			return nil, err
		}
	}
	return chosen, nil
}

// An exportReport counts the files of an export, and names those that failed.
type exportReport struct {
	*app
	json            bool
	dir             string
	written, failed int
}

// file reports one file, which was written unless err is set.
func (r *exportReport) file(session, name string, err error) {
	path := filepath.Join(r.dir, name)
	if err != nil {
		r.failed++
		r.notef("%s: %s", r.tilde(path), r.explain(err))
		return
	}
	r.written++
	if r.json {
		r.out.JSON(exportedJSON{session, path})
	}
}

// end prints the summary if all went well, and returns the exit status.
func (r *exportReport) end(summary string) error {
	if !r.json && r.failed == 0 {
		r.out.Printf("%s\n", term.Line(summary))
	}
	switch {
	case r.failed == 0:
		return nil
	case r.written == 0:
		return exitStatus(exitFailed)
	}
	r.notef("exported the rest to %s", r.tilde(r.dir))
	return exitStatus(exitPartial)
}
