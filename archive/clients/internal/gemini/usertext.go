package gemini

import (
	"regexp"
	"strings"
	"sync"

	"github.com/valyala/fastjson"

	"scrollback/archive/transcript"
)

// sessionContext starts the message with which the client begins a history.
const sessionContext = "<session_context>"

// contextDir returns the project that text names, if text is the sessionContext. The client writes
// that again at each resume, and resumes a session only in the project that it is filed under, so
// the latest one says where the session is now.
func contextDir(text string) string {
	if strings.HasPrefix(text, sessionContext) {
		if match := projectDir().FindStringSubmatch(text); match != nil {
			return match[1]
		}
	}
	return ""
}

// projectDir finds the project in the sessionContext.
var projectDir = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?:Workspace Directories:\*\*\s+- |currently working in the directory: )([^\r\n]+)`)
})

// addUserContent adds a message that is stored under the user's role: as prompts what the person
// typed, and as notes what the client wrote. Where the client expanded the prompt, as for @file or
// a custom command, typed is the original. A part that answers a tool call repeats that call's
// result, and is left out.
func addUserContent(content *fastjson.Value, typed string, r *transcript.Record) {
	addPrompt := func(text string) {
		if text != "" {
			first, _, _ := strings.Cut(text, " ")
			isCommand := strings.HasPrefix(first, "/") && strings.Count(first, "/") == 1
			r.Events = append(r.Events, transcript.Event{Kind: transcript.Prompt, Text: text, Command: isCommand})
		}
	}
	addPrompt(typed)
	parts := content.GetArray()
	if parts == nil {
		parts = []*fastjson.Value{content}
	}
	expanded := typed != ""
	for _, part := range parts {
		text := str(part) + str(part, "text")
		switch {
		case part.Exists("inlineData"):
			if found := images(part); found != nil {
				r.Events = append(r.Events, transcript.Event{Kind: transcript.Prompt, Images: found})
			}
		case strings.HasPrefix(text, sessionContext):
			r.Dir = contextDir(text)
			r.MovedTo = r.Dir
		case text == "\n--- Content from referenced files ---":
			expanded = true
		case text == typed || text == "\n--- End of content ---":
		case expanded || strings.HasPrefix(text, "<hook_context>") || strings.HasPrefix(text, "System: "):
			r.Add(transcript.Other, text)
		default:
			addPrompt(text)
		}
	}
}
