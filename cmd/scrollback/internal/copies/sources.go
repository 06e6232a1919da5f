package copies

import (
	"slices"
	"time"

	"scrollback/archive"
	"scrollback/archive/clients"
	"scrollback/archive/search"
	"scrollback/archive/transcript"
	"scrollback/internal/evidence"
)

// A source is a transcript that shows something of the files that are sought, with its session's backups of them.
type source struct {
	session *archive.Session
	file    *archive.File // nil if the session has only backups
	touches []search.Touch
	backups []*archive.File
	ended   time.Time
}

// transcriptsOf groups touches by their transcripts, in the order of each one's first.
func transcriptsOf(touches []search.Touch) []*source {
	var sources []*source
	byFile := map[*archive.File]*source{}
	for _, t := range touches {
		if byFile[t.File] == nil {
			byFile[t.File] = &source{session: t.Session, file: t.File}
			sources = append(sources, byFile[t.File])
		}
		byFile[t.File].touches = append(byFile[t.File].touches, t)
	}
	return sources
}

// lastTime returns a time after which the source shows nothing.
func (s *source) lastTime() time.Time {
	var last time.Time
	if len(s.touches) > 0 {
		last = s.touches[0].Time
	}
	for _, backup := range s.backups {
		last = later(last, backup.Best().ModTime)
	}
	if s.file != nil {
		for _, v := range s.file.Versions {
			_, ended := v.Span()
			last = later(last, ended)
		}
	}
	return last
}

// gather reads the sources, newest first, and returns all their steps, oldest first. With newestOnly
// it leaves out those that can change neither the newest copy of the file own, nor the form of that.
func (f *finder) gather(sources []*source, own string, newestOnly bool) ([]*step, error) {
	for _, s := range sources {
		s.ended = s.lastTime()
	}
	slices.SortStableFunc(sources, func(a, b *source) int { return b.ended.Compare(a.ended) })
	var all [][]*step
	var newest time.Time // of a copy
	showsForm := false
	for _, s := range sources {
		mayShowForm := len(s.backups) > 0 || slices.ContainsFunc(s.touches, search.Touch.IsChange)
		if f.isRepeat(s) || newestOnly && s.ended.Before(newest) && (showsForm || !mayShowForm) {
			continue
		}
		steps, err := f.stepsOf(s, allBlocks)
		if err != nil {
			return nil, err
		}
		for _, each := range steps {
			if each.identity == own && each.hasText() {
				newest = later(newest, each.Time)
				showsForm = showsForm || each.fact.Lost == 0
			}
		}
		all = append(all, steps)
	}
	slices.Reverse(all)
	steps := slices.Concat(all...)
	slices.SortStableFunc(steps, func(a, b *step) int { return a.Time.Compare(b.Time) })
	return steps, nil
}

// momentOf returns the moment of a call, and whether its time is precise enough to tell it from all
// others. Two calls can touch one file in the same second, but not in the same millisecond.
func momentOf(called time.Time, identity string) (m moment, precise bool) {
	return moment{called.UnixNano(), identity}, called.Nanosecond() != 0
}

// isRepeat reports whether a source has only calls that have been read in another, as a fork may.
func (f *finder) isRepeat(s *source) bool {
	isNew := func(t search.Touch) bool {
		m, precise := momentOf(t.Time, f.identify(t.Path))
		return !precise || !f.covered[m]
	}
	return len(s.backups) == 0 && !slices.ContainsFunc(s.touches, isNew)
}

func allBlocks(v *archive.Version) []archive.Block { return slices.Collect(v.Blocks()) }

// stepsOf returns what a source shows. It reads the blocks that choose gives, of each version that has something of its own.
func (f *finder) stepsOf(s *source, choose func(*archive.Version) []archive.Block) ([]*step, error) {
	var steps []*step
	witness, ok := clients.Named(s.session.Client).(evidence.Witness)
	if !ok {
		witness = silentWitness{}
	}
	for _, v := range versionsOf(s.file) {
		r := &reader{finder: f, session: s.session, file: s.file, witness: witness}
		if err := r.read(choose(v)); err != nil {
			return nil, err
		}
		if err := f.loadBackups(r.steps); err != nil {
			return nil, err
		}
		f.replay(r.steps, r.pauses)
		steps = append(steps, r.steps...)
		for _, t := range s.touches {
			if m, _ := momentOf(t.Time, f.identify(t.Path)); !r.isOpenAt(t.Line) {
				f.covered[m] = true
			}
		}
	}
	unmentioned := f.unmentionedBackups(s, steps)
	return append(steps, unmentioned...), f.loadBackups(unmentioned)
}

// A silentWitness stands in for a client whose transcripts show no contents. Its changes still count, as lost ones.
type silentWitness struct{}

func (silentWitness) FactsOfCall(*transcript.Call, *transcript.Event, *transcript.Record) []evidence.Fact {
	return nil
}

func (silentWitness) FactsOfRecord(*transcript.Record) []evidence.Fact { return nil }

// versionsOf returns the versions of a transcript, which may be nil, that have records of their own.
func versionsOf(f *archive.File) []*archive.Version {
	if f == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(f.Versions), func(v *archive.Version) bool { return v.Covered && v != f.Best() })
}
