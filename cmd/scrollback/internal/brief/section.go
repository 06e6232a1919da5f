package brief

import (
	"fmt"
	"slices"
	"sort"
	"strings"

	"scrollback/cmd/scrollback/internal/term"
	"scrollback/cmd/scrollback/internal/wording"
	"scrollback/internal/conversation"
	"scrollback/internal/textutil"
)

// A section is a list in a brief, oldest item first.
type section struct {
	heading string
	noun    string // what an item is called where it is left out
	share   int    // its claim on the brief's length, relative to other sections
	// keepsEnds says that a long text loses its middle rather than its end. A prompt's point often
	// comes after a paste, and a summary closes with what is next.
	keepsEnds bool

	items []item
	room  int // the characters that it has been given
}

// An item is one entry of a section. Its text can be shortened, and its lead cannot.
type item struct {
	lead, text string
	length     int // in characters; more than text has, if not all of it was kept
	place      conversation.Place
	pinned     bool // it holds a decision, so it is among the last to be left out
	abandoned  bool // a rewind undid it
	follows    int  // how many items before it were forgotten while gathering
}

// add appends an item with enough of text to show keep characters, and returns it. It indents all
// lines but the first, so that no text can pass for a heading of the brief.
func (s *section) add(lead, text string, keep int) *item {
	text = strings.ReplaceAll(strings.TrimSpace(term.Safe(text)), "\n", "\n  ")
	it := item{lead: term.Line(lead), length: chars(text)}
	if it.length > keep {
		start, end := s.cut(text, keep)
		text = start + cutMark + end
	}
	it.text = strings.Clone(text)
	s.items = append(s.items, it)
	return &s.items[len(s.items)-1]
}

// cutMark stands where part of a text is left out.
const cutMark = " [...] "

// cut returns the start and the end of text that stay if it is shortened to length characters.
func (s *section) cut(text string, length int) (start, end string) {
	if s.keepsEnds {
		end = textutil.Last(text, length/3)
	}
	start, _ = textutil.Clip(text, length-chars(end))
	return start, end
}

// shortestItem is the fewest characters worth showing of a text. A section drops
// items rather than go below it, unless it has room for only a few.
const shortestItem = 120

// write returns as much of the section as goes in about its room, and names what it left out.
func (s *section) write() (text string, losses []string) {
	kept, longest := s.choose()
	var out strings.Builder
	omitted, shortened := 0, 0
	gap := 0 // the items left out since the last that was written
	for i, it := range s.items {
		gap += it.follows
		omitted += it.follows
		if len(kept) == 0 || kept[0] != i {
			gap++
			omitted++
			continue
		}
		kept = kept[1:]
		if out.Len() == 0 {
			out.WriteString("\n## " + s.heading + "\n")
		} else if gap > 0 {
			fmt.Fprintf(&out, "- [%d more]\n", gap)
		}
		gap = 0
		shown := it.text
		if it.length > longest {
			start, end := s.cut(it.text, longest)
			shown = strings.TrimSpace(strings.TrimSpace(start) + cutMark + strings.TrimSpace(end))
		}
		if it.length > longest || chars(it.text) != it.length {
			shortened++
		}
		out.WriteString(it.lead + shown + "\n")
	}
	return out.String(), s.losses(omitted, shortened)
}

// losses words how many items were left out, and how many were shortened.
func (s *section) losses(omitted, shortened int) []string {
	var losses []string
	if omitted > 0 {
		losses = append(losses, wording.Count(omitted, s.noun))
	}
	if shortened > 0 && s.keepsEnds {
		losses = append(losses, "the middle of "+wording.Count(shortened, s.noun))
	} else if shortened > 0 {
		losses = append(losses, "the end of "+wording.Count(shortened, s.noun))
	}
	return losses
}

// choose returns the indexes, in order, of the items that fit in the section's room, and the length
// to which each is cut. It shortens the longest items before it leaves any out.
func (s *section) choose() (kept []int, longest int) {
	ranked := s.ranked()
	shortest := min(shortestItem, max(shortestItem/4, s.room/4))
	count := sort.Search(len(ranked), func(n int) bool { return s.cost(ranked[:n+1], shortest) > s.room })
	kept = ranked[:count]
	longest = sort.Search(s.room, func(length int) bool { return s.cost(kept, length+1) > s.room })
	slices.Sort(kept)
	return kept, longest
}

// ranked returns the indexes of the items in the order of their claim to stay: the newest, the
// first, those that are pinned, and the others. Within the last two groups, newer ones come first.
func (s *section) ranked() []int {
	last := len(s.items) - 1
	if last < 1 {
		return make([]int, len(s.items))
	}
	ranked := []int{last, 0}
	var others []int
	for i := last - 1; i > 0; i-- {
		if s.items[i].pinned && !s.items[i].abandoned {
			ranked = append(ranked, i)
		} else {
			others = append(others, i)
		}
	}
	return append(ranked, others...)
}

// cost returns the characters that some items take if no text is longer than longest.
func (s *section) cost(indexes []int, longest int) int {
	total := 0
	for _, i := range indexes {
		total += chars(s.items[i].lead) + min(s.items[i].length, longest) + len("\n")
	}
	return total
}

// keepBest forgets all items but the n that have the best claim to stay. It keeps the newest.
func (s *section) keepBest(n int) {
	best := s.ranked()[:n]
	slices.Sort(best)
	var kept []item
	forgotten := 0
	for i, it := range s.items {
		if _, stays := slices.BinarySearch(best, i); !stays {
			forgotten += it.follows + 1
			continue
		}
		it.follows += forgotten
		forgotten = 0
		kept = append(kept, it)
	}
	s.items = kept
}
