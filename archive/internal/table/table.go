// Package table is a sorted map of strings in one cache file, of which only the
// parts that are asked for are read.
//
// A table is a stack of runs. Each is a sorted list of entries, cut into pages,
// and a newer run's entry hides an older one's. Saving appends the changes as a
// new run, merged with any runs of about its size, so a small change is a small
// write and the stack stays low (save.go). Every page is checked when it is read.
package table

import (
	"cmp"
	"errors"
	"maps"
	"os"
	"slices"
)

// ErrDamaged means that a part of the file is not as it was written.
var ErrDamaged = errors.New("the table is damaged")

// A Table shows its file as that stood when opened, with the changes made since.
// It is not safe for concurrent use.
//
// It has no Close: it may be read for as long as anything refers to it, and the
// garbage collector then closes its file.
type Table struct {
	path, header string
	file         *os.File // nil if it has never been saved
	end          int64    // of the part of the file that is in use

	runs    []*run           // oldest first; those that are not saved yet come last
	changes map[string]entry // newer than any run
}

// An entry gives a key a value, or says that it has been deleted.
type entry struct {
	key, value string
	deleted    bool
}

// New returns an empty table, which replaces the file at path when it is saved.
// That file will start with header, which names its layout.
func New(path, header string) *Table {
	return &Table{path: path, header: header, changes: map[string]entry{}}
}

// Size returns about how many bytes the entries take.
func (t *Table) Size() int64 { return sizeOf(t.runs) }

// Release frees the memory of the pages that can be read again from a file.
func (t *Table) Release() {
	for _, r := range t.runs {
		if !r.saved() && r.scratch == nil {
			continue
		}
		for i := range r.pages {
			r.pages[i].entries = nil
		}
	}
}

// Set gives key a value.
func (t *Table) Set(key, value string) { t.change(entry{key: key, value: value}) }

// Delete removes key. Its bytes stay in the file until that is next rewritten.
func (t *Table) Delete(key string) { t.change(entry{key: key, deleted: true}) }

func (t *Table) change(e entry) {
	const mostChanges = 1 << 14 // a run takes much less memory than a map
	t.changes[e.key] = e
	if len(t.changes) == mostChanges {
		t.seal()
	}
}

// seal turns the changes into a run in memory.
func (t *Table) seal() {
	if len(t.changes) == 0 {
		return
	}
	var sealed runBuilder
	for _, key := range slices.Sorted(maps.Keys(t.changes)) {
		sealed.add(t.changes[key])
	}
	clear(t.changes)
	t.runs = append(t.runs, sealed.finish())

	from := max(t.firstUnsaved(), t.firstToMerge(len(t.runs)-1))
	if from == len(t.runs)-1 {
		return
	}
	merged, err := t.mergeUnsaved(t.runs[from:])
	if err != nil {
		return // the runs stay apart, and whoever reads the one at fault meets the error
	}
	closeScratchFiles(t.runs[from:])
	t.runs = slices.Replace(t.runs, from, len(t.runs), merged)
}

// firstUnsaved returns the position of the oldest run that is not saved, or else the number of runs.
func (t *Table) firstUnsaved() int {
	if i := slices.IndexFunc(t.runs, func(r *run) bool { return !r.saved() }); i >= 0 {
		return i
	}
	return len(t.runs)
}

// firstToMerge returns the position of the oldest run that should be merged with
// those from position on. Each run that is left is much larger than all newer ones together.
func (t *Table) firstToMerge(position int) int {
	const ratio = 4
	for position > 0 && t.runs[position-1].size <= ratio*sizeOf(t.runs[position:]) {
		position--
	}
	return position
}

// Get returns the value of key, and whether it has one.
func (t *Table) Get(key string) (value string, found bool, err error) {
	err = t.Scan(key, key+"\x00", func(_, stored string) bool {
		value, found = stored, true
		return false
	})
	return value, found, err
}

// Scan yields in order the keys that are at least from and less than to, until
// yield returns false. An empty to is no limit. Yield may read the table, but not change it.
func (t *Table) Scan(from, to string, yield func(key, value string) bool) error {
	t.seal()
	return t.merge(t.runs, from, to, keepInMemory, func(e entry) bool { return e.deleted || yield(e.key, e.value) })
}

// After returns the least key that is greater than all which start with prefix, or "" if there is none.
func After(prefix string) string {
	for i := len(prefix) - 1; i >= 0; i-- {
		if prefix[i] < 0xff {
			return prefix[:i] + string([]byte{prefix[i] + 1})
		}
	}
	return ""
}

// merge yields the newest entry of each key in a range, deleted ones included.
func (t *Table) merge(runs []*run, from, to string, policy pagePolicy, yield func(entry) bool) error {
	cursors := make([]cursor, len(runs))
	for i, r := range runs {
		cursors[i] = cursor{file: cmp.Or(r.scratch, t.file), run: r, to: to, policy: policy}
		if err := cursors[i].seek(from); err != nil {
			return err
		}
	}
	for {
		var least *cursor
		for i := range cursors {
			if c := &cursors[i]; !c.done && (least == nil || c.entry.key <= least.entry.key) {
				least = c
			}
		}
		if least == nil {
			return nil
		}
		newest := least.entry
		if !yield(newest) {
			return nil
		}
		for i := range cursors {
			if c := &cursors[i]; !c.done && c.entry.key == newest.key {
				if err := c.next(); err != nil {
					return err
				}
			}
		}
	}
}
