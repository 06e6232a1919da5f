package search

import (
	"bytes"
	"regexp/syntax"
	"slices"
	"unicode/utf8"

	"scrollback/archive/internal/index"
)

// A need is folded text without which a pattern cannot match: a literal, all
// of some needs, or any of them. The nil need is always met.
type need struct {
	literal      []byte
	probe        index.Probe
	allOf, anyOf []*need
}

func (n *need) met(has func(*need) bool) bool {
	switch {
	case n == nil:
		return true
	case n.literal != nil:
		return has(n)
	case n.anyOf != nil:
		return slices.ContainsFunc(n.anyOf, func(each *need) bool { return each.met(has) })
	}
	return !slices.ContainsFunc(n.allOf, func(each *need) bool { return !each.met(has) })
}

func (n *need) metByText(folded []byte) bool {
	return n.met(func(n *need) bool { return bytes.Contains(folded, n.literal) })
}

func (n *need) metByFilter(filter index.Filter) bool {
	return n.met(func(n *need) bool { return filter.MayHold(n.probe) })
}

// indexable reports whether some filter could fail the need.
func (n *need) indexable() bool {
	return !n.met(func(n *need) bool { return len(n.probe) == 0 })
}

// A pattern that matches more strings than this is not spelt out.
const mostSpellings = 16

// A shape is what is known of the text that a pattern matches: every spelling
// of it, folded, or else only a need.
type shape struct {
	spellings []string
	need      *need
}

func (s shape) asNeed() *need {
	if s.spellings == nil {
		return s.need
	}
	var options []*need
	for _, text := range s.spellings {
		if text == "" {
			return nil
		}
		options = append(options, &need{literal: []byte(text), probe: index.NewProbe([]byte(text))})
	}
	return &need{anyOf: options}
}

func shapeOf(re *syntax.Regexp) shape {
	switch re.Op {
	case syntax.OpEmptyMatch, syntax.OpBeginLine, syntax.OpEndLine, syntax.OpBeginText, syntax.OpEndText,
		syntax.OpWordBoundary, syntax.OpNoWordBoundary:
		return shape{spellings: []string{""}}
	case syntax.OpLiteral:
		return spelt(re.Rune)
	case syntax.OpCharClass:
		return classShape(re.Rune)
	case syntax.OpCapture:
		return shapeOf(re.Sub[0])
	case syntax.OpPlus:
		return shape{need: shapeOf(re.Sub[0]).asNeed()}
	case syntax.OpQuest:
		return either(shapeOf(re.Sub[0]), shape{spellings: []string{""}})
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

func spelt(runes []rune) shape {
	// U+FFFD also matches any invalid byte, which folding leaves as it is.
	if text := string(runes); !slices.Contains([]rune(text), utf8.RuneError) {
		return shape{spellings: []string{string(index.Fold(nil, text))}}
	}
	return shape{}
}

func classShape(ranges []rune) shape {
	const widest = 6
	var members []shape
	for pair := range slices.Chunk(ranges, 2) {
		for r := pair[0]; r <= pair[1]; r++ {
			if members = append(members, spelt([]rune{r})); len(members) > widest {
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

func either(a, b shape) shape {
	if a.spellings != nil && b.spellings != nil && len(a.spellings)+len(b.spellings) <= mostSpellings {
		return shape{spellings: slices.Compact(slices.Sorted(slices.Values(slices.Concat(a.spellings, b.spellings))))}
	}
	first, second := a.asNeed(), b.asNeed()
	if first == nil || second == nil {
		return shape{}
	}
	return shape{need: &need{anyOf: []*need{first, second}}}
}

// concatShape joins neighbours while it can spell them out, and needs each such run.
func concatShape(parts []*syntax.Regexp) shape {
	var needs []*need
	run, unbroken := shape{spellings: []string{""}}, true
	for _, part := range parts {
		next := shapeOf(part)
		if run.spellings == nil || next.spellings == nil || len(run.spellings)*len(next.spellings) > mostSpellings {
			needs, run, unbroken = append(needs, run.asNeed()), next, false
			continue
		}
		var joined []string
		for _, head := range run.spellings {
			for _, tail := range next.spellings {
				joined = append(joined, head+tail)
			}
		}
		run.spellings = joined
	}
	if unbroken {
		return run
	}
	if needs = slices.DeleteFunc(append(needs, run.asNeed()), func(n *need) bool { return n == nil }); len(needs) == 0 {
		return shape{}
	}
	return shape{need: &need{allOf: needs}}
}
