// Package tail reads the last records of a transcript, from the archive or from the client's file.
package tail

import (
	"io"
	"iter"
	"slices"
	"time"

	"scrollback/archive"
	"scrollback/archive/clients"
	"scrollback/archive/transcript"
)

// maxBytes is how much of the end of a client's file is read.
const maxBytes = 4 << 20

// Records is a run of consecutive records. One that cannot be read is empty.
type Records = iter.Seq[*transcript.Record]

// OnDisk returns the last few megabytes of a client's file.
func OnDisk(file archive.Found) Records {
	return func(yield func(*transcript.Record) bool) {
		_ = file.Use(func(in archive.Input) error {
			size, err := in.Content.Seek(0, io.SeekEnd) // the stamp's may be an estimate
			if err != nil {
				return err
			}
			if _, err := in.Content.Seek(max(0, size-maxBytes), io.SeekStart); err != nil {
				return err
			}
			data, err := io.ReadAll(io.LimitReader(in.Content, maxBytes))
			clients.Named(file.Client).Read(file.Location, data, yield)
			return err
		})
	}
}

// Archived returns the blocks of an archived file, last first. It ends after
// one in which the caller has read a message that is no later than since.
func Archived(a *archive.Archive, f *archive.File, since time.Time) iter.Seq[Records] {
	return func(yieldBlock func(Records) bool) {
		reached := false
		for _, block := range slices.Backward(slices.Collect(f.Best().Blocks())) {
			records := func(yield func(*transcript.Record) bool) {
				_, _ = a.BlockRecords(f, block, func(record *transcript.Record) bool {
					if record.Message && !record.Time.After(since) {
						reached = true
					}
					return yield(record)
				})
			}
			if !yieldBlock(records) || reached {
				return
			}
		}
	}
}
