package archive

import (
	"encoding/binary"
	"errors"
	"math"
	"path/filepath"
	"slices"
	"time"

	"scrollback/internal/findings"
	"scrollback/internal/lockfile"
	"scrollback/objects"
)

// The scheduled run checks the archive a slice at a time. Each file has a fixed
// position between 0 and 1, from the hash of its key, and each slice is the
// range of positions that follows the last one.
const (
	// sliceCycle is how long the slices take to cover everything. It is well under
	// a week, so that a machine which is off for a weekend still does so weekly.
	sliceCycle = 4 * 24 * time.Hour
	// leastSliceBytes is about the least that a slice reads of the store, so a smaller archive is read whole.
	leastSliceBytes = 32 << 20
)

// CheckSlice checks the next slice of the archive in dir. Called every hour, it
// reads everything within a week. If it finds new damage, or anything else has,
// it checks everything and repairs what it can, as Repair does. It tries again
// on losses that have not been accepted. It holds the writer lock only to store
// repairs, and returns nil if another call is already running.
func CheckSlice(dir string, options RepairOptions) (*Report, error) {
	if err := Exists(dir); err != nil {
		return nil, err
	}
	running, err := lockfile.TryLock(filepath.Join(dir, "locks", "check"))
	if running == nil {
		return nil, err
	}
	defer running.Close()

	before, err := findings.Read(dir)
	if err != nil {
		return nil, err
	}
	report, err := checkNextSlice(dir, before)
	if errors.Is(err, objects.ErrBroken) {
		return repair(dir, nil, options, keepCaches)
	} else if err != nil {
		return nil, err
	}
	after, err := findings.Read(dir)
	switch {
	case err != nil:
		return nil, err
	case report.Clean() || len(after.Problems()) == 0 && after.LossCount() > 0: // all of it was accepted
		return report, nil
	case len(report.repairable) > 0 || after.LossCount() != before.LossCount():
		return repair(dir, nil, options, keepCaches) // where one part is damaged, others often are
	default:
		return repair(dir, report.affectedFiles(), options, keepCaches)
	}
}

// checkNextSlice checks the next slice, and the files with losses that are not accepted.
func checkNextSlice(dir string, record findings.Record) (*Report, error) {
	a, err := Open(dir)
	if err != nil {
		recordFailedCheck(dir, err)
		return nil, err
	}
	defer func() { _ = a.Close() }() // it was only read
	size, err := a.store.Size()
	if err != nil || needsFullCheck(record, a.SetAside()) {
		return a.checkAndRecord(nil, nil)
	}
	now := time.Now().UTC()
	next := sliceAfter(record, size, now)
	if next.length >= 1 {
		return a.checkAndRecord(nil, nil)
	}
	retry := map[FileKey]bool{}
	for _, loss := range record.Losses {
		retry[FileKey{loss.Client, loss.Key}] = !loss.Accepted
	}
	report, err := a.checkAndRecord(func(key FileKey) bool { return retry[key] || next.includes(key) }, nil)
	if err != nil {
		return nil, err
	}
	return report, findings.Update(dir, func(record *findings.Record) { next.markDone(record, now) })
}

// needsFullCheck reports whether something has happened that a slice cannot clear up.
func needsFullCheck(record findings.Record, setAside []string) bool {
	unexamined := slices.ContainsFunc(setAside, func(dir string) bool {
		return !slices.Contains(record.Examined, filepath.Base(dir))
	})
	return unexamined || record.Suspicion != "" || len(record.Faults) > 0
}

// A slice is a range of positions. One that passes 1 goes on from 0.
type slice struct{ start, length float64 }

// sliceAfter returns the slice that is due now, in a store of size bytes. It is
// longer if runs were missed, as while a laptop slept.
func sliceAfter(record findings.Record, size int64, now time.Time) slice {
	elapsed := time.Hour
	if !record.LastSlice.IsZero() {
		elapsed = max(elapsed, now.Sub(record.LastSlice))
	}
	byTime := float64(elapsed) / float64(sliceCycle)
	bySize := leastSliceBytes / float64(max(size, 1))
	return slice{start: record.NextSlice, length: max(byTime, bySize)}
}

func (s slice) includes(key FileKey) bool {
	hash := objects.Sum([]byte(key.Client + " " + key.Key))
	position := float64(binary.BigEndian.Uint32(hash[:])) / (1 << 32)
	_, distance := math.Modf(1 + position - s.start)
	return distance < s.length
}

// markDone moves record past the slice. Reaching the end completes a full check.
func (s slice) markDone(record *findings.Record, now time.Time) {
	laps, next := math.Modf(s.start + s.length)
	record.NextSlice = next
	record.LastSlice = now
	if laps >= 1 {
		record.LastFullCheck = now
	}
}

// affectedFiles returns the scope of just the files in which the report found damage.
func (r *Report) affectedFiles() scope {
	return func(key FileKey) bool {
		_, affected := r.affected[key]
		return affected
	}
}
