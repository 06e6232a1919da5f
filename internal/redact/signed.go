package redact

import (
	"bytes"
	"slices"

	"scrollback/internal/jsonline"
)

// A model's API signs its thinking, and refuses a block whose text no longer fits its signature, and with it every
// later turn. So a block whose text changes loses its signature, which also holds the thinking in encrypted form.
// The clients keep such blocks in these forms:
//
//	{"type":"thinking", "thinking":TEXT, "signature":…}       or "thinkingSignature"
//	{"type":"reasoning", "text":TEXT, "metadata":{…{"signature":…}}}
//	{"text":TEXT, "thoughtSignature":…}
//	{"reasoningText":TEXT, "reasoningOpaque":…}

// mayBeSigned reports whether s has the name of a signed block's text.
func mayBeSigned(s jsonline.String) bool {
	return slices.Contains([]string{"thinking", "text", "reasoningText"}, string(s.Member))
}

// unsign takes out the signature of the block whose text is s, if it has one. White space fills the gap.
// A block of type thinking cannot do without one, and becomes a block of text.
func (l line) unsign(s jsonline.String) {
	block := l.objectAround(s)
	var kind jsonline.String
	for _, member := range block {
		if member.Parent == s.Parent && string(member.Member) == "type" {
			kind = member
		}
	}
	form := string(l.text[kind.Start:kind.End]) + " " + string(s.Member)
	for _, member := range block {
		isSibling, name := member.Parent == s.Parent, string(member.Member)
		switch {
		case member.End == member.Start:
		case form == "thinking thinking" && isSibling && member.IsSignature() && kind.End < len(l.text):
			copy(l.text[kind.Start:], `text"    `)
			copy(l.text[s.NameAt:], `text"    `)
			l.removeMember(member)
		case form == "reasoning text" && member.IsSignature(),
			isSibling && string(s.Member) == "text" && name == "thoughtSignature",
			isSibling && string(s.Member) == "reasoningText" && name == "reasoningOpaque":
			l.removeMember(member)
		}
	}
}

// objectAround returns the strings, at any depth, of the innermost object that holds s.
func (l line) objectAround(s jsonline.String) []jsonline.String {
	first, _ := slices.BinarySearchFunc(l.strings, s.Parent, func(other jsonline.String, at int) int { return other.Start - 1 - at })
	inside := l.strings[first:]
	end := slices.IndexFunc(inside, func(other jsonline.String) bool {
		return other.Depth < s.Depth || other.Depth == s.Depth && other.Parent != s.Parent
	})
	if end < 0 {
		return inside
	}
	return inside[:end]
}

// removeMember overwrites with spaces the member whose value is s, and a comma beside it.
func (l line) removeMember(s jsonline.String) {
	before, after := l.text[:s.NameAt-1], l.text[min(len(l.text), s.End+1):]
	fill(l.text[len(before):len(l.text)-len(after)], ' ')
	if before = bytes.TrimRight(before, " \t"); bytes.HasSuffix(before, []byte(",")) {
		before[len(before)-1] = ' '
	} else if after = bytes.TrimLeft(after, " \t"); bytes.HasPrefix(after, []byte(",")) {
		after[0] = ' '
	}
}
