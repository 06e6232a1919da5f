package claude

import (
	"slices"
	"strings"
	"unicode"

	"github.com/valyala/fastjson"

	"scrollback/archive/clients/internal/decode"
	"scrollback/archive/transcript"
)

// The client stores much under the user's role that the person never typed. Newer releases mark
// who wrote a record. For older ones, the lists below name the wrappers that are known to be the
// client's. Any other text is the person's, whatever tag it starts with.
var (
	// contextTags wrap context that the client puts before or after a typed prompt.
	contextTags = []string{
		"system-reminder", "system_reminder", "ide_opened_file", "ide_selection", "ide_diagnostics",
		"browser_instruction", "user-prompt-submit-hook", "session-start-hook", "post-tool-use-hook",
	}
	// commandTags start a command that the person typed.
	commandTags = []string{"command-name", "command-message", "bash-input", "user-memory-input"}
	// outputTags start what such a command printed.
	outputTags = []string{
		"local-command-stdout", "local-command-stderr", "local-command-caveat", "bash-stdout", "bash-stderr",
	}
	// noticeTags start a message from a background task, another agent or the client itself.
	noticeTags = []string{
		"task-notification", "bash-notification", "agent-notification", "teammate-message", "agent-message",
		"cross-session-message", "coordinator-relay", "remote-review", "remote-review-progress", "slack-ping",
		"slack-tag-message", "fetched-web-content", "fork-boilerplate", "forked-skill-launch", "scheduled-task",
		"mcp-resource-update", "mcp-polling-update", "tool_use_error", "persisted-output", "sandbox_violations",
		"function_results", "total_tokens", "tick",
	}
	// noticePrefixes start such a message that has no tag.
	noticePrefixes = []string{
		"Caveat: The messages below", "Stop hook feedback:", "Base directory for this skill: ",
		`<channel source="`, "Unknown slash command: ", "Unknown skill: ", "[Image: source: ", "[Image: original ",
	}
)

const (
	summaryPrefix      = "This session is being continued from a previous conversation"
	interruptionPrefix = "[Request interrupted by user"
)

// An author is who wrote a record, as far as the client's marks tell.
type author int

const (
	unmarked author = iota
	person
	client
)

// authorOf reads the marks on a user record, or on the attachment that holds a queued prompt.
func authorOf(v *fastjson.Value) author {
	origin := string(v.GetStringBytes("origin", "kind"))
	source := string(v.GetStringBytes("promptSource"))
	switch {
	case v.GetBool("isMeta"):
		return client
	case origin == "human":
		return person
	case origin != "" || source == "system" || string(v.GetStringBytes("commandMode")) == "task-notification":
		return client
	case source == "typed" || source == "queued" || source == "suggestion_accepted":
		return person
	}
	return unmarked
}

// addUserText adds text that v stores under the user's role: as prompts what the person typed,
// and as notes what the client wrote.
func addUserText(v *fastjson.Value, r *transcript.Record, text string) {
	if text == "" {
		return
	}
	by := authorOf(v)
	if v.GetBool("isCompactSummary") || by != person && strings.HasPrefix(text, summaryPrefix) {
		r.Events = append(r.Events, decode.Note(transcript.Summary, text))
		return
	}
	if by == client {
		r.Add(transcript.Other, text)
		return
	}
	before, words, after := cutContext(text)
	r.Add(transcript.Other, before)
	addWords(r, words, by)
	r.Add(transcript.Other, after)
}

// cutContext splits the client's context off both ends of text.
func cutContext(text string) (before, words, after string) {
	start := 0
	for {
		_, length := decode.LeadingElement(text[start:], contextTags)
		if length == 0 {
			break
		}
		start += length
	}
	words = text[start:]
	for length := trailingContext(words); length > 0; length = trailingContext(words) {
		words = words[:len(words)-length]
	}
	if len(words) == len(text) {
		return "", text, ""
	}
	return strings.TrimSpace(text[:start]), strings.TrimSpace(words), strings.TrimSpace(text[start+len(words):])
}

// trailingContext returns the length of the client's element that ends text, or 0. The element
// must start a line: one in the middle of a sentence is being quoted.
func trailingContext(text string) int {
	trimmed := strings.TrimRightFunc(text, unicode.IsSpace)
	if !strings.HasSuffix(trimmed, ">") {
		return 0
	}
	for _, tag := range contextTags {
		if !strings.HasSuffix(trimmed, "</"+tag+">") {
			continue
		}
		at := strings.LastIndex(trimmed, "\n<"+tag+">")
		if _, length := decode.LeadingElement(trimmed[max(at, 0):], contextTags); at >= 0 && at+length == len(trimmed) {
			return len(text) - at
		}
	}
	return 0
}

