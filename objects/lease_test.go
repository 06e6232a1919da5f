package objects

import (
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"
)

func TestNothingTouchesTheDiskAfterFlush(t *testing.T) {
	t.Parallel()
	s, content := newStore(t), []byte("read once")
	id, gate := put(t, s, content), filepath.Join(s.lockDir, "gate")
	synctest.Test(t, func(t *testing.T) {
		wantContent(t, s, map[ID][]byte{id: content})
		must(t, s.Flush())
		must(t, os.Remove(gate))
		time.Sleep(3 * readLease)
		if present(t, gate) {
			t.Fatal("a lease that had ended made a lock file")
		}
	})
}
