package source

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"iter"

	"github.com/zeebo/blake3"

	"scrollback/archive/clients"
)

// MaxPromptLog is the size of the largest prompt log that is archived. A log is held in memory whole.
const MaxPromptLog = 128 << 20

// A LogPosition is the end of a line in a prompt log. The zero value is no position.
type LogPosition struct {
	Size int64
	Sum  [32]byte // the BLAKE3 hash of all that comes before it
}

// LogStart returns the position at which every log starts.
func LogStart() LogPosition { return LogPosition{Sum: blake3.Sum256(nil)} }

// ErrLogChanged means that a log no longer starts with what came before a position.
var ErrLogChanged = errors.New("the prompt history has changed, and not only grown")

// ReadLog returns what follows a position in a log, and the position of its end. There is
// none if the log ends in the middle of a line, or is one document: the rest would be divided wrongly.
// What comes before the position is hashed, which takes a small part of the time that dividing it would.
func ReadLog(client clients.Client, log io.ReadSeeker, from LogPosition) (rest []byte, end LogPosition, err error) {
	size, err := log.Seek(0, io.SeekEnd)
	if err != nil {
		return nil, end, err
	}
	if _, err := log.Seek(0, io.SeekStart); err != nil {
		return nil, end, err
	}
	hash := blake3.New()
	n, err := io.Copy(hash, io.LimitReader(log, from.Size))
	if err != nil {
		return nil, end, err
	}
	if n < from.Size || [32]byte(hash.Sum(nil)) != from.Sum {
		return nil, end, ErrLogChanged
	}
	buf := bytes.NewBuffer(make([]byte, 0, size-n+bytes.MinRead))
	if _, err := buf.ReadFrom(io.TeeReader(log, hash)); err != nil {
		return nil, end, err
	}
	rest = buf.Bytes()
	_, isDocument := client.(DocumentLog)
	if !isDocument && (len(rest) == 0 || bytes.HasSuffix(rest, []byte("\n"))) {
		end = LogPosition{Size: n + int64(len(rest)), Sum: [32]byte(hash.Sum(nil))}
	}
	return rest, end, nil
}

// A Part is the lines of a prompt log that belong to one session, or to one project if they name no session.
type Part struct {
	Path  string
	Lines []byte
}

// SplitLog divides the prompt log at path among its sessions, in order of their first entries.
func SplitLog(client clients.Client, path string, log []byte) []Part {
	var entries iter.Seq2[string, []byte]
	switch client := client.(type) {
	case DocumentLog:
		entries = client.SplitLog(path, log)
	case clients.PromptLogger:
		entries = splitLines(client, log)
	default:
		return nil
	}
	var parts []Part
	positions := map[string]int{}
	for path, entry := range entries {
		i, known := positions[path]
		if !known {
			i = len(parts)
			positions[path] = i
			parts = append(parts, Part{Path: path})
		}
		parts[i].Lines = append(parts[i].Lines, entry...)
	}
	return parts
}

// splitLines yields the records of a log of lines, each after the path of its part. Every byte goes to one part.
func splitLines(logger clients.PromptLogger, log []byte) iter.Seq2[string, []byte] {
	return func(yield func(string, []byte) bool) {
		for line := range bytes.Lines(log) {
			for len(line) > 0 {
				record := firstRecord(line)
				if !yield(logger.PromptsPath(record), record) {
					return
				}
				line = line[len(record):]
			}
		}
	}
}

// firstRecord returns the first of two records that sessions wrote onto one line at once, or else the whole line.
func firstRecord(line []byte) []byte {
	seam := bytes.Index(line, []byte(`}{"`))
	if seam >= 0 && json.Valid(line[:seam+1]) {
		return line[:seam+1]
	}
	return line
}

// LogOf returns the path of the prompt log from which the part at path comes, or "" if the client has no logs.
func LogOf(client clients.Client, path string) string {
	if layout, ok := client.(LogLayout); ok {
		return layout.LogOf(path)
	}
	return ""
}
