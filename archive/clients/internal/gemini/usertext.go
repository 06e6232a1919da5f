package gemini

import (
	"regexp"
	"strings"
	"sync"

	"github.com/valyala/fastjson"

	"scrollback/archive/clients/internal/decode"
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
	addPrompt(r, typed)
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
		case text == referencedFiles:
			expanded = true
		case text == typed || text == "\n--- End of content ---":
		case expanded:
			r.Add(transcript.Other, text)
		default:
			addUserText(r, text)
		}
	}
}

// clientPrefixes start the texts that the client is known to write under the user's role.
var clientPrefixes = []string{
	"<hook_context>", "System: ", "[System] ", "<background_output>", "<loaded_context>",
	"Here is the user's editor context", "Here is a summary of changes in the user's editor context",
	"This is the Gemini CLI. We are setting up the context", "User has manually exited Plan Mode.",
}

// addUserText adds one part of a user's message.
func addUserText(r *transcript.Record, text string) {
	const shellCommand, shellOutput = "I ran the following shell command:\n", "\n\nThis produced the following result:\n"
	switch {
	case strings.HasPrefix(text, "[Function Response: "): // older releases stored results so
		r.Add(transcript.ToolOutput, text)
	case strings.HasPrefix(text, shellCommand) && strings.Contains(text, shellOutput):
		command, output, _ := strings.Cut(text[len(shellCommand):], shellOutput)
		r.Events = append(r.Events, decode.Command("! "+unfence(command)))
		r.Add(transcript.Other, unfence(output))
	case decode.HasAnyPrefix(text, "User steering update:\n<user_input>", "User hints:\n<user_input>"):
		r.Add(transcript.Prompt, decode.Between(text, "<user_input>", "</user_input>"))
	case decode.HasAnyPrefix(text, clientPrefixes...):
		r.Add(transcript.Other, text)
	default:
		// Older releases joined the files that a prompt names to its text.
		words, files, _ := strings.Cut(text, referencedFiles)
		addPrompt(r, words)
		r.Add(transcript.Other, strings.TrimSpace(files))
	}
}

// referencedFiles comes between a prompt and the content of the files that it names.
const referencedFiles = "\n--- Content from referenced files ---"

func addPrompt(r *transcript.Record, text string) {
	if text != "" {
		prompt := transcript.Event{Kind: transcript.Prompt, Text: text, Command: decode.IsSlashCommand(text)}
		r.Events = append(r.Events, prompt)
	}
}

// unfence returns the lines within a Markdown code block.
func unfence(block string) string {
	_, code, _ := strings.Cut(block, "\n")
	return strings.TrimSuffix(strings.TrimSpace(code), "\n```")
}
