// Package redact finds a value by a rule that does not contain it, and overwrites it.
//
// A value is overwritten with as many bytes as spelled it, and no line feed is touched. So a file keeps its size and
// its chunks keep their bounds, an offset that a client has noted still holds, and a client's file can be cleaned in
// place while another program appends to it. The result depends on the bytes and the rules alone, and not on whose file
// it is, so that every machine gets the same. docs/format.md describes both the rule and the result.
package redact

import (
	"crypto/rand"
	"encoding/binary"
	"slices"

	"scrollback/objects"
)

// The bounds on a value's size, in bytes.
const (
	MinSize = 8
	MaxSize = 16 << 10
)

// A Rule recognises one value. It lets anyone test a guess, and gives away the value's size.
type Rule struct {
	Size int `json:"size"`
	// Hint is a 16-bit hash of the value's last eight bytes. It rules out nearly every position of a text at little cost.
	Hint   int        `json:"hint"`
	Salt   string     `json:"salt"`
	Digest objects.ID `json:"digest"` // of the salt and then the value
}

// NewRule returns a rule for a value of MinSize to MaxSize bytes that has no line feed.
func NewRule(value string) Rule {
	rule := Rule{Size: len(value), Hint: int(hintOf([]byte(value[len(value)-MinSize:]))), Salt: rand.Text()}
	rule.Digest = rule.digestOf([]byte(value))
	return rule
}

// Matches reports whether the rule is for value.
func (r Rule) Matches(value []byte) bool {
	return len(value) == r.Size && r.digestOf(value) == r.Digest
}

func (r Rule) digestOf(value []byte) objects.ID {
	return objects.Sum(slices.Concat([]byte(r.Salt), value))
}

func hintOf(eightBytes []byte) uint16 {
	return uint16(binary.LittleEndian.Uint64(eightBytes) * 0x9e3779b97f4a7c15 >> 48)
}

// A Count says how often a value occurs.
type Count struct {
	Copies int // that were overwritten
	// Structural counts those of Copies that a client needs in order to read a record: its fields' names, types and ids.
	Structural int
	// Kept counts the others, which are inside a signature or the like.
	Kept int
}

// Plus returns the sum of two counts.
func (c Count) Plus(other Count) Count {
	return Count{c.Copies + other.Copies, c.Structural + other.Structural, c.Kept + other.Kept}
}

// A Tally has the Count of each rule that matched.
type Tally map[Rule]Count

// add adds other to t.
func (t Tally) add(other Tally) {
	for rule, count := range other {
		t[rule] = t[rule].Plus(count)
	}
}

// Raise makes each number in t at least what it is in other.
func (t Tally) Raise(other Tally) {
	for rule, count := range other {
		t[rule] = Count{max(t[rule].Copies, count.Copies), max(t[rule].Structural, count.Structural), max(t[rule].Kept, count.Kept)}
	}
}

// Total returns the sum over all rules.
func (t Tally) Total() (total Count) {
	for _, count := range t {
		total = total.Plus(count)
	}
	return total
}
