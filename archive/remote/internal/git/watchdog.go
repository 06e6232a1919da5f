package git

import (
	"context"
	"fmt"
	"sync"
	"time"
)

// A watchdog cancels its context when nothing has moved for too long.
type watchdog struct {
	ctx    context.Context
	cancel context.CancelCauseFunc

	mu    sync.Mutex
	timer *time.Timer
	limit time.Duration
}

func newWatchdog(ctx context.Context) *watchdog {
	d := new(watchdog)
	d.ctx, d.cancel = context.WithCancelCause(ctx)
	return d
}

// watch replaces any earlier limit, until stop is called.
func (d *watchdog) watch(limit time.Duration) (stop func()) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.timer != nil {
		d.timer.Stop()
	}
	if d.timer, d.limit = nil, limit; limit > 0 {
		d.timer = time.AfterFunc(limit, func() { d.cancel(fmt.Errorf("%w for %v", ErrTimeout, limit)) })
	}
	return func() { d.watch(0) }
}

func (d *watchdog) moved(n int, err error) (int, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if n > 0 && d.timer != nil {
		d.timer.Reset(d.limit)
	}
	return n, err
}
