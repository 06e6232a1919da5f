package table

import (
	"bufio"
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"syscall"

	"scrollback/internal/osutil"
)

// A table that is made anew has all its entries before it is first saved. So that those
// need not fit in memory, a large run that is not saved yet lies in a scratch file of its own.

// largestRunInMemory is the size above which a run goes to a scratch file.
const largestRunInMemory = 8 << 20

// mergeUnsaved merges runs that are not saved into one.
func (t *Table) mergeUnsaved(runs []*run) (*run, error) {
	if sizeOf(runs) > largestRunInMemory {
		if merged, err := t.mergeToScratchFile(runs); err == nil { // reading must work on a full disk
			return merged, nil
		}
	}
	return t.mergeInto(nil, runs)
}

// mergeToScratchFile merges runs into one whose pages lie in a new file beside the table's.
// That has no name, so nothing is left of it after a crash.
func (t *Table) mergeToScratchFile(runs []*run) (*run, error) {
	dir := filepath.Dir(t.path)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	const margin = 16 // the table may grow, and saving it must not fail for the room that this takes
	if room, err := osutil.RoomIn(dir); err != nil || room.Bytes < uint64(margin*sizeOf(runs)) {
		return nil, cmp.Or(err, error(syscall.ENOSPC))
	}
	file, err := os.CreateTemp(dir, "scratch")
	if err != nil {
		return nil, err
	}
	if err := os.Remove(file.Name()); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	out := &output{to: bufio.NewWriterSize(file, 4*pageSize)}
	merged, err := t.mergeInto(out, runs)
	if err := errors.Join(err, out.to.Flush()); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	merged.scratch = file
	return merged, nil
}

// mergeInto merges runs into one whose pages go to out, or stay in memory if that is nil.
func (t *Table) mergeInto(out *output, runs []*run) (*run, error) {
	merged := runBuilder{out: out}
	err := t.merge(runs, "", "", readOnce, func(e entry) bool {
		merged.add(e)
		return true
	})
	return merged.finish(), err
}

// closeScratchFiles frees the disk space of runs that have been merged into another.
func closeScratchFiles(runs []*run) {
	for _, r := range runs {
		if r.scratch != nil {
			_ = r.scratch.Close() // nothing in it is needed
		}
	}
}
