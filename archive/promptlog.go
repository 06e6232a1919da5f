package archive

import (
	"bytes"
	"errors"
	"fmt"

	"scrollback/archive/clients"
	"scrollback/archive/transcript"
	"scrollback/internal/source"
)

// A prompt log is archived in parts, one for each session. A log that has only
// grown is not divided again: each of its new lines is added to the part as the
// archive has it. That is sound only while the archived parts are those of the
// log's start, so a commit that changes one of them drops the log's LogProgress.

// A LogProgress says how much of a prompt log this machine has archived. The zero value says that nothing is known.
type LogProgress struct {
	// Withheld lists the paths of the parts that were left out, and Exclude the exclusions that were in force.
	Withheld, Exclude []string

	stamp    Stamp
	position source.LogPosition
}

// ErrLogChanged means that a prompt log must be divided from its start.
var ErrLogChanged = source.ErrLogChanged

// Progress returns what SetProgress last recorded for a prompt log, if that still holds.
func (a *Archive) Progress(log Found) LogProgress {
	var progress LogProgress
	if a.catalog.get(placeTerm(progressPrefix, a.machine, log.Source, log.Path), progress.codePosition) &&
		a.catalog.get(placeTerm(withheldPrefix, a.machine, log.Source, log.Path), progress.codeWithheld) {
		return progress
	}
	return LogProgress{}
}

// SetProgress records how much of a prompt log is archived. Every part that
// progress was returned with must be committed, or be among its Withheld.
func (w *Writer) SetProgress(log Found, progress LogProgress) {
	// The withheld parts are an entry of their own, since they may be many and seldom change.
	moved := w.catalog.set(placeTerm(progressPrefix, w.machine, log.Source, log.Path), progress.codePosition)
	withheld := w.catalog.set(placeTerm(withheldPrefix, w.machine, log.Source, log.Path), progress.codeWithheld)
	w.builder.unsaved = w.builder.unsaved || moved || withheld
}

// dropProgress forgets how much is archived of the log of which f, the file of change, is a part, if it is one.
func (c *catalog) dropProgress(f *File, change datedChange) {
	if f.Role != transcript.Prompts {
		return
	}
	log := source.LogOf(clients.Named(change.Client), change.Path)
	c.table.Delete(placeTerm(progressPrefix, change.commit.Machine, Source{change.Client, change.Dir}, log))
}

// FinishLog notes that all of parts, the Parts of a prompt log, are committed,
// so that the log counts as Unchanged from now on.
func (w *Writer) FinishLog(log Found, parts []Found) {
	if len(parts) > 0 {
		w.SetProgress(log, LogProgress{stamp: parts[0].part.Stamp})
	}
}

// Parts reads a prompt log and divides it among its sessions.
func (f Found) Parts() (parts []Found, err error) {
	parts, _, err = f.Divide()
	return parts, err
}

// Divide is Parts, and also returns the progress that archiving them makes.
func (f Found) Divide() ([]Found, LogProgress, error) {
	return f.divideFrom(source.LogStart(), func(string) ([]byte, error) { return nil, nil })
}

// DivideNew returns the parts of a prompt log that have got lines since its
// progress was from, and the progress that archiving them makes. Each part is
// whole, unless it is Withheld. The error is ErrLogChanged if the log has done more than grow.
func (a *Archive) DivideNew(log Found, from LogProgress) ([]Found, LogProgress, error) {
	if from.stamp != (Stamp{}) && from.stamp == log.Stamp {
		return nil, from, nil
	}
	parts, to, err := log.divideFrom(from.position, func(path string) ([]byte, error) {
		return a.archivedPart(log.Source, path)
	})
	to.Withheld, to.Exclude = from.Withheld, from.Exclude
	return parts, to, err
}

// archivedPart returns the lines that this machine last archived for a part of a prompt log.
func (a *Archive) archivedPart(in Source, path string) ([]byte, error) {
	f := a.FileAt(in, path)
	place := f.place(a.machine, in.Dir, path)
	if place == nil || place.Gone {
		return nil, a.Err()
	}
	var lines bytes.Buffer
	// If they cannot be read, for whatever reason, the log itself still has them.
	if v := f.version(place.content); v == nil || v.damaged || a.Copy(&lines, v) != nil {
		return nil, ErrLogChanged
	}
	return lines.Bytes(), nil
}

// divideFrom divides the lines of a prompt log that follow a position. Earlier returns those of a part before it.
func (f Found) divideFrom(
	position source.LogPosition, earlier func(path string) ([]byte, error),
) (parts []Found, progress LogProgress, err error) {
	if f.Stamp.Size > source.MaxPromptLog {
		return nil, progress, ReadError{fmt.Errorf("%s: a prompt history is archived only up to %d MiB; "+
			"move its older lines elsewhere", f.Abs(), source.MaxPromptLog>>20)}
	}
	client := clients.Named(f.Client)
	err = f.Use(func(in Input) error {
		lines, end, err := source.ReadLog(client, in.Content, position)
		if errors.Is(err, ErrLogChanged) {
			return err
		} else if err != nil {
			return ReadError{err}
		}
		progress = LogProgress{stamp: in.Stamp, position: end}
		for _, part := range source.SplitLog(client, f.Path, lines) {
			start, err := earlier(part.Path)
			if err != nil {
				return err
			}
			if len(start) > 0 {
				part.Lines = append(start, part.Lines...)
			}
			parts = append(parts, f.foundPart(in, part))
		}
		return nil
	})
	return parts, progress, err
}

// foundPart returns a part of the prompt log f, which is open as log.
func (f Found) foundPart(log Input, part source.Part) Found {
	log.Path = part.Path
	log.Content = bytes.NewReader(part.Lines)
	found := Found{Source: f.Source, Location: locate(f.Client, part.Path), Path: part.Path, Stamp: f.Stamp, part: &log}
	found.Stamp.Size = int64(len(part.Lines))
	return found
}
