// Package decode holds what the clients' decoders have in common.
package decode

import (
	"strconv"
	"strings"

	"github.com/valyala/fastjson"

	"scrollback/archive/transcript"
	"scrollback/internal/textutil"
)

// Inputs returns a call's arguments in two forms: the text that a search covers, which is
// transcript.Strings of them, and a list by name. The list's strings are parts of that text, so it
// takes little memory. It is empty if the arguments are not an object.
func Inputs(arguments *fastjson.Value) (text string, inputs []transcript.Input) {
	text = transcript.Strings(arguments)
	object := arguments.GetObject()
	if object == nil {
		return text, nil
	}
	list := inputList{rest: text, inputs: make([]transcript.Input, 0, min(object.Len(), maxInputs))}
	object.Visit(func(key []byte, v *fastjson.Value) { list.add(string(key), v) })
	if list.rest != "" {
		list.inputs = append(list.inputs, transcript.Input{Name: "…", Value: list.rest})
	}
	return text, list.inputs
}

// These bound the memory of a list of inputs.
const (
	maxInputs   = 1000 // the strings of any more are joined under one name
	longestName = 200  // each value under a nested argument repeats its path
)

// An inputList collects named arguments, in the order in which transcript.Strings joins them.
type inputList struct {
	rest   string // the joined strings that have not been named yet
	inputs []transcript.Input
}

func (l *inputList) add(name string, v *fastjson.Value) {
	if len(l.inputs) == maxInputs {
		return
	}
	name, _ = textutil.Clip(name, longestName)
	switch v.Type() {
	case fastjson.TypeNull:
	case fastjson.TypeObject:
		v.GetObject().Visit(func(key []byte, item *fastjson.Value) { l.add(name+"."+string(key), item) })
	case fastjson.TypeArray:
		for i, item := range v.GetArray() {
			if len(l.inputs) < maxInputs {
				l.add(name+"."+strconv.Itoa(i+1), item)
			}
		}
	case fastjson.TypeString:
		value := l.rest[:len(v.GetStringBytes())]
		if value != "" {
			l.rest = strings.TrimPrefix(l.rest[len(value):], "\n")
		}
		l.inputs = append(l.inputs, transcript.Input{Name: name, Value: value})
	default:
		l.inputs = append(l.inputs, transcript.Input{Name: name, Value: v.String()})
	}
}

// Prompt returns an event for the person's words.
func Prompt(subkind transcript.Subkind, text string) transcript.Event {
	return transcript.Event{Kind: transcript.Prompt, Subkind: subkind, Text: text}
}

// Command returns an event for a slash or shell command that the person typed.
func Command(text string) transcript.Event {
	return transcript.Event{Kind: transcript.Prompt, Text: text, Command: true}
}

// Typed returns an event for a line as the person entered it, which may be a command.
func Typed(text string) transcript.Event {
	isCommand := IsSlashCommand(text) || strings.HasPrefix(text, "!")
	return transcript.Event{Kind: transcript.Prompt, Text: text, Command: isCommand}
}

// IsSlashCommand reports whether text starts with a word such as /review, rather than with a path.
func IsSlashCommand(text string) bool {
	name, found := strings.CutPrefix(text, "/")
	end := strings.IndexAny(name, "/ \t\r\n")
	return found && (end < 0 || name[end] != '/')
}

// Answer returns an event for the person's answer to a question.
func Answer(question, text string) transcript.Event {
	return transcript.Event{Kind: transcript.Prompt, Subkind: transcript.Answer, Question: question, Text: text}
}

// Note returns an event for the client's own words.
func Note(subkind transcript.Subkind, text string) transcript.Event {
	return transcript.Event{Kind: transcript.Other, Subkind: subkind, Text: text}
}

// Compaction returns the event that marks a compaction, and holds its summary.
func Compaction(summary string) transcript.Event {
	return transcript.Event{Kind: transcript.Other, Subkind: transcript.Summary, Mark: transcript.Compaction, Text: summary}
}

// TaskStatus translates a client's word for a task's state into that of transcript.Task.
func TaskStatus(status string) string {
	switch status {
	case "in_progress", "completed":
		return status
	case "cancelled":
		return "deleted"
	}
	return "pending"
}
