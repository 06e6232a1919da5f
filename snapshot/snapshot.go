// Package snapshot copies what is new in the clients' files into an archive.
// It only ever reads those files.
package snapshot

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"slices"
	"strings"

	"scrollback/archive"
	"scrollback/archive/transcript"
	"scrollback/internal/admission"
	"scrollback/objects"
)

// Options says what to snapshot.
type Options struct {
	Sources []archive.Source
	// Rehash reads every file, even those whose size and times are as before,
	// and every object, to store again those that are damaged.
	Rehash bool
	// Progress, if set, is told how many of the bytes to be read have been.
	Progress func(done, total int64)
}

// A Result is what a snapshot did, or would do.
type Result struct {
	archive.Totals
	Files      int             // that the sources hold
	Changed    []archive.Found // that were new or different
	Unreadable []error         // each names a path, and all else was archived
	Forgotten  []archive.Found // left out because a tombstone bars them
	Excluded   int             // left out by the settings
	// Repair is set if damage was found, and as far as possible mended.
	Repair *archive.Report
}

// Take snapshots the sources into the archive in dir, which it creates if need
// be. If ctx ends first, it keeps what it has stored and returns ctx's error.
func Take(ctx context.Context, dir string, options Options) (Result, error) {
	result, err := take(ctx, dir, options)
	if err == nil && options.Rehash {
		result.Repair, err = healIfDamaged(dir, options.Sources)
	}
	if !errors.Is(err, objects.ErrBroken) {
		return result, err
	}
	// Failing until someone notices would let the client delete what was never archived.
	report, err := archive.Repair(dir, archive.RepairOptions{Sources: options.Sources})
	if err != nil {
		return Result{}, err
	}
	result, err = take(ctx, dir, options)
	result.Repair = report
	return result, err
}

// healIfDamaged returns nil for an archive that is sound.
func healIfDamaged(dir string, sources []archive.Source) (*archive.Report, error) {
	a, err := archive.Open(dir)
	if err != nil {
		return nil, err
	}
	report, err := a.Verify(nil)
	if err = errors.Join(err, a.Close()); err != nil || report.Clean() {
		return nil, err
	}
	return archive.Repair(dir, archive.RepairOptions{Sources: sources})
}

func take(ctx context.Context, dir string, options Options) (Result, error) {
	config, err := archive.ReadConfig(dir)
	if err != nil {
		return Result{}, err
	}
	// A listing from before the lock could lack what another snapshot has archived since.
	var listings []listing
	w, err := archive.Lock(dir, func() { listings = list(options.Sources) })
	if err != nil {
		return Result{}, err
	}
	s := newSurvey(w.Archive, listings, config, options)
	err = s.read(ctx, w.Add, w.Checkpoint)
	for _, v := range s.vanished {
		if err == nil {
			err = w.Vanished(v.file, v.place)
		}
	}
	if err == nil || errors.Is(err, ctx.Err()) {
		err = cmp.Or(w.Commit(), err)
	}
	// A log with lines that were held back must be read again, for when a pattern is removed or a fault has passed.
	if err == nil && s.Excluded == 0 && !s.heldBack {
		for _, log := range s.logs {
			w.FinishLog(log.file, log.parts)
		}
	}
	err = errors.Join(err, s.policy.Save())
	s.Totals = w.Totals()
	return s.Result, errors.Join(err, w.Close())
}

// Preview returns what Take would do, and changes nothing.
func Preview(ctx context.Context, a *archive.Archive, config archive.Config, options Options) (Result, error) {
	s, preview := newSurvey(a, list(options.Sources), config, options), a.Preview()
	err := s.read(ctx, preview.Add, func() error { return nil })
	s.Totals = preview.Totals()
	for _, v := range s.vanished {
		if v.file.Role != transcript.Prompts {
			s.FilesGone++
		}
	}
	return s.Result, err
}

// A survey is the difference between the sources and the archive, as far as
// can be told without reading the files.
type survey struct {
	Result
	archive  *archive.Archive
	options  Options
	suspects []archive.Found // may have changed
	vanished []vanishing
	logs     []readLog
	policy   *admission.Policy
	heldBack bool // some file was left out because its owner could not be told
}

type readLog struct {
	file  archive.Found
	parts []archive.Found
}

type vanishing struct {
	file  *archive.File
	place archive.Place
}

// A listing is what a source holds.
type listing struct {
	source     archive.Source
	files      []archive.Found
	unreadable []*fs.PathError
}

func list(sources []archive.Source) (listings []listing) {
	for _, source := range sources {
		files, unreadable := source.Scan()
		listings = append(listings, listing{source, files, unreadable})
	}
	return listings
}

