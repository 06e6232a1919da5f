package git

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"time"
)

// ErrTimeout means that the server was silent for too long.
var ErrTimeout = errors.New("no answer")

// A watchdog cancels its context when no bytes have moved for too long.
type watchdog struct {
	ctx    context.Context
	cancel context.CancelCauseFunc

	mu    sync.Mutex
	timer *time.Timer // nil while there is no limit
	limit time.Duration
}

func newWatchdog(ctx context.Context) *watchdog {
	ctx, cancel := context.WithCancelCause(ctx)
	return &watchdog{ctx: ctx, cancel: cancel}
}

// start allows silence for up to limit from now on, in place of any earlier limit. Zero means no limit.
func (d *watchdog) start(limit time.Duration) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.timer != nil {
		d.timer.Stop()
		d.timer = nil
	}
	d.limit = limit
	if limit > 0 {
		d.timer = time.AfterFunc(limit, func() { d.cancel(fmt.Errorf("%w for %v", ErrTimeout, limit)) })
	}
}

// stop allows any silence, until the next call of start.
func (d *watchdog) stop() { d.start(0) }

// suspend allows any silence, until resume is called.
func (d *watchdog) suspend() (resume func()) {
	d.mu.Lock()
	limit := d.limit
	d.mu.Unlock()
	d.stop()
	return func() { d.start(limit) }
}

// read reads from r, and counts any bytes as a sign of life.
func (d *watchdog) read(r io.Reader, b []byte) (int, error) {
	n, err := r.Read(b)
	d.noteProgress(n)
	return n, err
}

// write writes b to w in small steps, so that a long write is seen to move.
func (d *watchdog) write(w io.Writer, b []byte) (written int, err error) {
	for step := range slices.Chunk(b, 32<<10) {
		n, err := w.Write(step)
		d.noteProgress(n)
		written += n
		if err != nil {
			return written, err
		}
	}
	return written, nil
}

// noteProgress starts the wait afresh if any bytes have moved.
func (d *watchdog) noteProgress(bytes int) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if bytes > 0 && d.timer != nil {
		d.timer.Reset(d.limit)
	}
}
