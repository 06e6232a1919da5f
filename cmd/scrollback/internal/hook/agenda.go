package hook

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"scrollback/objects"
)

// An agenda is the sessions whose hooks a queue is serving. One worker serves
// all, so each worker first leaves a note beside the queue's lock, which holds
// the path of its session's transcript. A note that is empty, or is read
// half-written, names no transcript, and so asks for a snapshot of everything.
type agenda struct {
	lockFile string
	watch    time.Duration        // how long a session stays on the agenda after its last note
	noted    map[string]time.Time // by transcript
}

func newAgenda(lockFile string, watch time.Duration) *agenda {
	return &agenda{lockFile: lockFile, watch: watch, noted: map[string]time.Time{}}
}

func (a *agenda) notePrefix() string { return a.lockFile + ".session-" }

// add leaves a note for whichever worker serves the queue. Transcript may be empty.
func (a *agenda) add(transcript string) error {
	a.noted[transcript] = time.Now()
	if err := os.Mkdir(filepath.Dir(a.lockFile), 0o700); err != nil && !os.IsExist(err) {
		return err
	}
	path := fmt.Sprint(a.notePrefix(), objects.Sum([]byte(transcript)).Short())
	return os.WriteFile(path, []byte(transcript), 0o600)
}

// next takes in the notes that have been left, and returns the transcripts for the next snapshot.
func (a *agenda) next() []string {
	dir := filepath.Dir(a.lockFile)
	entries, err := os.ReadDir(dir)
	if err != nil {
		a.noted[""] = time.Now()
	}
	for _, entry := range entries {
		if path := filepath.Join(dir, entry.Name()); strings.HasPrefix(path, a.notePrefix()) {
			transcript, _ := os.ReadFile(path) // which leaves it empty
			a.noted[string(transcript)] = time.Now()
			_ = os.Remove(path) // if it stays, it is only looked at again
		}
	}
	transcripts := slices.Sorted(maps.Keys(a.noted))
	maps.DeleteFunc(a.noted, func(_ string, at time.Time) bool { return time.Since(at) > a.watch })
	return transcripts
}
