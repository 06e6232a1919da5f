package postings

import (
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"

	"scrollback/archive/transcript"
	"scrollback/internal/textutil"
)

// LongestPassage is the most characters of one passage that are indexed. It
// bounds the memory that a pasted file can take.
const LongestPassage = 1 << 20

// A Passage is one text that ranked search covers: a prompt, a reply, what a
// tool call was about, or the output of one that failed. Other output, the
// contents of files, thinking and the client's notes are left out, since they make ranking worse.
type Passage struct {
	Kind  transcript.Kind
	Text  string
	Minor bool // it is a command or an error, whose words count for less
	Cut   bool // it was longer than LongestPassage
	// Hash is equal for a passage and its copies, also where the client gave those new ids and times.
	Hash uint32
}

// Covers reports whether the files of a role have passages.
func Covers(role transcript.Role) bool { return role.IsTranscript() || role == transcript.Prompts }

// PassageOf returns the passage in an event, if it has one.
func PassageOf(e *transcript.Event) (p Passage, ok bool) {
	var call string
	switch {
	case e.Kind == transcript.Prompt, e.Kind == transcript.Reply:
		p.Text = e.Text
	case e.Call != nil:
		call = e.Call.ID
		p.Text, p.Minor = subjectOf(e.Call)
	case e.Result != nil && e.Result.Failed && !e.Result.Refused:
		call = e.Result.CallID
		p.Text = textutil.DropTerminalCodes(e.Text)
		p.Minor = true
	}
	if p.Text == "" {
		return p, false
	}
	p.Kind = e.Kind
	p.Text, p.Cut = textutil.Clip(p.Text, LongestPassage)
	p.Hash = uint32(xxhash.Sum64String(strings.TrimSpace(p.Text)) + 31*xxhash.Sum64String(string(e.Kind)+call))
	return p, true
}

// subjectOf returns the paths that a call touches and, unless it edits
// them, what it runs or looks for. The text is minor if it has more than paths.
func subjectOf(call *transcript.Call) (text string, minor bool) {
	var lines []string
	listed := map[string]bool{"": true}
	add := func(line string) {
		if !listed[line] {
			listed[line] = true
			lines = append(lines, line)
		}
	}
	for _, touch := range call.Touches {
		add(touch.Path)
	}
	paths := len(lines)
	if len(call.Edits) == 0 {
		add(call.Subject)
		for _, input := range call.Inputs {
			if slices.Contains([]string{"description", "pattern", "query", "url"}, input.Name) {
				add(input.Value)
			}
		}
	}
	return strings.Join(lines, "\n"), len(lines) > paths
}

// A Collector gathers the passages of one block from its records. The zero value is ready for use.
type Collector struct {
	passages []Passage
	lines    []int // of each passage, in the block
	partial  bool
}

// NoteDamage takes in the damage for which parts of the block were skipped
// before its client saw them, and the damage that the client stepped over.
func (c *Collector) NoteDamage(skipped, inside transcript.Damage) {
	c.partial = c.partial || skipped != 0 || inside&transcript.Oversized != 0
}

// Add takes in the block's next record, which is numbered from the end of the block's first linesBefore lines.
func (c *Collector) Add(r *transcript.Record, linesBefore int) {
	for i := range r.Events {
		if p, ok := PassageOf(&r.Events[i]); ok {
			c.passages = append(c.passages, p)
			c.lines = append(c.lines, linesBefore+r.Line)
			c.partial = c.partial || p.Cut
		}
	}
}
