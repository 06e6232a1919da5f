package search

import (
	"bytes"
	"regexp/syntax"
	"slices"
	"unicode/utf8"

	"scrollback/archive/internal/index"
)

// A requirement is case-folded text without which a pattern cannot match. It is
// one literal, all of some requirements, or any of them. The nil requirement is always met.
type requirement struct {
	literal      []byte
	probe        index.Probe
	allOf, anyOf []*requirement
}

// met reports whether the requirement is met, given has, which answers that for one literal.
func (n *requirement) met(has func(*requirement) bool) bool {
	switch {
	case n == nil:
		return true
	case n.literal != nil:
		return has(n)
	case n.anyOf != nil:
		return slices.ContainsFunc(n.anyOf, func(each *requirement) bool { return each.met(has) })
	}
	return !slices.ContainsFunc(n.allOf, func(each *requirement) bool { return !each.met(has) })
}

func (n *requirement) metByText(folded []byte) bool {
	return n.met(func(n *requirement) bool { return bytes.Contains(folded, n.literal) })
}

func (n *requirement) metByFilter(filter index.Filter) bool {
	return n.met(func(n *requirement) bool { return filter.MayHold(n.probe) })
}

// indexable reports whether the index can rule out any block: the literals must be long enough for its filters.
func (n *requirement) indexable() bool {
	return !n.met(func(n *requirement) bool { return n.probe.Empty() })
}

// mostTexts is the most strings that a shape lists.
const mostTexts = 16

// A shape is what is known of the text that a pattern matches: either every
// string that it can be, case-folded, or else only a requirement.
type shape struct {
	texts       []string
	requirement *requirement
}

// required returns what any text of this shape must hold.
func (s shape) required() *requirement {
	if s.texts == nil {
		return s.requirement
	}
	var options []*requirement
	for _, text := range s.texts {
		if text == "" {
			return nil
		}
		options = append(options, &requirement{literal: []byte(text), probe: index.NewProbe([]byte(text))})
	}
	return &requirement{anyOf: options}
}

// shapeOf works out the shape of a simplified pattern. The zero shape says that nothing is known.
func shapeOf(re *syntax.Regexp) shape {
	switch re.Op {
	case syntax.OpEmptyMatch, syntax.OpBeginLine, syntax.OpEndLine, syntax.OpBeginText, syntax.OpEndText,
		syntax.OpWordBoundary, syntax.OpNoWordBoundary:
		return shape{texts: []string{""}}
	case syntax.OpLiteral:
		return literalShape(re.Rune)
	case syntax.OpCharClass:
		return classShape(re.Rune)
	case syntax.OpCapture:
		return shapeOf(re.Sub[0])
	case syntax.OpPlus:
		return shape{requirement: shapeOf(re.Sub[0]).required()}
	case syntax.OpQuest:
		return either(shapeOf(re.Sub[0]), shape{texts: []string{""}})
	case syntax.OpAlternate:
		s := shapeOf(re.Sub[0])
		for _, sub := range re.Sub[1:] {
			s = either(s, shapeOf(sub))
		}
		return s
	case syntax.OpConcat:
		return concatShape(re.Sub)
	default:
		return shape{}
	}
}

func literalShape(runes []rune) shape {
	// U+FFFD also matches any invalid byte, which folding leaves as it is.
	if text := string(runes); !slices.Contains([]rune(text), utf8.RuneError) {
		return shape{texts: []string{string(index.Fold(nil, text))}}
	}
	return shape{}
}

// classShape lists the members of a small character class, given as pairs of first and last runes.
func classShape(ranges []rune) shape {
	const widest = 6
	var members []shape
	for pair := range slices.Chunk(ranges, 2) {
		for r := pair[0]; r <= pair[1]; r++ {
			members = append(members, literalShape([]rune{r}))
			if len(members) > widest {
				return shape{}
			}
		}
	}
	if len(members) == 0 {
		return shape{}
	}
	for _, member := range members[1:] {
		members[0] = either(members[0], member)
	}
	return members[0]
}

// either returns the shape of text that has shape a or shape b.
func either(a, b shape) shape {
	if a.texts != nil && b.texts != nil && len(a.texts)+len(b.texts) <= mostTexts {
		return shape{texts: slices.Compact(slices.Sorted(slices.Values(slices.Concat(a.texts, b.texts))))}
	}
	first, second := a.required(), b.required()
	if first == nil || second == nil {
		return shape{}
	}
	return shape{requirement: &requirement{anyOf: []*requirement{first, second}}}
}

// concatShape returns the shape of patterns in a row. It joins neighbours into
// longer strings while those are few enough to list, and requires each such run.
func concatShape(parts []*syntax.Regexp) shape {
	var requirements []*requirement
	run := shape{texts: []string{""}}
	unbroken := true
	for _, part := range parts {
		next := shapeOf(part)
		if run.texts == nil || next.texts == nil || len(run.texts)*len(next.texts) > mostTexts {
			requirements = append(requirements, run.required())
			run = next
			unbroken = false
			continue
		}
		var joined []string
		for _, head := range run.texts {
			for _, tail := range next.texts {
				joined = append(joined, head+tail)
			}
		}
		run.texts = joined
	}
	if unbroken {
		return run
	}
	requirements = append(requirements, run.required())
	requirements = slices.DeleteFunc(requirements, func(n *requirement) bool { return n == nil })
	if len(requirements) == 0 {
		return shape{}
	}
	return shape{requirement: &requirement{allOf: requirements}}
}
