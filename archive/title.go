package archive

import (
	"slices"
	"strings"
	"unicode"

	"scrollback/archive/transcript"
)

// An opening is the prompt that best serves as a title, of those seen so far.
type opening struct {
	text string
	rank openingRank
}

// An openingRank says how well a prompt names the work of its session. Of two
// prompts with the same rank, the earlier is the title.
type openingRank uint8

const (
	noOpening       openingRank = iota
	bareCommand                 // such as /clear, to which the model did not reply
	localCommand                // the same with arguments, or a shell command
	vaguePrompt                 // such as "ls" or "go on"
	queuedPrompt                // typed during a turn; usually a message repeats it, but it may have been taken back
	answeredCommand             // such as /init, which set the model to work
	namesTheWork                // any other prompt, or an answered command with arguments
)

// offer replaces o with other if that ranks higher.
func (o *opening) offer(other opening) {
	if other.rank > o.rank {
		*o = other
	}
}

// openingOf ranks a prompt as it stands, before it is known whether the model replied.
func openingOf(prompt *transcript.Event) opening {
	text := headline(prompt.Text)
	switch {
	case text == "" && len(prompt.Images) > 0:
		return opening{"", localCommand} // it is no title, but its session is not empty
	case text == "":
		return opening{}
	case prompt.Command && !strings.Contains(text, " "):
		return opening{text, bareCommand}
	case prompt.Command:
		return opening{text, localCommand}
	case prompt.Subkind != "" && prompt.Subkind != transcript.Queued, isVague(text):
		return opening{text, vaguePrompt}
	case prompt.Subkind == transcript.Queued:
		return opening{text, queuedPrompt}
	}
	return opening{text, namesTheWork}
}

// answered returns a slash command as it ranks once the model has replied to it.
func (o opening) answered() opening {
	switch {
	case o.rank == bareCommand:
		o.rank = answeredCommand
	case o.rank == localCommand && strings.HasPrefix(o.text, "/"):
		o.rank = namesTheWork
	}
	return o
}

// fillerWords are those of which a vague prompt is made, each between spaces.
const fillerWords = " hi hello hey yo there claude codex gemini test testing ping good morning" +
	" y yes yeah yep n no nope ok okay k sure great right thanks thank you please" +
	" continue proceed resume go on ahead keep going carry do it that this is are again try retry next" +
	" done help stop wait clear cls exit quit pwd whoami git status "

// isVague reports whether a prompt says nothing of the work: it greets, agrees,
// says to go on, or is a shell command for looking around.
func isVague(prompt string) bool {
	const mostWords = 6
	fields := strings.Fields(strings.ToLower(prompt))
	if len(fields) > mostWords {
		return false
	}
	namesSomething := func(field string) bool {
		word := strings.TrimFunc(field, func(r rune) bool { return !unicode.IsLetter(r) })
		return word != "" && !strings.Contains(fillerWords, " "+word+" ")
	}
	return looksAround(fields) || !slices.ContainsFunc(fields, namesSomething)
}

// looksAround reports whether words are a command such as "ls -la src", rather than a sentence that starts like one.
func looksAround(words []string) bool {
	isFlag := func(word string) bool { return strings.HasPrefix(word, "-") }
	operands := slices.DeleteFunc(slices.Clone(words[1:]), isFlag)
	return slices.Contains([]string{"ls", "ll", "la", "dir", "cd"}, words[0]) && len(operands) <= 1
}

// headline returns the start of text on one line.
func headline(text string) string {
	const longest = 120
	if text == "" {
		return ""
	}
	text = strings.TrimSpace(text)
	start := text[:min(len(text), 8*longest)]
	runes := []rune(strings.Join(strings.Fields(start), " "))
	if len(runes) > longest {
		return string(runes[:longest-1]) + "…"
	}
	return string(runes)
}
