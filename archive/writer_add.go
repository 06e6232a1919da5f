package archive

import (
	"errors"
	"fmt"
	"time"

	"scrollback/archive/clients"
	"scrollback/archive/transcript"
)

// changesLimit is the most changes in one commit, which must fit in one object.
const changesLimit = 10_000

// Add reads in, stores what is new in it, and reports whether it has changed.
// Only after a ReadError can the Writer go on.
func (w *Writer) Add(in Input) (changed bool, err error) {
	if w.failed != nil {
		return false, w.failed
	}
	changed, err = w.add(in)
	if _, survivable := errors.AsType[ReadError](err); !survivable {
		w.failed = err
	}
	return changed, err
}

func (w *Writer) add(in Input) (bool, error) {
	client := clients.Named(in.Client)
	if client == nil {
		return false, fmt.Errorf("unknown client %q", in.Client)
	}
	at, allowed := client.Locate(in.Path)
	if !allowed || at.Role == transcript.PromptLog {
		return false, fmt.Errorf("%q is not a file that is archived for %s", in.Path, client.Title())
	}
	key := FileKey{in.Client, at.Key}
	// One commit names one version of a file, or --at could not reach the other.
	_, alreadyAdded := w.next.stamps[key]
	if alreadyAdded || len(w.next.Changes) >= changesLimit {
		if err := w.Commit(); err != nil {
			return false, err
		}
	}
	d, err := w.encoder.encodeFile(in, client, at)
	if err != nil {
		return false, err
	}
	if !d.changed() {
		w.setStamp(d.file, d.place, in.Stamp)
		w.next.unchanged++
		return false, nil
	}
	w.next.add(at, in, d)
	w.totals.FilesChanged++
	w.totals.BytesNew += d.newBytes
	return true, nil
}

// add records a file's new version.
func (p *pendingCommit) add(at transcript.Location, in Input, d *difference) {
	change := Change{
		Client:  in.Client,
		Dir:     in.Dir,
		Path:    in.Path,
		Key:     at.Key,
		Session: at.Session,
		Link:    in.Link,
		Content: d.content,
		Size:    d.size,
		Mode:    in.Mode.Perm(),
		ModTime: encodableTime(in.ModTime),
	}
	if d.file != nil && d.file.Session != "" { // its records may have said more than its path
		change.Session = d.file.Session
	}
	if d.extends {
		change.Extends = d.previous.content
	}
	p.Changes = append(p.Changes, change)
	if p.stamps == nil {
		p.stamps = map[FileKey]pendingStamp{}
	}
	p.stamps[change.key()] = pendingStamp{dir: in.Dir, path: in.Path, stamp: in.Stamp}
}

// encodableTime returns t in UTC, or the zero time if JSON cannot hold it. One
// file with a wild mtime must not fail the whole commit.
func encodableTime(t time.Time) time.Time {
	t = t.UTC()
	if t.Year() < 1 || t.Year() > 9999 {
		return time.Time{}
	}
	return t
}

// Vanished records that a file is no longer at a place on this machine.
func (w *Writer) Vanished(f *File, p Place) error {
	if len(w.next.Changes) >= changesLimit {
		if err := w.Commit(); err != nil {
			return err
		}
	}
	change := Change{Client: f.Client, Dir: p.Dir, Path: p.Path, Key: f.Key, Session: f.Session, Gone: true}
	w.next.Changes = append(w.next.Changes, change)
	if f.Role != transcript.Prompts {
		w.totals.FilesGone++
	}
	return nil
}

// Refile records that a session now belongs to another project directory.
func (w *Writer) Refile(s *Session, project string) {
	w.next.Refilings = append(w.next.Refilings, Refiling{s.Client, s.ID, project})
}
