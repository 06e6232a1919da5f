package copies

import (
	"slices"
	"strings"
	"unicode/utf8"

	"scrollback/internal/evidence"
)

// Clients record much of what they read as text with LF line ends, and often without its byte order
// mark. This file gives such text its form back. A form is proven by a neighbouring step that has the
// same text byte for byte, and carries over an edit that keeps it. Failing that, it is assumed from the
// nearest step that shows one, and the copy says so.

// A trait is whether a file has CRLF line ends, or whether it has a byte order mark.
type trait uint8

const (
	unknown trait = iota
	without
	with
)

func traitOf(has bool) trait {
	if has {
		return with
	}
	return without
}

// A shape is what is known of the form of one step's text.
type shape struct {
	text       string // as it was recorded, or as it was proven
	plain      string
	crlf, mark trait
	exact      bool // text is the file's bytes
	uniform    bool // the text is UTF-8, and all its lines end alike
	sameText   bool // as the step before
	keepsForm  bool // it was made from the step before by a change that keeps the form
	isChange   bool
}

// newShape returns what a text shows by itself, given what its record may have lost.
func newShape(text string, lost evidence.Form) shape {
	lines, crlfLines := strings.Count(text, "\n"), strings.Count(text, "\r\n")
	if lines == 0 {
		lost &^= evidence.LineEnds
	}
	s := shape{text: text, plain: evidence.Plain(text), exact: lost == 0}
	s.uniform = (crlfLines == 0 || crlfLines == lines) && utf8.ValidString(text)
	if lost&evidence.LineEnds == 0 {
		s.crlf = traitOf(2*crlfLines > lines)
	}
	if hasMark := strings.HasPrefix(text, evidence.ByteOrderMark); hasMark || lost&evidence.Encoding == 0 {
		s.mark = traitOf(hasMark)
	}
	return s
}

// inForm returns the shape's text with its traits. Unknown ones leave the text as it was recorded.
func (s shape) inForm() string {
	text := strings.TrimPrefix(s.text, evidence.ByteOrderMark)
	if s.crlf == with && !strings.Contains(text, "\r\n") {
		text = strings.ReplaceAll(text, "\n", "\r\n")
	}
	if s.mark == with {
		return evidence.ByteOrderMark + text
	}
	return text
}

// fill gives s those of another shape's traits that it lacks.
func (s *shape) fill(other shape) {
	if s.crlf == unknown {
		s.crlf = other.crlf
	}
	if s.mark == unknown {
		s.mark = other.mark
	}
}

// adopt takes the bytes of a neighbour with the same text, if they are proven and s does not contradict them.
func (s *shape) adopt(other shape) {
	agrees := (s.crlf == unknown || s.crlf == other.crlf) && (s.mark == unknown || s.mark == other.mark)
	if !s.exact && other.exact && agrees {
		s.text, s.crlf, s.mark, s.uniform, s.exact = other.text, other.crlf, other.mark, other.uniform, true
	}
}

// restoreForms gives the steps of one file, oldest first, their line ends and byte order marks.
// OnDisk is what the file holds now, or "". It informs what is assumed, and proves nothing.
func restoreForms(steps []*step, onDisk string) {
	var texts []*step
	var shapes []shape
	follows := false // no unknown change lies between the last text and this step
	for _, s := range steps {
		if s.hasText() {
			next := newShape(s.Text, s.fact.Lost)
			next.isChange = !s.isObservation()
			next.keepsForm = follows && s.fact.KeepsForm
			next.sameText = follows && next.plain == shapes[len(shapes)-1].plain
			shapes = append(shapes, next)
			texts = append(texts, s)
		}
		follows = s.hasText() || follows && s.Kind == evidence.Glimpsed
	}
	if len(shapes) == 0 {
		return
	}
	proveForms(shapes)
	if onDisk != "" {
		now := newShape(onDisk, 0)
		now.sameText = now.plain == shapes[len(shapes)-1].plain
		shapes = append(shapes, now)
	}
	assumeForms(shapes)
	for i, s := range texts {
		s.Text = shapes[i].text
		s.assumed = !shapes[i].exact
		if s.assumed {
			s.Text = shapes[i].inForm()
		}
	}
}

// proveForms makes exact each shape whose bytes follow from its neighbours'.
func proveForms(shapes []shape) {
	for i := len(shapes) - 1; i > 0; i-- {
		if shapes[i].sameText && !shapes[i].isChange {
			shapes[i-1].adopt(shapes[i])
		}
	}
	for i := 1; i < len(shapes); i++ {
		s, previous := &shapes[i], shapes[i-1]
		switch {
		case s.sameText && !s.isChange:
			s.adopt(previous)
		case s.keepsForm && !s.exact && previous.exact && previous.uniform:
			s.fill(previous)
			s.text = s.inForm()
			s.exact = true
		}
	}
}

// assumeForms fills in the traits that are still unknown: first from the steps whose text leads to a
// shape's or follows from it, then from any earlier step, and last from any later one.
func assumeForms(shapes []shape) {
	for _, onlyRelated := range []bool{true, false} {
		related := func(i int) bool {
			return !onlyRelated || shapes[i].keepsForm || shapes[i].sameText && !shapes[i].isChange
		}
		for i := 1; i < len(shapes); i++ {
			if related(i) {
				shapes[i].fill(shapes[i-1])
			}
		}
		for i := len(shapes) - 1; i > 0; i-- {
			if related(i) {
				shapes[i-1].fill(shapes[i])
			}
		}
	}
}

// allForms returns a text in each of the forms that can be assumed for it.
func allForms(text string) []string {
	lf := evidence.Plain(text)
	crlf := strings.ReplaceAll(lf, "\n", "\r\n")
	return slices.Compact([]string{lf, crlf, evidence.ByteOrderMark + lf, evidence.ByteOrderMark + crlf})
}
