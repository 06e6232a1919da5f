// Package fragments finds the text of a transcript that is in no record,
// because a crash tore its line or left it unfinished. A search cannot tell who
// said such text, but it must not pass over a match there in silence.
package fragments

import (
	"bytes"
	"strings"

	"scrollback/archive/clients"
	"scrollback/archive/transcript"
)

// Damage is the kinds of damage that leave fragments.
const Damage = transcript.Broken | transcript.Torn

// A Fragment is the unreadable part of a line, or the unreadable end of a document.
type Fragment struct {
	Line int    // counted from 1
	Text string // with JSON's escapes undone
}

// Find returns the fragments in data, which client.Read takes.
func Find(client clients.Client, at transcript.Location, data []byte) []Fragment {
	var found []Fragment
	add := func(line int, stored []byte) {
		if text := strings.Trim(string(stored), "\x00 \t\r\n"); text != "" {
			found = append(found, Fragment{Line: line, Text: transcript.Unescape(text)})
		}
	}
	if at.Whole {
		end := endOfRecords(client, at, data)
		add(1+bytes.Count(data[:end], []byte{'\n'}), data[end:])
		return found
	}
	number := 0
	for line := range bytes.Lines(data) {
		number++
		if client.Read(at, line, func(*transcript.Record) bool { return true })&Damage == 0 {
			continue
		}
		// The whole records beside the damage lie in the line in the order in which they are read.
		rest := line
		client.Read(at, line, func(r *transcript.Record) bool {
			if before, after, ok := bytes.Cut(rest, r.Raw); ok {
				add(number, before)
				rest = after
			}
			return true
		})
		add(number, rest)
	}
	return found
}

// endOfRecords returns the offset in a document at which its last whole record ends.
func endOfRecords(client clients.Client, at transcript.Location, document []byte) int {
	end := 0
	client.Read(at, document, func(r *transcript.Record) bool {
		if offset := bytes.Index(document[end:], r.Raw); offset >= 0 {
			end += offset + len(r.Raw)
		}
		return true
	})
	return end
}
