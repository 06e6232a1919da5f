package claude

import (
	"regexp"
	"strings"
	"sync"

	"github.com/valyala/fastjson"

	"scrollback/archive/transcript"
)

var (
	// injectedText matches the start of a text that the client wrote. Its tags all have two words,
	// which sets them apart from pasted HTML.
	injectedText = lazyRegexp(`^\s*(<[a-z]+[-_][a-z_-]+[ >]|Caveat: The messages below|\[Request interrupted|This session is being continued from)`)
	// leadingReminders matches the reminders that some releases put in front of what was typed.
	leadingReminders = lazyRegexp(`^(?s:\s*<system-reminder>.*?</system-reminder>)+\s*`)
)

// lazyRegexp compiles pattern on first use, to keep start-up fast.
func lazyRegexp(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}

// addUserText adds text that is stored under the user's role: as a prompt if the person typed it,
// and as a note if the client wrote it.
func addUserText(v *fastjson.Value, r *transcript.Record, text string) {
	if text == "" {
		return
	}
	origin := str(v, "origin", "kind")
	if v.GetBool("isMeta") || v.GetBool("isCompactSummary") || origin != "" && origin != "human" {
		r.Add(transcript.Other, text)
		return
	}
	if reminders := leadingReminders().FindString(text); reminders != "" {
		r.Add(transcript.Other, strings.TrimSpace(reminders))
		text = text[len(reminders):]
	}
	var command string
	switch {
	case !injectedText().MatchString(text):
		r.Add(transcript.Prompt, text)
		return
	case strings.HasPrefix(text, "<command-"):
		command = strings.TrimSpace(element(text, "command-name") + " " + element(text, "command-args"))
	case strings.HasPrefix(text, "<bash-input>"):
		command = "! " + element(text, "bash-input")
	}
	if command == "" {
		r.Add(transcript.Other, text)
		return
	}
	r.Events = append(r.Events, transcript.Event{Kind: transcript.Prompt, Text: command, Command: true})
}

// element returns the content of the first element in text that has this tag.
func element(text, tag string) string {
	_, rest, _ := strings.Cut(text, "<"+tag+">")
	inner, _, _ := strings.Cut(rest, "</"+tag+">")
	return inner
}
