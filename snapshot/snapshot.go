// Package snapshot copies what is new in the clients' files into an archive.
// It only ever reads those files.
//
// A snapshot lists the sources (listing.go), compares each file's stamp with the
// catalog's (survey.go), divides the prompt logs' new lines (logs.go), leaves out
// what may not be archived (admit.go), reads the rest into the archive (read.go), and commits.
package snapshot

import (
	"cmp"
	"context"
	"errors"

	"scrollback/archive"
	"scrollback/archive/clients"
	"scrollback/archive/transcript"
	"scrollback/internal/source"
	"scrollback/objects"
)

// Options says what to snapshot.
type Options struct {
	Sources []archive.Source
	// Transcripts, if set, lets Take look at only the sessions whose transcripts are at
	// these absolute paths, and at the prompt logs. It then does not notice files that
	// have gone. It looks at everything all the same if it cannot tell these sessions from the rest.
	Transcripts []string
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
	Forgotten  []archive.Found // left out because they were forgotten
	Excluded   int             // left out by the settings
	Partial    bool            // it looked only at Options.Transcripts
	// Repair is set if damage was found, and as far as possible repaired.
	Repair *archive.Report
}

// Take snapshots the sources into the archive in dir, which it creates if need
// be. If ctx ends first, it keeps what it has stored and returns ctx's error.
func Take(ctx context.Context, dir string, options Options) (Result, error) {
	result, err := take(ctx, dir, options)
	if err == nil && options.Rehash {
		result.Repair, err = repairIfDamaged(dir, options.Sources)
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

// repairIfDamaged checks the whole archive, and repairs it if need be. It returns nil if it is sound.
func repairIfDamaged(dir string, sources []archive.Source) (*archive.Report, error) {
	a, err := archive.Open(dir)
	if err != nil {
		return nil, err
	}
	report, err := a.Verify(nil)
	if err := errors.Join(err, a.Close()); err != nil || report.Clean() {
		return nil, err
	}
	return archive.Repair(dir, archive.RepairOptions{Sources: sources})
}

// take is one try at a snapshot, under one hold of the writer lock.
func take(ctx context.Context, dir string, options Options) (Result, error) {
	config, err := archive.ReadConfig(dir)
	if err != nil {
		return Result{}, err
	}
	// The sources are listed once the lock is held: an earlier listing could lack
	// what another snapshot has archived since, which would then seem to be gone.
	var listings []listing
	partial := len(options.Transcripts) > 0 && !options.Rehash
	w, err := archive.Lock(dir, func() {
		if !partial {
			listings = list(dir, options.Sources)
		}
	})
	if err != nil {
		return Result{}, err
	}
	var s *survey
	if partial {
		s = surveySessions(w.Archive, config, options)
	} else {
		s = newSurvey(w.Archive, listings, config, options)
	}
	err = errors.Join(s.store(ctx, w), s.policy.Save())
	for _, in := range options.Sources {
		source.SaveListings(clients.Named(in.Client), in.Dir, dir)
	}
	s.Totals = w.Totals()
	return s.Result, errors.Join(err, w.Close())
}

// surveySessions surveys the sessions of options.Transcripts or, if that is not enough, everything.
func surveySessions(a *archive.Archive, config archive.Config, options Options) *survey {
	if listings, ok := listSessions(a, options.Sources, options.Transcripts); ok {
		if s := newSurvey(a, listings, config, options); !s.needsAll {
			s.Partial = true
			return s
		}
	}
	return newSurvey(a, list(a.Dir(), options.Sources), config, options)
}

// store adds to the archive all that the survey has found, and commits it.
func (s *survey) store(ctx context.Context, w *archive.Writer) error {
	if err := s.readCandidates(ctx, w.Add, w.Checkpoint); err != nil {
		if errors.Is(err, ctx.Err()) {
			return cmp.Or(w.Commit(), err) // what was read before the interruption is kept
		}
		return err
	}
	for _, v := range s.vanished {
		if err := v.record(w); err != nil {
			return err
		}
	}
	if err := w.Commit(); err != nil {
		return err
	}
	for _, log := range s.logs {
		w.SetProgress(log.file, log.progress)
	}
	return nil
}

// record tells the archive that the file has gone.
func (v vanishedFile) record(w *archive.Writer) error {
	f := w.FileAt(v.source, v.path)
	if f == nil {
		return nil
	}
	if err := w.Vanished(f, archive.Place{Dir: v.source.Dir, Path: v.path}); err != nil {
		return err
	}
	return w.Checkpoint()
}

// Preview returns what Take would do, and changes nothing.
func Preview(ctx context.Context, a *archive.Archive, config archive.Config, options Options) (Result, error) {
	s := newSurvey(a, list(a.Dir(), options.Sources), config, options)
	preview := a.Preview()
	err := s.readCandidates(ctx, preview.Add, func() error { return nil })
	s.Totals = preview.Totals()
	for _, v := range s.vanished {
		if f := a.FileAt(v.source, v.path); f != nil && f.Role != transcript.Prompts {
			s.FilesGone++
		}
	}
	return s.Result, cmp.Or(err, a.Err())
}
