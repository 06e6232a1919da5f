package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"scrollback/internal/lockfile"
)

// interruptible returns a context that ends at SIGINT or SIGTERM, for a verb
// that then finishes tidily. The signal also ends any wait for a lock, and a
// second one ends the process. Call stop when the verb is done.
func interruptible() (ctx context.Context, stop func()) {
	ctx, stopCatching := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	cancelReaction := context.AfterFunc(ctx, func() {
		stopCatching()
		lockfile.StopWaiting()
	})
	return ctx, func() {
		cancelReaction()
		stopCatching()
	}
}
