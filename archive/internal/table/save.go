package table

import (
	"bufio"
	"errors"
	"hash/crc32"
	"io"
	"os"
	"slices"

	"scrollback/archive/internal/wire"
	"scrollback/internal/durable"
)

// A ReadError is a failure of Save to read the entries that the file has already.
type ReadError struct{ Err error }

func (e ReadError) Error() string { return e.Err.Error() }
func (e ReadError) Unwrap() error { return e.Err }

// Save writes the changes, together with a note that Open returns. The file is
// rewritten whole if the table is new, or if much of it is out of date. Only one
// process at a time may save, and no other may have done so since it opened the table.
//
// A crash leaves the file as it was before or after. Readers are not disturbed,
// since nothing that they may use is overwritten.
func (t *Table) Save(note string) error {
	t.seal()
	from := t.firstToMerge(t.firstUnsaved())
	if from == 0 || t.isWasteful() || !t.isAtPath() {
		return t.rewrite(note)
	}
	file, err := durable.WriteAt(t.path, t.end, nil) // which cuts off what a crash has left
	if err != nil {
		return err
	}
	runs, end, err := t.write(file, t.end, from, note)
	if err := errors.Join(err, file.Close()); err != nil {
		return err
	}
	closeScratchFiles(t.runs)
	t.runs, t.end = runs, end
	return nil
}

// isWasteful reports whether the file holds too much besides its oldest run: what
// merges have left behind, and newer entries, which hide as many old ones.
func (t *Table) isWasteful() bool {
	const slack = 16 << 10
	oldest := t.runs[0].size
	return t.end > oldest+oldest/2+slack
}

// rewrite replaces the file with one that has a single run.
func (t *Table) rewrite(note string) error {
	var runs []*run
	var end int64
	var reading *os.File
	err := durable.Replace(t.path, func(file *os.File) (err error) {
		if _, err := file.WriteString(t.header); err != nil {
			return err
		}
		if runs, end, err = t.write(file, int64(len(t.header)+pointerSize), 0, note); err != nil {
			return err
		}
		reading, err = os.Open(file.Name())
		return err
	})
	if err != nil {
		_ = reading.Close() // it may be nil
		return err
	}
	_ = t.file.Close() // it was only read, and may be nil
	closeScratchFiles(t.runs)
	t.file, t.runs, t.end = reading, runs, end
	return nil
}

// write merges the runs from position from on into one, and puts that and a new
// root in file at offset. It returns the runs that the root names, and where it ends.
func (t *Table) write(file *os.File, offset int64, from int, note string) (runs []*run, end int64, err error) {
	out := &output{to: bufio.NewWriterSize(io.NewOffsetWriter(file, offset), 4*pageSize), offset: offset}
	merged := runBuilder{out: out}
	err = t.merge(t.runs[from:], "", "", readOnce, func(e entry) bool {
		if !e.deleted || from > 0 { // the oldest run has nothing to hide
			merged.add(e)
		}
		return true
	})
	if err != nil {
		return nil, 0, ReadError{err}
	}
	runs = slices.Clone(t.runs[:from])
	if last := merged.finish(); last.size > 0 {
		last.contents = out.write(wire.Encode(nil, last.code))
		runs = append(runs, last)
	}
	saved := root{note: note}
	for _, r := range runs {
		saved.runs = append(saved.runs, r.contents)
	}
	at := out.write(wire.Encode(nil, saved.code))
	if err := out.to.Flush(); err != nil {
		return nil, 0, err
	}
	// If the pointer reached the disk first, a power cut would cost the whole table.
	if err := file.Sync(); err != nil {
		return nil, 0, err
	}
	_, err = file.WriteAt(at.pointer(), int64(len(t.header)))
	return runs, at.end(), err
}

// An output appends parts to the file.
type output struct {
	to     *bufio.Writer
	offset int64
}

func (o *output) write(data []byte) extent {
	at := extent{offset: o.offset, size: uint32(len(data)), sum: crc32.ChecksumIEEE(data)}
	_, _ = o.to.Write(data) // Flush reports any failure
	o.offset = at.end()
	return at
}
