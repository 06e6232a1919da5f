package source_test

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"scrollback/internal/lockfile"
	"scrollback/internal/source"
)

func TestTheWaitForATargetEnds(t *testing.T) {
	dir := t.TempDir()
	alias := filepath.Join(t.TempDir(), "alias")
	if err := os.Symlink(dir, alias); err != nil {
		t.Fatal(err)
	}
	lockfile.StopWaiting()
	unlock, err := source.Lock([]string{dir, alias})
	if err != nil {
		t.Fatalf("a directory under two names waited for itself: %v", err)
	}
	if _, err := source.Lock([]string{dir}); !errors.Is(err, lockfile.ErrStopped) {
		t.Errorf("a second restore got %v", err)
	}
	unlock()
	unlock, err = source.Lock([]string{dir})
	if err != nil {
		t.Fatalf("the lock was not released: %v", err)
	}
	unlock()
}
