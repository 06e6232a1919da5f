package codex

import (
	"os"
	"path/filepath"
	"strings"
	"time"

	"scrollback/archive/transcript"
	"scrollback/internal/osutil"
)

// Processes implements clients.Registry. The client holds a lock for each
// session that it has open, and records neither its pid nor what it is doing.
func (Client) Processes(configDir string) []transcript.Process {
	dir := filepath.Join(configDir, "thread-writer-locks")
	// Trying a session's lock takes it for an instant, in which the client would refuse to open
	// that session. The client waits for this other lock first, so holding it closes the gap.
	mayTry := true
	if coordination, err := os.Open(filepath.Join(dir, ".coordination.lock")); err == nil {
		defer coordination.Close()
		mayTry = lockSoon(coordination)
	}
	entries, _ := os.ReadDir(dir) // older clients take no locks
	var found []transcript.Process
	for _, entry := range entries {
		session, isLock := strings.CutSuffix(entry.Name(), ".lock")
		if isLock && entry.Type().IsRegular() && !strings.HasPrefix(session, ".") {
			path := filepath.Join(dir, entry.Name())
			alive := mayTry && osutil.IsLocked(path)
			found = append(found, transcript.Process{Session: session, Alive: alive, Unknown: !mayTry, Entry: path})
		}
	}
	return found
}

// lockSoon takes an exclusive lock on file, and reports whether it could within half a second.
func lockSoon(file *os.File) bool {
	for range 50 {
		if locked, err := osutil.TryLock(file, osutil.Exclusive); locked || err != nil {
			return locked
		}
		time.Sleep(10 * time.Millisecond)
	}
	return false
}
