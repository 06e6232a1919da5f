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

// A section is a list in a brief, oldest item first.
type section struct {
	heading string
	noun    string // what an item is called where it is left out
	share   int    // its claim on the brief's length, relative to other sections
	room    int    // the characters that it has been given
	items   []item
	dropped int // how many items were forgotten while gathering
}

// An item is one entry of a section. Its text can be shortened, and its lead cannot.
type item struct {
	lead, text string
	length     int // in characters; more than text has, if only the start was kept
}

// add appends an item with at most keep characters of text. It indents all lines but the first, so
// that no text can pass for a heading of the brief.
func (s *section) add(lead, text string, keep int) {
	text, _ = textutil.Clip(strings.TrimSpace(term.Safe(text)), keep+1) // one more, to tell that there was more
	text = strings.ReplaceAll(text, "\n", "\n  ")
	start, _ := textutil.Clip(text, keep)
	s.items = append(s.items, item{lead: term.Line(lead), text: strings.Clone(start), length: chars(text)})
}

// shortestItem is the fewest characters worth showing of a text. A section drops
// items rather than go below it, unless it has room for only a few.
const shortestItem = 120

// write returns as much of the section as goes in about its room, and names what it left out.
func (s *section) write() (text string, losses []string) {
	kept, longest := s.choose()
	omitted := s.dropped + len(s.items) - len(kept)
	shortened := 0
	var out strings.Builder
	for i, it := range kept {
		if i == 0 {
			out.WriteString("\n## " + s.heading + "\n")
		} else if i == 1 && omitted > 0 {
			fmt.Fprintf(&out, "- [%d more]\n", omitted)
		}
		start, _ := textutil.Clip(it.text, longest)
		if chars(start) < it.length {
			start = strings.TrimSpace(start) + " [...]"
			shortened++
		}
		out.WriteString(it.lead + start + "\n")
	}
	if omitted > 0 {
		losses = append(losses, wording.Count(omitted, s.noun))
	}
	if shortened > 0 {
		losses = append(losses, "the end of "+wording.Count(shortened, s.noun))
	}
	return out.String(), losses
}

// choose returns the items that fit in the section's room, and the length to which each is cut. It
// shortens the longest items first, and then keeps the first and the newest.
func (s *section) choose() (kept []item, longest int) {
	shortest := min(shortestItem, max(shortestItem/4, s.room/4))
	count := sort.Search(len(s.items), func(n int) bool { return cost(s.firstAndNewest(n+1), shortest) > s.room })
	kept = s.firstAndNewest(count)
	longest = sort.Search(s.room, func(length int) bool { return cost(kept, length+1) > s.room })
	return kept, longest
}

// firstAndNewest returns n items: the first and the newest others or, if n is 1, the newest alone.
func (s *section) firstAndNewest(n int) []item {
	if n < 2 || n == len(s.items) {
		return s.items[len(s.items)-n:]
	}
	return slices.Concat(s.items[:1], s.items[len(s.items)-n+1:])
}

// cost returns the characters that items take if no text is longer than longest.
func cost(items []item, longest int) int {
	total := 0
	for _, it := range items {
		total += chars(it.lead) + min(it.length, longest) + len("\n")
	}
	return total
}
