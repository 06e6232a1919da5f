package source

import (
	"bufio"
	"errors"
	"io"

	"scrollback/archive/clients"
	"scrollback/archive/transcript"
)

// ReadRecords yields the records of a file that is not archived, until yield returns false. It holds one line at a
// time, or all of a file that is one document. The records' line numbers mean nothing.
func ReadRecords(
	client clients.Client, at transcript.Location, content io.Reader, yield func(*transcript.Record) bool,
) error {
	if at.Whole {
		document, err := io.ReadAll(io.LimitReader(content, transcript.MaxLine+1))
		if err == nil {
			client.Read(at, document, yield)
		}
		return err
	}
	lines := bufio.NewReaderSize(content, 64<<10)
	var line []byte
	for more := true; more; {
		piece, err := lines.ReadSlice('\n')
		if len(line) <= transcript.MaxLine { // a longer line yields no record in any case
			line = append(line, piece...)
		}
		switch {
		case errors.Is(err, bufio.ErrBufferFull):
			continue
		case errors.Is(err, io.EOF):
			more = false
		case err != nil:
			return err
		}
		client.Read(at, line, func(r *transcript.Record) bool {
			wanted := yield(r)
			more = more && wanted
			return wanted
		})
		line = line[:0]
	}
	return nil
}
