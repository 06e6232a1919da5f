package source

import (
	"bytes"
	"encoding/json"
	"iter"

	"scrollback/archive/clients"
)

// MaxPromptLog is the size of the largest prompt log that is archived. A log is held in memory whole.
const MaxPromptLog = 128 << 20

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
