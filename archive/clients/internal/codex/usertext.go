package codex

import (
	"regexp"
	"strings"
	"sync"

	"github.com/valyala/fastjson"

	"scrollback/archive/transcript"
)

// injectedText matches the start of a text that the client wrote, for releases that do not label
// what was typed. Nearly all of its tags have two words, which sets them apart from pasted HTML.
var injectedText = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^\s*(<[a-z]+[_ ][a-z_]+>|<skill>|# AGENTS\.md instructions|Warning: apply_patch was requested)`)
})

// addUserContent adds a message that is stored under the user's role: as prompts what the person
// typed, and as notes what the client wrote.
func addUserContent(item *fastjson.Value, r *transcript.Record) {
	const ideContext, ideRequest = "# Context from my IDE setup:", "## My request for Codex:"
	labels := item.GetArray("internal_chat_message_metadata_passthrough", "content_item_kinds")
	for i, part := range item.GetArray("content") {
		text := str(part, "text")
		addAttachments(text, r)
		injected := injectedText().MatchString(text)
		if i < len(labels) && str(labels[i]) != "unknown" {
			injected = !strings.HasPrefix(str(labels[i]), "user.")
		}
		switch {
		case part.Exists("image_url"):
			r.Events = append(r.Events, transcript.Event{Kind: transcript.Prompt, Images: images(part)})
		case strings.HasPrefix(text, "<image name=") || text == "<image>" || text == "</image>":
		case injected && strings.HasPrefix(text, "<environment_context>"):
			r.Dir = between(text, "<cwd>", "</cwd>")
		case strings.HasPrefix(text, "<user_shell_command>"):
			command := "! " + between(text, "<command>", "</command>")
			r.Events = append(r.Events, transcript.Event{Kind: transcript.Prompt, Text: command, Command: true})
			r.Add(transcript.Other, between(text, "<result>", "</result>"))
		case injected:
			r.Add(transcript.Other, text)
		case strings.HasPrefix(text, ideContext) && strings.Contains(text, ideRequest):
			context, request, _ := strings.Cut(text, ideRequest)
			r.Add(transcript.Other, strings.TrimSpace(context))
			r.Add(transcript.Prompt, strings.TrimSpace(request))
		default:
			r.Add(transcript.Prompt, text)
		}
	}
}

// between returns the trimmed text from the first opening to the closing after it.
func between(text, opening, closing string) string {
	_, rest, _ := strings.Cut(text, opening)
	inner, _, _ := strings.Cut(rest, closing)
	return strings.TrimSpace(inner)
}
