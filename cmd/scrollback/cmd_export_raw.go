package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"

	"scrollback/archive"
	"scrollback/archive/transcript"
	"scrollback/cmd/scrollback/internal/term"
	"scrollback/internal/conversation"
	"scrollback/restore"
)

// writeFiles exports the exact files. It restores them into dir, and then adds
// the prompt history, which a restore leaves out.
func (c *exportCmd) writeFiles(
	report *exportReport, reader conversation.Reader, chosen []*conversation.Conversation, dir *os.Root,
) error {
	progress := term.NewProgress("exporting", true)
	options := restore.Options{
		All: c.All, At: c.At, Sources: report.sources, To: report.dir, Progress: progress.Update,
	}
	files := reader.Archive.Files()
	if !c.All {
		files = nil
		for _, each := range chosen {
			files = append(files, each.Session.Files...)
			restorable := func(f *archive.File) bool { return f.Role != transcript.Prompts }
			if slices.ContainsFunc(each.Session.Files, restorable) {
				options.IDs = append(options.IDs, each.Session.ID)
			}
		}
	}
	if c.All || len(options.IDs) > 0 {
		outcomes, err := restore.Run(reader.Archive.Dir(), options)
		progress.Clear()
		if err != nil {
			return err
		}
		for _, outcome := range outcomes {
			report.outcome(outcome)
		}
	}
	for _, f := range files {
		if f.Role != transcript.Prompts {
			continue
		}
		version, err := reader.At.Version(f)
		if err != nil {
			return err
		}
		if version != nil {
			report.file(f.Session, version.Path, writePrompts(reader.Archive, version, dir))
		}
	}
	return report.end(fmt.Sprintf("exported %s to %s", count(report.written, "file"), report.tilde(report.dir)))
}

// outcome reports each file of one session's restore.
func (r *exportReport) outcome(outcome *restore.Outcome) {
	var session string
	if outcome.Session != nil {
		session = outcome.Session.ID
	}
	if outcome.Err != nil {
		r.file(session, "", outcome.Err)
		return
	}
	for _, step := range outcome.Steps {
		r.file(session, step.Path, step.Err)
	}
}

// writePrompts writes one session's prompt history into dir. It replaces a file
// that is there only if that holds the start of the same lines.
func writePrompts(opened *archive.Archive, version *archive.Version, dir *os.Root) error {
	if existing, err := dir.Open(version.Path); err == nil {
		defer existing.Close()
		switch relation, err := opened.Relate(existing, version); {
		case err != nil:
			return err
		case relation == archive.Diverged:
			return restore.ErrDiverged
		case relation != archive.Shorter:
			return nil
		}
	} else if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := dir.MkdirAll(path.Dir(version.Path), 0o700); err != nil {
		return err
	}
	file, err := dir.OpenFile(version.Path, os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	return errors.Join(opened.Copy(file, version), file.Close())
}
