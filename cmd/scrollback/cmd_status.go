package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"scrollback/archive"
	"scrollback/archive/transcript"
	"scrollback/cmd/scrollback/internal/cutoff"
	"scrollback/cmd/scrollback/internal/runlog"
	"scrollback/snapshot"
)

type statusCmd struct{ jsonFlag }

func (statusCmd) Help() string {
	return "It takes no snapshot and uses no network. The exit status is 1 only if the protection is broken: nothing takes snapshots, a part that was installed no longer works, snapshots fail, or the archive is known to be damaged."
}

// A health is all that `status` finds.
type health struct {
	Protected bool     `json:"protected"`
	Problems  []string `json:"problems"` // each breaks the protection, and says what to do

	Archive      string          `json:"archive"`
	LastSnapshot *time.Time      `json:"last_snapshot"`
	LastFailure  *runlog.Failure `json:"last_failure"`
	Hooks        trigger         `json:"hooks"`
	Schedule     trigger         `json:"schedule"`
	Remote       *backupStatus   `json:"remote"`

	FilesPending int   `json:"files_pending"`
	BytesPending int64 `json:"bytes_pending"`
	Sessions     int   `json:"sessions"`
	SessionsGone int   `json:"sessions_gone"`
	Bytes        int64 `json:"bytes"`
	BytesStored  int64 `json:"bytes_stored"`

	RetentionDays   int `json:"retention_days"` // 0 if the client's settings are invalid
	Expiring        int `json:"expiring"`
	ExpiringPending int `json:"expiring_pending"`

	Damaged   []mention `json:"damaged"`
	CutOff    []mention `json:"cut_off"`
	Forgotten []mention `json:"forgotten_growing"`
	SetAside  []string  `json:"set_aside"`

	retentionSet bool
}

// A mention is a session, or a file that has none, that deserves a look.
type mention struct {
	ID    string     `json:"id"`
	Title string     `json:"title"`
	Time  *time.Time `json:"time"`

	short string
}

func mentionOf(s *archive.Session, at time.Time) mention {
	return mention{s.ID, title(s), jsonTime(at), s.ShortID}
}

const (
	expiryWarningDays = 7
	mostMentions      = 3
)

func (c *statusCmd) Run(a *app) error {
	h := &health{Archive: a.dir, Problems: []string{}, Damaged: []mention{}, CutOff: []mention{}, Forgotten: []mention{}, SetAside: []string{}}
	opened, err := archive.Open(a.dir)
	switch {
	case errors.Is(err, archive.ErrNoArchive):
		opened = archive.Empty()
	case err != nil:
		return err
	default:
		a.opened, h.SetAside, h.BytesStored = opened, append(h.SetAside, opened.SetAside()...), diskUsage(a.dir)
		if h.Remote, err = a.backupStatus(opened); err != nil {
			h.problemf("The remote's settings cannot be read: %v", err)
		}
	}
	h.checkTriggers(a)
	h.checkRuns(a, opened)
	h.checkArchive(a, opened)
	pending, err := snapshot.Preview(context.Background(), opened, a.config, snapshot.Options{Sources: a.sources})
	if err != nil {
		h.problemf("The archive cannot be compared with the clients' files: %s", a.explain(err))
	}
	h.checkSources(a, opened, pending)

	if h.Protected = len(h.Problems) == 0; c.JSON {
		a.out.JSON(h)
	} else {
		h.print(a)
	}
	if !h.Protected {
		return exitStatus(exitFailed)
	}
	return nil
}

func (h *health) problemf(format string, args ...any) {
	h.Problems = append(h.Problems, fmt.Sprintf(format, args...))
}

func (h *health) checkRuns(a *app, opened *archive.Archive) {
	log := runlog.In(a.dir)
	last := log.Last(runlog.Snapshot)
	for _, f := range opened.Files() { // other verbs take snapshots too
		for _, place := range f.Places {
			if opened.Here(place) && place.Time.After(last) {
				last = place.Time
			}
		}
	}
	h.LastSnapshot = jsonTime(last)
	if failures := log.Failures(); len(failures) > 0 {
		h.LastFailure = &failures[len(failures)-1]
	}
	switch {
	case log.Last(runlog.FailedSnapshot).After(last):
		h.problemf("The last snapshot failed. `scrollback snapshot` tries again, and says why.")
	case a.opened == nil && len(h.Problems) == 0:
		h.problemf("There is no archive. Run `scrollback snapshot`.")
	}
}

