// Package transcript is the client-neutral reading of a session: where a file
// belongs, the records it holds, and the events a person saw in them.
package transcript

import (
	"hash/maphash"
	"time"
)

// MaxLine is the longest line, or whole-file document, that is parsed. Longer
// ones are archived exactly, but yield no records.
const MaxLine = 64 << 20

// A Record is one entry of a transcript. Readers reuse the Record, its Events
// slice and Raw between calls; its strings may be kept.
type Record struct {
	Line int    // counted from 1
	Raw  []byte // as stored, without the line end or any damage beside it
	Type string // the client's own word for it

	ID      string
	Parent  string // the record that this one continues
	Time    time.Time
	Message bool // the user or the model wrote it, so it is history that must not be lost
	Plain   bool // it is part of a text file: each line of its event is a line of the file
	Restart bool // it starts a new chain of records on purpose, as a compaction does
	Aside   bool // it belongs to a subagent

	// CommonID says that unrelated sessions have a record with this ID too, so it is no sign of a fork.
	CommonID bool
	// MadeUpID says that the client gave the record no id, and that ID is a hash of its content. Two
	// such records with one ID are the same thing said twice, not copies.
	MadeUpID bool
	// Restated says that the record is one of a list of all the history so far, which may give
	// earlier messages new ids and times.
	Restated bool

	// Thread is set on a header, to the id of the session or subagent that it introduces. A second
	// header with another id starts a replay of that one's history.
	Thread string
	// Inherits is set on a header, to the id of the session or subagent whose history it starts from.
	Inherits string
	// Turn is the id of the turn that the record starts, if it starts one.
	Turn string
	// Queue is set if the record takes a prompt out of the queue.
	Queue QueueChange
	// Undo says how far back a record with a Rewind mark goes, if the client wrote that down.
	Undo Undo

	// Boilerplate names the release whose system prompt or tool schemas the record holds, if it
	// holds any. Records with the same value are likely to be near copies.
	Boilerplate string

	// Attachments are the paths of the files of role Attachment that the record names.
	Attachments []string

	Events []Event
	About
}

// About is what a record says of its session as a whole.
type About struct {
	Session    string
	Dir        string // the working directory
	MovedTo    string // the session's new project directory
	Branch     string
	Name       string // given by a person
	Title      string // generated
	TitleOf    string // the record that Title describes, when it may lie in another file
	ForkedFrom string // a session id
	AgentType  string
	Related    string // the path of a file that goes with the session, such as its plan
	Chore      Chore  // set if the record shows that its transcript is not the person's work
}

// A Chore is a conversation that a client holds with the model for its own purposes.
type Chore string

// The chores.
const (
	WarmUp      Chore = "warm-up"    // fills the model's cache
	Review      Chore = "reviewer"   // judges whether an action is safe
	Summarizing Chore = "compaction" // sums up a session
	Suggesting  Chore = "suggestion" // guesses the next prompt
)

// A QueueChange is a prompt leaving the queue in which it waited for a turn to end.
type QueueChange struct {
	Action QueueAction
	Text   string // the prompt, if the client names it
}

// A QueueAction says where a prompt went when it left the queue.
type QueueAction uint8

// The ways out of the queue.
const (
	Dequeued  QueueAction = iota + 1 // it starts a turn, and a message follows that holds it
	Absorbed                         // it joins the running turn, and may be in no other record
	Withdrawn                        // the person took it back
)

// An Undo is the extent of a rewind. At most one field is set.
type Undo struct {
	From    string // the id of the first record that was abandoned
	Prompts int    // how many of the last prompts were abandoned, with their turns
}

// Add appends an event of plain text, unless there is none.
func (r *Record) Add(kind Kind, text string) {
	if text != "" {
		r.Events = append(r.Events, Event{Kind: kind, Text: text})
	}
}

// Identity returns a hash that is equal for two copies of one record. It covers the ID or, if there
// is none, the bytes.
func (r *Record) Identity(seed maphash.Seed) uint64 {
	if r.ID != "" {
		return maphash.String(seed, r.ID)
	}
	return maphash.Bytes(seed, r.Raw)
}
