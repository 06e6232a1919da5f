package gemini

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"iter"
	"net/url"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/valyala/fastjson"

	"scrollback/archive/transcript"
)

// Each project has a prompt log: one JSON array of what was typed in all its sessions, which the client writes anew at
// each prompt. It is archived in parts named logs.json#session=ID, with an entry on each line.
const (
	promptLog      = "logs.json"
	sessionPrompts = "#session="
)

var byteOrderMark = []byte("\ufeff")

// locatePrompts completes the location of a part of the prompt log, given what follows sessionPrompts in its name.
func locatePrompts(at transcript.Location, escapedSession string) (transcript.Location, bool) {
	session, err := url.QueryUnescape(escapedSession)
	at.Role = transcript.Prompts
	at.Session = session
	return at, err == nil
}

// LogOf implements source.LogLayout.
func (Client) LogOf(part string) string {
	if end := strings.LastIndex(part, sessionPrompts); end >= 0 {
		return part[:end]
	}
	return part
}

// SplitLog implements source.DocumentLog. An entry keeps every byte but the white space between its values.
// Of a damaged log, the pieces that are not valid entries are yielded too, each to the session that it names.
func (Client) SplitLog(name string, log []byte) iter.Seq2[string, []byte] {
	return func(yield func(string, []byte) bool) {
		entries, err := parseLog(log)
		if err != nil {
			entries = salvageLog(log)
		}
		for _, entry := range entries {
			session := gjson.GetBytes(entry, "sessionId").Str
			if !yield(name+sessionPrompts+url.QueryEscape(session), append(entry, '\n')) {
				return
			}
		}
	}
}

// parseLog returns the entries of a sound log, each on one line. An empty file has none.
func parseLog(log []byte) ([][]byte, error) {
	log = bytes.TrimSpace(bytes.TrimPrefix(log, byteOrderMark))
	if len(log) == 0 {
		return nil, nil
	}
	var raw []json.RawMessage
	if err := json.Unmarshal(log, &raw); err != nil {
		return nil, err
	}
	entries := make([][]byte, len(raw))
	for i, entry := range raw {
		entries[i] = oneLine(entry)
	}
	return entries, nil
}

// salvageLog cuts a damaged log where entries begin. A brace and a quote with only white space between them cannot
// stand inside a string, where the quote would be escaped.
func salvageLog(log []byte) [][]byte {
	var entries [][]byte
	add := func(piece []byte) {
		if piece = bytes.Trim(piece, "\ufeff[], \t\r\n"); len(piece) > 0 {
			entries = append(entries, oneLine(piece))
		}
	}
	start := 0
	for i, c := range log {
		if c == '{' && bytes.HasPrefix(bytes.TrimLeft(log[i+1:], " \t\r\n"), []byte(`"sessionId"`)) {
			add(log[start:i])
			start = i
		}
	}
	add(log[start:])
	return entries
}

// oneLine returns a copy of text without line breaks. Valid JSON loses all white space between its values.
func oneLine(text []byte) []byte {
	var line bytes.Buffer
	if json.Compact(&line, text) == nil {
		return line.Bytes()
	}
	return bytes.ReplaceAll(text, []byte("\n"), nil)
}

// MergeLog implements source.DocumentLog. The entries are in order of time, and laid out as the client does it.
func (Client) MergeLog(log, lines []byte) ([]byte, error) {
	entries, err := parseLog(log)
	if err != nil {
		return nil, fmt.Errorf("it is not a list of prompts: %w", err)
	}
	had := len(entries)
	present := make(map[string]bool, had)
	for _, entry := range entries {
		present[string(entry)] = true
	}
	for line := range bytes.Lines(lines) {
		entry := bytes.TrimSpace(line)
		if json.Valid(entry) && !present[string(entry)] {
			present[string(entry)] = true
			entries = append(entries, entry)
		}
	}
	if len(entries) == had {
		return nil, nil
	}
	slices.SortStableFunc(entries, func(a, b []byte) int {
		return cmp.Compare(gjson.GetBytes(a, "timestamp").Str, gjson.GetBytes(b, "timestamp").Str)
	})
	var merged bytes.Buffer
	err = json.Indent(&merged, slices.Concat([]byte("["), bytes.Join(entries, []byte(",")), []byte("]")), "", "  ")
	return merged.Bytes(), err
}

// decodeLogEntry reads a line of a part of the prompt log.
func decodeLogEntry(v *fastjson.Value, r *transcript.Record) bool {
	r.Type = "history"
	r.Session = str(v, "sessionId")
	r.Time = transcript.Time(v, "timestamp")
	if text := str(v, "message"); text != "" {
		isCommand := text[0] == '/' || text[0] == '!'
		r.Events = append(r.Events, transcript.Event{Kind: transcript.Prompt, Text: text, Command: isCommand})
	}
	return r.Session != ""
}
