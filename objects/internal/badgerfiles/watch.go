package badgerfiles

import (
	"fmt"
	"runtime"
	"strings"
	"sync"
)

// flushFailure starts the message that Badger logs when it cannot write a table.
const flushFailure = "error flushing memtable to disk"

// A FaultWatcher is the logger of a database that is open for writing. Badger
// only logs some failures, such as to sync a value log, and then
// reports success. The watcher keeps the first, for the writer to return.
type FaultWatcher struct {
	mu    sync.Mutex
	first error
}

// Err returns the first failure that Badger has logged, or nil.
func (w *FaultWatcher) Err() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.first
}

// Errorf implements badger.Logger.
//
// When Badger cannot write a table it logs that and tries again, for ever, and
// Close waits for it. No option stops that, so the watcher ends the goroutine
// that is trying. Close then returns, and the entries stay in the write-ahead
// log, from which the next open recovers them as it would after a kill.
func (w *FaultWatcher) Errorf(format string, args ...any) {
	w.Warningf(format, args...)
	if strings.HasPrefix(format, flushFailure) {
		runtime.Goexit()
	}
}

// Warningf implements badger.Logger. Messages about damaged values name no errno, and are passed over.
func (w *FaultWatcher) Warningf(format string, args ...any) {
	text := fmt.Sprintf(format, args...)
	errno := systemErrorIn(text)
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.first == nil && (errno != 0 || strings.HasPrefix(format, flushFailure)) {
		w.first = &systemError{text: strings.TrimSuffix(firstLine(text), ", retrying"), errno: errno}
	}
}

// Infof implements badger.Logger.
func (*FaultWatcher) Infof(string, ...any) {}

// Debugf implements badger.Logger.
func (*FaultWatcher) Debugf(string, ...any) {}
