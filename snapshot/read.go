package snapshot

import (
	"cmp"
	"context"
	"errors"
	"io"

	"scrollback/archive"
)

// An addFunc is the Add of an archive.Writer or an archive.Preview.
type addFunc func(archive.Input) (changed bool, err error)

// readCandidates passes each candidate to add, and calls checkpoint between
// sessions. It notes a file that cannot be read, and goes on.
func (s *survey) readCandidates(ctx context.Context, add addFunc, checkpoint func() error) error {
	meter := &meter{ctx: ctx, report: s.options.Progress}
	for _, file := range s.candidates {
		meter.total += file.Stamp.Size
	}
	for i, file := range s.candidates {
		startsSession := i > 0 && (file.Session == "" || file.Session != s.candidates[i-1].Session)
		if startsSession {
			if err := checkpoint(); err != nil {
				return err
			}
		}
		err := file.Use(func(in archive.Input) error {
			in.Content = meteredReader{in.Content, meter}
			changed, err := add(in)
			if changed {
				s.Changed = append(s.Changed, file)
			}
			return err
		})
		if _, unreadable := errors.AsType[archive.ReadError](err); err != nil && !unreadable {
			return err
		}
		if ctx.Err() != nil {
			return ctx.Err()
		}
		s.noteUnreadable(err)
	}
	return nil
}

// A meter counts the bytes that a snapshot has read.
type meter struct {
	ctx         context.Context
	report      func(done, total int64) // may be nil
	done, total int64
}

// A meteredReader reports its progress to a meter, and fails once the meter's context has ended.
type meteredReader struct {
	io.ReadSeeker
	meter *meter
}

func (r meteredReader) Read(p []byte) (int, error) {
	n, err := r.ReadSeeker.Read(p)
	m := r.meter
	m.done += int64(n)
	if m.report != nil {
		m.report(min(m.done, m.total), m.total) // a file may have grown since it was listed
	}
	return n, cmp.Or(m.ctx.Err(), err)
}
