package brief

import (
	"fmt"
	"slices"
	"sort"
	"strings"

	"scrollback/cmd/scrollback/internal/term"
	"scrollback/cmd/scrollback/internal/wording"
	"scrollback/internal/textutil"
)

// An item is one entry of a section. Its text can be shortened, and its lead cannot.
type item struct {
	lead, text string
	length     int // in characters; more than text has, if only the start was kept
}

// newItem indents further lines, so that no text can pass for a heading of the brief.
func newItem(lead, text string, keep int) item {
	text, _ = textutil.Clip(strings.TrimSpace(term.Safe(text)), keep+1) // one more, to tell that there was more
	text = strings.ReplaceAll(text, "\n", "\n  ")
	start, _ := textutil.Clip(text, keep)
	return item{term.Line(lead), strings.Clone(start), chars(text)}
}

// A list is a section of a brief, oldest first.
type list struct {
	heading, noun string
	share         int // of the room, relative to other lists
	items         []item
	dropped       int // while gathering
}

// shortestItem is the fewest characters worth showing of a text. A list drops
// items rather than go below it, unless it has room for only a few.
const shortestItem = 120

// fit writes as much as goes in about room characters, and says what it left out.
// It shortens the longest items first, and then keeps the first and the newest.
func (l list) fit(room int) (text, leftOut string) {
	cost := func(items []item, limit int) (total int) {
		for _, it := range items {
			total += chars(it.lead) + min(it.length, limit) + 1
		}
		return total
	}
	keeping := func(n int) []item {
		if n < 2 || n == len(l.items) {
			return l.items[len(l.items)-n:]
		}
		return slices.Concat(l.items[:1], l.items[len(l.items)-n+1:])
	}
	kept := keeping(sort.Search(len(l.items), func(n int) bool { return cost(keeping(n+1), min(shortestItem, max(shortestItem/4, room/4))) > room }))
	limit := sort.Search(room, func(limit int) bool { return cost(kept, limit+1) > room })
	omitted, shortened := l.dropped+len(l.items)-len(kept), 0

	var out strings.Builder
	for i, it := range kept {
		if i == 0 {
			out.WriteString("\n## " + l.heading + "\n")
		} else if i == 1 && omitted > 0 {
			fmt.Fprintf(&out, "- [%d more]\n", omitted)
		}
		start, _ := textutil.Clip(it.text, limit)
		if chars(start) < it.length {
			start = strings.TrimSpace(start) + " [...]"
			shortened++
		}
		out.WriteString(it.lead + start + "\n")
	}
	var losses []string
	if omitted > 0 {
		losses = append(losses, wording.Count(omitted, l.noun))
	}
	if shortened > 0 {
		losses = append(losses, "the end of "+wording.Count(shortened, l.noun))
	}
	return out.String(), strings.Join(losses, ", ")
}