func newSurvey(a *archive.Archive, listings []listing, config archive.Config, options Options) *survey {
	s := &survey{archive: a, options: options, policy: admission.NewPolicy(a, config)}
	for _, l := range listings {
		s.compare(l)
	}
	// Oldest first, since those are the next to be swept, and a fork follows
	// its parent. A session's files stay together, to land in one commit.
	type group struct{ client, session string }
	newest := map[group]int64{}
	for _, f := range s.suspects {
		newest[group{f.Client, f.Session}] = max(newest[group{f.Client, f.Session}], f.Stamp.Modified)
	}
	slices.SortStableFunc(s.suspects, func(a, b archive.Found) int {
		return cmp.Or(cmp.Compare(newest[group{a.Client, a.Session}], newest[group{b.Client, b.Session}]),
			cmp.Compare(a.Session, b.Session), cmp.Compare(a.Stamp.Modified, b.Stamp.Modified))
	})
	return s
}

func (s *survey) compare(l listing) {
	earlierFailures := len(s.Unreadable)
	source, files := l.source, l.files
	s.Files += len(files)
	present := make(map[string]bool, len(files))
	var unknown []string // what lies under these prefixes may or may not be there
	for _, err := range l.unreadable {
		s.Unreadable, unknown = append(s.Unreadable, err), append(unknown, strings.TrimPrefix(err.Path, source.Dir+"/"))
	}
	var suspects, logs []archive.Found
	for _, file := range files {
		if file.Role == transcript.PromptLog {
			logs = append(logs, file)
		} else if present[file.Path] = true; s.options.Rehash || !s.archive.Unchanged(source, file.Path, file.Stamp) {
			suspects = append(suspects, file)
		}
	}
	// A log's lines say whose the other files are, and a session that returns needs its own back.
	quiet := len(suspects) == 0 && !s.options.Rehash
	for _, log := range logs {
		if quiet && s.archive.Unchanged(source, log.Path, log.Stamp) {
			unknown = append(unknown, log.Path)
			continue
		}
		parts, err := log.Parts()
		if s.noteUnreadable(err); err != nil {
			unknown = append(unknown, log.Path)
		}
		for _, part := range parts {
			present[part.Path] = true
		}
		suspects, s.logs = append(suspects, parts...), append(s.logs, readLog{log, parts})
	}
	var unlisted error
	if len(s.Unreadable) > earlierFailures {
		unlisted = s.Unreadable[earlierFailures]
	}
	s.suspects = append(s.suspects, s.admit(source, suspects, files, unlisted)...)
	for _, f := range s.archive.Files() {
		for _, p := range f.Places {
			if f.Client == source.Client && p.Dir == source.Dir && !p.Gone && s.archive.Here(p) && !present[p.Path] &&
				!slices.ContainsFunc(unknown, func(prefix string) bool { return strings.HasPrefix(p.Path, prefix) }) {
				s.vanished = append(s.vanished, vanishing{f, p})
			}
		}
	}
}

func (s *survey) noteUnreadable(err error) {
	if err != nil && !errors.Is(err, fs.ErrNotExist) { // a file that has just gone is no failure
		s.Unreadable = append(s.Unreadable, err)
	}
}

// read passes each suspect to add, and calls checkpoint between sessions.
func (s *survey) read(ctx context.Context, add func(archive.Input) (bool, error), checkpoint func() error) error {
	var done, total int64
	for _, file := range s.suspects {
		total += file.Stamp.Size
	}
	for i, file := range s.suspects {
		if i > 0 && (file.Session == "" || file.Session != s.suspects[i-1].Session) {
			if err := checkpoint(); err != nil {
				return err
			}
		}
		err := file.Use(func(in archive.Input) error {
			in.Content = watchedReader{in.Content, func(n int) error {
				if done += int64(n); s.options.Progress != nil {
					s.options.Progress(min(done, total), total)
				}
				return ctx.Err()
			}}
			changed, err := add(in)
			if changed {
				s.Changed = append(s.Changed, file)
			}
			return err
		})
		if _, unreadable := errors.AsType[archive.ReadError](err); err != nil && !unreadable {
			return err
		} else if ctx.Err() != nil {
			return ctx.Err()
		}
		s.noteUnreadable(err)
	}
	return nil
}

// A watchedReader reports each read to a function that may call a halt.
type watchedReader struct {
	io.ReadSeeker
	watch func(n int) error
}

func (r watchedReader) Read(p []byte) (int, error) {
	n, err := r.ReadSeeker.Read(p)
	return n, cmp.Or(r.watch(n), err)
}