func (h *health) checkArchive(a *app, opened *archive.Archive) {
	unreadable := 0
	for _, f := range opened.Files() {
		if h.Bytes += f.Best().Size; f.Best().Err() != nil {
			unreadable++
		}
	}
	if unreadable > 0 {
		h.problemf("The archive cannot read %s. Run `scrollback verify --repair`.", count(unreadable, "file"))
	}
	for _, s := range opened.Sessions() {
		if !s.Listed() {
			continue
		}
		if h.Sessions++; s.Transcript != nil && !opened.OnDisk(s, a.sources) {
			h.SessionsGone++
		}
		if slices.ContainsFunc(s.Files, needsRepair) {
			h.Damaged = append(h.Damaged, mentionOf(s, s.Ended))
		}
	}
}

// needsRepair gives a torn last line a minute, in case the snapshot only caught the client writing it.
func needsRepair(f *archive.File) bool {
	v := f.Best()
	return f.Role.IsTranscript() && (v.Lacks > 0 || v.Damage()&transcript.Broken != 0 ||
		v.Damage()&transcript.Torn != 0 && time.Since(v.ModTime) > time.Minute)
}

func (h *health) checkSources(a *app, opened *archive.Archive, pending snapshot.Result) {
	h.FilesPending, h.BytesPending = pending.FilesChanged, pending.BytesNew
	if n := len(pending.Unreadable); n > 0 {
		h.problemf("%s cannot be archived: %v", count(n, "file"), pending.Unreadable[0])
	}
	for _, s := range cutoff.Find(opened, a.sources, pending.Changed, mostMentions) {
		if s.Archived != nil {
			h.CutOff = append(h.CutOff, mentionOf(s.Archived, s.Time))
		} else {
			h.CutOff = append(h.CutOff, mention{s.ID, "(not archived yet)", jsonTime(s.Time), shortID(s.ID)})
		}
	}
	for _, file := range pending.Forgotten {
		// A prompt log's time is that of any session's last prompt.
		tombstone, barred := opened.Barring(file.Client, file.Location)
		changed := time.Unix(0, file.Stamp.Modified)
		if !barred || file.Role == transcript.Prompts || !changed.After(tombstone.Time) {
			continue
		}
		m := mention{ID: file.Path, Time: jsonTime(changed), short: file.Path}
		if tombstone.Session != "" {
			m.ID, m.short = tombstone.Session, shortID(tombstone.Session)
		}
		if !slices.ContainsFunc(h.Forgotten, func(other mention) bool { return other.ID == m.ID }) {
			h.Forgotten = append(h.Forgotten, m)
		}
	}
	h.checkExpiry(a.sources[0], pending)
}

// shortID is for a session that the archive does not have.
func shortID(id string) string { return id[:min(8, len(id))] }

// checkExpiry goes by the files' times, as the client's sweep does.
func (h *health) checkExpiry(source archive.Source, pending snapshot.Result) {
	if h.RetentionDays == 0 {
		return
	}
	changed := map[string]bool{}
	for _, file := range pending.Changed {
		changed[file.Abs()] = true
	}
	limit := time.Now().AddDate(0, 0, expiryWarningDays-h.RetentionDays)
	files, _ := source.Scan() // the preview has named what cannot be read
	for _, file := range files {
		if file.Role == transcript.Main && time.Unix(0, file.Stamp.Modified).Before(limit) {
			if h.Expiring++; changed[file.Abs()] {
				h.ExpiringPending++
			}
		}
	}
}

// diskUsage leaves out the holes in the files that an open store reserves.
func diskUsage(dir string) (bytes int64) {
	_ = fs.WalkDir(os.DirFS(dir), ".", func(path string, _ fs.DirEntry, _ error) error {
		var stat syscall.Stat_t
		if syscall.Lstat(filepath.Join(dir, path), &stat) == nil && stat.Mode&syscall.S_IFMT == syscall.S_IFREG {
			bytes += min(stat.Size, stat.Blocks*512)
		}
		return nil // a file may go while a writer works
	})
	return bytes
}