// addWords adds what is left of a user's text without its context.
func addWords(r *transcript.Record, text string, by author) {
	start := strings.TrimLeftFunc(text, unicode.IsSpace)
	switch {
	case start == "":
	case startsWithElement(start, commandTags):
		addCommand(r, start)
	case by != person && startsWithElement(start, outputTags):
		addOutput(r, start)
	case isNotice(start) && by != person:
		r.Add(transcript.Other, text)
	case strings.HasPrefix(start, interruptionPrefix) && strings.Contains(decode.FirstLine(start), "]"):
		notice, rest, _ := strings.Cut(start, "]")
		r.Events = append(r.Events, decode.Note(transcript.Interruption, notice+"]"))
		addPrompt(r, strings.TrimSpace(rest))
	default:
		addPrompt(r, text)
	}
}

func startsWithElement(text string, tags []string) bool {
	_, length := decode.LeadingElement(text, tags)
	return length > 0
}

func isNotice(text string) bool {
	return startsWithElement(text, noticeTags) || decode.HasAnyPrefix(text, noticePrefixes...) ||
		strings.TrimSpace(text) == "Tool loaded."
}

// addCommand adds a command as the person typed it, from the elements in which the client stores it.
func addCommand(r *transcript.Record, text string) {
	content := func(tag string) string { return decode.Between(text, "<"+tag+">", "</"+tag+">") }
	var command string
	tag, length := decode.LeadingElement(text, commandTags)
	switch {
	case tag == "bash-input":
		command = "! " + content(tag)
	case tag == "user-memory-input":
		command = "# " + content(tag)
	case content("command-name") == "":
		r.Add(transcript.Other, text)
		return
	default:
		command = strings.TrimSpace(content("command-name") + " " + content("command-args"))
		length = len(text)
	}
	r.Events = append(r.Events, decode.Command(command))
	addOutput(r, text[length:])
}

// addOutput adds what a command printed, without the tags around it.
func addOutput(r *transcript.Record, text string) {
	for {
		tag, length := decode.LeadingElement(text, outputTags)
		if length == 0 {
			r.Add(transcript.Other, strings.TrimSpace(text))
			return
		}
		r.Add(transcript.Other, decode.Between(text[:length], ">", "</"+tag+">"))
		text = text[length:]
	}
}

// addPrompt adds the person's words. Each paste among them becomes an event of its own, without the
// tags that the client put around it, so that a title can skip it.
func addPrompt(r *transcript.Record, text string) {
	typed, paste, rest, found := cutPaste(text)
	if !found {
		r.Add(transcript.Prompt, text)
		return
	}
	first := len(r.Events)
	for found {
		r.Add(transcript.Prompt, strings.TrimSpace(typed))
		if paste != "" {
			r.Events = append(r.Events, decode.Prompt(transcript.Pasted, paste))
		}
		typed, paste, rest, found = cutPaste(rest)
	}
	r.Add(transcript.Prompt, strings.TrimSpace(typed))
	keepOnePlain(r.Events[first:])
}

// cutPaste splits text around its first paste, whose closing tag repeats the attributes of the
// opening one. If there is none, before is all of text.
func cutPaste(text string) (before, paste, after string, found bool) {
	before, rest, opened := strings.Cut(text, `<pasted_content id="`)
	id, rest, _ := strings.Cut(rest, `">`)
	if !opened {
		return text, "", "", false
	}
	paste, after, found = strings.Cut(rest, `</pasted_content id="`+id+`">`)
	if !found {
		return text, "", "", false
	}
	return before, strings.Trim(paste, "\r\n"), after, true
}

// addDisplayedPrompt adds a prompt as the client's history has it, where a label stands for each
// paste. The typed words are split from the labels, so that they read as they do in the transcript.
func addDisplayedPrompt(r *transcript.Record, text string) {
	const labelStart = "[Pasted text #"
	whole := decode.Typed(text)
	if whole.Command || !strings.Contains(text, labelStart) {
		r.Events = append(r.Events, whole)
		return
	}
	first := len(r.Events)
	for text != "" {
		typed, rest, found := strings.Cut(text, labelStart)
		r.Add(transcript.Prompt, strings.TrimSpace(typed))
		label, after, _ := strings.Cut(rest, "]")
		if found {
			r.Events = append(r.Events, decode.Prompt(transcript.Pasted, labelStart+label+"]"))
		}
		text = after
	}
	keepOnePlain(r.Events[first:])
}

// keepOnePlain makes the first paste of a prompt an ordinary event, if nothing was typed beside it.
func keepOnePlain(prompt []transcript.Event) {
	if len(prompt) > 0 && !slices.ContainsFunc(prompt, func(e transcript.Event) bool { return e.Subkind == "" }) {
		prompt[0].Subkind = ""
	}
}
