// Package brief writes a summary from which a new session of any client can
// go on. It calls no model: the same session and limit give the same text.
package brief

import (
	"fmt"
	"sort"
	"strings"
	"time"
	"unicode/utf8"

	"scrollback/cmd/scrollback/internal/narrate"
	"scrollback/cmd/scrollback/internal/term"
	"scrollback/cmd/scrollback/internal/wording"
	"scrollback/internal/conversation"
)

// The lengths of a brief, in characters.
const (
	Shortest = 200
	Usual    = 12_000
	Longest  = 1_000_000
)

const firstLine = "This is a summary of an earlier session, not a restored session.\n"

// Write returns a brief of at most room characters.
func Write(c *conversation.Conversation, room int) (string, error) {
	if room < Shortest || room > Longest {
		return "", fmt.Errorf("a brief takes from %d to %d characters, not %d", Shortest, Longest, room)
	}
	if c.IsText() || c.Session == nil {
		return "", fmt.Errorf("%s is a side file: give a session or subagent", c.Handle())
	}
	c.WithoutOutput = true
	// Each end of a text may fill the brief, and masking may shorten it.
	c.MaxText = 2 * (utf8.UTFMax*room + 64<<10)
	found, err := gather(c, room)
	if err != nil {
		return "", err
	}
	b := brief{opening: firstLine + introduction(c), closing: closing(c), facts: found, sections: found.sections()}
	b.shareOut(room)
	if text := b.String(); chars(text) <= room {
		return text, nil
	}
	return firstLine + "Left out: everything, for lack of room. Allow it more characters.\n", nil
}

// A brief is the sections of that summary, between an opening and a closing that are never shortened.
type brief struct {
	opening, closing string
	facts            *facts
	sections         []*section
}

// String writes each section within the room that it has, and then lists what was left out.
func (b *brief) String() string {
	var text strings.Builder
	text.WriteString(b.opening)
	leftOut := b.facts.neverTold()
	for _, s := range b.sections {
		written, losses := s.write()
		text.WriteString(written)
		leftOut = append(leftOut, losses...)
	}
	text.WriteString("\nLeft out: " + strings.Join(leftOut, ", ") + ".\n")
	text.WriteString(b.closing)
	return text.String()
}

// shareOut divides room among the sections. Each gets its share of a unit, which is as large as
// fits, so a section that needs less than its share leaves more for the others. Any slack goes to
// the last exchange, and then to the prompts.
func (b *brief) shareOut(room int) {
	b.grow(room, func(unit int) {
		for _, s := range b.sections {
			s.room = unit * s.share
		}
	})
	for _, s := range []*section{&b.facts.exchange, &b.facts.prompts.section} {
		given := s.room
		b.grow(room, func(extra int) { s.room = given + extra })
	}
}

// grow calls give with the largest number that keeps the brief within room.
func (b *brief) grow(room int, give func(n int)) {
	largest := sort.Search(room, func(n int) bool {
		give(n + 1)
		return chars(b.String()) > room
	})
	give(largest)
}

// introduction says which session this is, where it ran and when.
func introduction(c *conversation.Conversation) string {
	s := c.Session
	text := fmt.Sprintf("%s session %s: %s\n", c.Client(), s.ShortID, wording.Opening(c.Text(wording.Title(s)), 80))
	if c.IsAgent() {
		text = "Subagent " + term.Line(c.Handle()) + " of " + text
	}
	var details []string
	if s.Project != "" {
		details = append(details, "Directory: "+s.Project)
	}
	if s.Branch != "" {
		details = append(details, "Branch: "+s.Branch)
	}
	if _, ended := c.Period(); !ended.IsZero() {
		details = append(details, "Last active: "+ended.UTC().Format(time.DateOnly+" 15:04 UTC"))
	}
	for _, detail := range details {
		text += term.Line(c.Text(detail)) + "\n"
	}
	return term.Safe(text)
}

// closing says what could not be read, and where the whole conversation is.
func closing(c *conversation.Conversation) string {
	var text strings.Builder
	for _, caveat := range narrate.Caveats(c) {
		text.WriteString("Note: " + term.Line(caveat) + ".\n")
	}
	return text.String() + fmt.Sprintf("`scrollback show %s` prints it all.\n", term.Line(c.Handle()))
}

func chars(text string) int { return utf8.RuneCountInString(text) }
