package claude

import (
	"strings"

	"github.com/valyala/fastjson"

	"scrollback/archive/clients/internal/decode"
	"scrollback/archive/transcript"
)

// The client hands the model what the person says in a dialog as the result of a tool call. The
// functions here take those words out of the result again, so that they are read once, as a prompt.

// refusalPrefixes start the result of a call that the person or a permission rule did not let run.
var refusalPrefixes = []string{
	"The user doesn't want to ", "The user doesn’t want to ", "User rejected ", interruptionPrefix,
	"User chose to stay in plan mode", "The agent proposed a plan that was rejected",
	"Permission for this ", "Permission to use ", "Claude requested permissions to ",
	"This command requires approval", "This Bash command contains multiple operations. ",
}

// blockedPath is in the first line of the result when a command may not use a path.
const blockedPath = "' was blocked. For security, Claude Code may only "

// isRefusal reports whether the failed result in record v, which has this text, is a refusal.
func isRefusal(v *fastjson.Value, text string) bool {
	return v.Exists("toolDenialKind") || decode.HasAnyPrefix(text, refusalPrefixes...) ||
		strings.Contains(decode.FirstLine(text), blockedPath)
}

// cutRefusal splits the text of a refusal into the client's notice and the person's words, if any.
func cutRefusal(v *fastjson.Value, text string) (notice, words string) {
	const (
		lead   = "he user said:"
		advice = "\nNote: The user's next message may contain"
		canned = "The user wants to clarify these questions." // a choice in a menu
	)
	notice = text
	if at := strings.Index(decode.FirstLine(text), lead); at >= 0 {
		notice = text[:at+len(lead)]
		words, _, _ = strings.Cut(text[len(notice):], advice)
		_, words, _ = cutContext(words)
	}
	// The client's own copy is exact, but belongs to no one result if the record has several.
	if exact := str(v, "userFeedback"); exact != "" && strings.Contains(text, exact) {
		words = exact
		notice, _, _ = strings.Cut(text, "\n"+exact)
	}
	words = strings.TrimSpace(words)
	if words == "" || strings.HasPrefix(words, canned) {
		return text, ""
	}
	return notice, words
}

// answerPrefixes start the result that holds the person's answers.
var answerPrefixes = []string{
	"User has answered your questions: ", "Your questions have been answered: ", "The user answered: ",
}

// answersIn returns the person's answers in a result, which has this text and these details.
func answersIn(text string, details *fastjson.Value) []transcript.Event {
	if details == nil && decode.HasAnyPrefix(text, answerPrefixes...) {
		return answersInText(text)
	}
	if !details.Exists("answers") || !details.Exists("questions") && !decode.HasAnyPrefix(text, answerPrefixes...) {
		return nil
	}
	var answers []transcript.Event
	add := func(question string, parts ...string) {
		if words := strings.TrimSpace(strings.Join(parts, "\n")); words != "" {
			answers = append(answers, decode.Answer(question, words))
		}
	}
	details.GetObject("answers").Visit(func(key []byte, choice *fastjson.Value) {
		question := string(key)
		add(question, transcript.Strings(choice), str(details, "annotations", question, "notes"))
	})
	details.GetObject("annotations").Visit(func(key []byte, annotation *fastjson.Value) {
		if question := string(key); !details.Exists("answers", question) {
			add(question, str(annotation, "notes"))
		}
	})
	add("", str(details, "response"))
	return answers
}

// answersInText reads the list "question"="answer", … of a result that has no details. The client
// escapes nothing in it, so an answer ends only at a quote that the next pair or the end follows.
func answersInText(text string) []transcript.Event {
	_, list, _ := strings.Cut(text, `: "`)
	list = list[:max(0, strings.LastIndex(list, `"`))]
	parts := strings.Split(list, `"="`)
	var answers []transcript.Event
	question := parts[0]
	for i, part := range parts[1:] {
		answer, next := part, ""
		if at := strings.LastIndex(part, `", "`); at >= 0 && i+2 < len(parts) {
			answer, next = part[:at], part[at+len(`", "`):]
		}
		if answer != "" {
			answers = append(answers, decode.Answer(question, answer))
		}
		question = next
	}
	return answers
}
