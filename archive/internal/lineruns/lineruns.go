// Package lineruns cuts a stream into runs of whole lines, so that it can be read in bounded memory.
package lineruns

import (
	"bufio"
	"bytes"
	"errors"
	"io"

	"scrollback/archive/transcript"
)

// runSize is the size at which a run ends with its next line.
const runSize = 512 << 10

// Split reads in to its end, and passes each run to use until use returns false. Use must not keep
// the run. The damage is Oversized if a line was left out for its length, and Broken if reading failed.
func Split(in io.Reader, use func(run []byte, linesBefore int) bool) (damage transcript.Damage) {
	buffered := bufio.NewReaderSize(in, 64<<10)
	var run []byte
	linesBefore := 0
	for {
		var oversized bool
		var err error
		run, oversized, err = appendLine(run, buffered)
		if oversized {
			damage |= transcript.Oversized
		}
		if err != nil && !errors.Is(err, io.EOF) {
			damage |= transcript.Broken
		}
		if err == nil && len(run) < runSize {
			continue
		}
		if !use(run, linesBefore) || err != nil {
			return damage
		}
		linesBefore += bytes.Count(run, []byte{'\n'})
		run = run[:0]
	}
}

// appendLine appends the next line of in to data. For a line longer than
// transcript.MaxLine it appends an empty one, so that later lines keep their numbers.
func appendLine(data []byte, in *bufio.Reader) (_ []byte, oversized bool, err error) {
	start := len(data)
	for {
		part, err := in.ReadSlice('\n')
		oversized = oversized || len(data)-start+len(part) > transcript.MaxLine+len("\r\n")
		if !oversized {
			data = append(data, part...)
		}
		switch {
		case errors.Is(err, bufio.ErrBufferFull):
		case oversized:
			return append(data[:start], '\n'), true, err
		default:
			return data, false, err
		}
	}
}
