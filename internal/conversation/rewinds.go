package conversation

import (
	"cmp"
	"hash/maphash"
	"slices"
	"sort"

	"scrollback/archive/transcript"
)

// A rewind is a return to an earlier point of a conversation.
type rewind struct {
	to int // the line of the first prompt that was abandoned, or 0 if there was no rewind
	at int // the line at which the conversation goes on
	// retracts is set instead if the rewind that was found at that line has proved to be none.
	retracts int
}

// branches finds the rewinds that a client records only as a branch in its tree of records.
//
// Not every branch is a rewind: parallel tool calls, progress notes and local commands make them
// too. So the tree is reduced to its turns, and a branch counts only if it leaves out a turn.
type branches struct {
	seed  maphash.Seed
	turns recent[*turn] // the turn that each record lies in, by its id
	path  []*turn       // the turns that the model now remembers; the first stands for the start

	strayedAt  int // the first line off the path since the last message on it, or 0
	uprootedAt int // the line at which a new tree began since the last prompt in words, or 0

	// left is the turn that the last rewind left, until the model speaks again, and leftAt the line that showed it.
	left   *turn
	leftAt int
}

// A turn is a prompt and what follows it.
type turn struct {
	before   *turn
	depth    int    // its index in a path
	line     int    // of the prompt
	parentID uint64 // of the prompt's record
	text     uint64 // of the prompt, if that is in words
	matters  bool   // it is more than a command that the client ran by itself
}

func newBranches() *branches {
	return &branches{seed: maphash.MakeSeed(), path: []*turn{{}}}
}

func (b *branches) hash(text string) uint64 { return maphash.String(b.seed, text) }

func (b *branches) last() *turn { return b.path[len(b.path)-1] }

// addCopy takes a record that repeats the one at line original under a new id.
func (b *branches) addCopy(in *transcript.Record, original int) {
	after := sort.Search(len(b.path), func(i int) bool { return b.path[i].line > original })
	b.turns.put(b.hash(in.ID), b.path[after-1])
}

// add takes the next record, and returns the rewind that it shows, if any.
func (b *branches) add(in *transcript.Record, line int) rewind {
	id := b.hash(in.ID)
	if b.turns.get(id) != nil {
		return rewind{}
	}
	prompt, isPrompt := openingPrompt(in)
	at := b.turnBefore(in, line)
	if isPrompt && isProse(prompt) {
		at = b.restart(in, prompt, at)
	}
	var found rewind
	switch {
	case slices.ContainsFunc(in.Events, isModelSpeaking):
		found.retracts = b.modelSpeaks(at)
	case at == b.last():
		if in.Message {
			b.strayedAt = 0
		}
	case isPrompt && !prompt.Command || b.replacesPrompt(in, at):
		b.left = b.last()
		b.leftAt = line
		found = rewind{to: b.switchTo(at), at: cmp.Or(b.strayedAt, line)}
		b.strayedAt = 0
	case isPrompt:
		at = b.last() // some releases attach a local command to any earlier record
	case len(in.Events) > 0:
		b.strayedAt = cmp.Or(b.strayedAt, line)
	}
	if isPrompt {
		at = &turn{before: at, depth: len(b.path), line: line, parentID: b.hash(in.Parent), matters: !prompt.Command}
		if isProse(prompt) {
			at.text = b.hash(prompt.Text)
		}
		b.path = append(b.path, at)
	}
	b.turns.put(id, at)
	return found
}

// modelSpeaks takes a message of the model's in a turn. If that is the turn which the last rewind
// seemed to leave, the client only attached a queued prompt to an outdated parent: then it returns
// the line of that prompt.
func (b *branches) modelSpeaks(in *turn) (falseRewindAt int) {
	if in == b.left {
		b.switchTo(in)
		falseRewindAt = b.leftAt
	}
	b.left = nil
	b.strayedAt = 0
	in.matters = true
	return falseRewindAt
}

// turnBefore returns the turn that a record's parent lies in. A record whose parent is missing, or
// which has none, is taken to go on from the last turn.
func (b *branches) turnBefore(in *transcript.Record, line int) *turn {
	if in.Parent == "" {
		if !in.Restart {
			b.uprootedAt = cmp.Or(b.uprootedAt, line)
		}
		return b.last()
	}
	parent := b.hash(in.Parent)
	if b.turns.get(parent) == nil {
		b.turns.put(parent, b.last())
	}
	return b.turns.get(parent)
}

// restart returns the start of the conversation if a prompt in words takes the place of the first
// one, and otherwise at. A new tree alone does not tell: early releases also began one to compact.
func (b *branches) restart(in *transcript.Record, prompt transcript.Event, at *turn) *turn {
	uprootedAt := b.uprootedAt
	b.uprootedAt = 0
	if uprootedAt == 0 {
		return at
	}
	first := slices.IndexFunc(b.path, func(t *turn) bool { return t.text != 0 })
	if first < 0 {
		return at
	}
	bothAreRoots := in.Parent == "" && b.path[first].parentID == b.hash("")
	if !bothAreRoots && b.path[first].text != b.hash(prompt.Text) {
		return at
	}
	b.strayedAt = uprootedAt
	return b.path[first].before
}

// replacesPrompt reports whether a record that is not the model's has the same parent as the prompt
// of the turn after at, and that turn matters.
func (b *branches) replacesPrompt(in *transcript.Record, at *turn) bool {
	if !in.Message || len(in.Events) == 0 || slices.ContainsFunc(in.Events, isByModel) {
		return false
	}
	if at.depth+1 >= len(b.path) {
		return false
	}
	next := b.path[at.depth+1]
	return next.matters && next.parentID == b.hash(in.Parent)
}

// switchTo makes the path end in a turn. It returns the line of the first turn that this abandons,
// or 0 if none of them matters.
func (b *branches) switchTo(end *turn) (abandonedFrom int) {
	var regained []*turn
	shared := end
	for shared.depth >= len(b.path) || b.path[shared.depth] != shared {
		regained = append(regained, shared)
		shared = shared.before
	}
	abandoned := b.path[shared.depth+1:]
	if slices.ContainsFunc(abandoned, func(t *turn) bool { return t.matters }) {
		abandonedFrom = abandoned[0].line
	}
	slices.Reverse(regained)
	b.path = append(b.path[:shared.depth+1], regained...)
	return abandonedFrom
}

// openingPrompt returns the prompt with which a record starts a turn, if it does. What the person
// says in the middle of a turn starts none.
func openingPrompt(in *transcript.Record) (prompt transcript.Event, found bool) {
	if !in.Message || slices.ContainsFunc(in.Events, isByModel) {
		return prompt, false
	}
	for _, e := range in.Events {
		if isProse(e) {
			return e, true
		}
		if e.Kind == transcript.Prompt {
			prompt = e
			found = true
		}
	}
	return prompt, found
}
