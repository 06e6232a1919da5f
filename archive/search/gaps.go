package search

import (
	"errors"
	"fmt"

	"scrollback/archive"
	"scrollback/archive/transcript"
	"scrollback/objects"
)

// A Gap is a part of a file that could not be searched.
type Gap struct {
	File *archive.File
	// Err is objects.ErrDamaged if the archive is at fault. Otherwise the file is
	// archived exactly, and Err, such as ErrOversized, says why a part cannot be read.
	Err error
}

// ErrOversized means that a line was skipped for its length.
var ErrOversized = fmt.Errorf("skipped a line of over %d MiB", transcript.MaxLine>>20)

var errBadCompression = errors.New("the client left this compressed file cut short or corrupt, so its end was skipped")

func fragmentError(line int) error {
	return fmt.Errorf("line %d may match, but is torn or unfinished; `scrollback grep --raw` searches it", line)
}

func unknownClientError(client string) error {
	return fmt.Errorf("this release cannot read the files of %q; `scrollback grep --raw` searches them", client)
}

// skipError returns the error for the damage that BlockLines reports, or nil.
func skipError(skipped transcript.Damage) error {
	switch {
	case skipped&transcript.Broken != 0:
		return errBadCompression
	case skipped&transcript.Oversized != 0:
		return ErrOversized
	}
	return nil
}

// isGap reports whether a search goes on after err, and names the file, rather than failing.
func isGap(err error) bool {
	return errors.Is(err, objects.ErrDamaged) || errors.Is(err, ErrOversized) || errors.Is(err, errBadCompression)
}
