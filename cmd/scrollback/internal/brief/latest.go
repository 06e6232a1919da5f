package brief

import (
	"fmt"
	"slices"

	"scrollback/internal/conversation"
)

// latest collects texts of which a brief shows only the newest that still stands, such as plans.
type latest struct {
	section
	total int // how many were added
}

// add takes the next text. A few earlier ones stay, in case a rewind undoes it.
func (l *latest) add(text string, at conversation.Place, limit int) {
	const spare = 8
	l.total++
	l.section.add(fmt.Sprintf("- (line %d) ", at.Line), text, limit).place = at
	l.items = l.items[max(0, len(l.items)-spare):]
}

// rewind drops the texts that a rewind abandoned.
func (l *latest) rewind(step *conversation.Step) {
	l.items = slices.DeleteFunc(l.items, func(it item) bool { return abandons(step, it.place) })
}

// finish drops all texts but the newest.
func (l *latest) finish() { l.items = l.items[max(0, len(l.items)-1):] }

// superseded returns how many texts finish and rewind have dropped.
func (l *latest) superseded() int { return l.total - len(l.items) }
