package transcript

import "hash/maphash"

// Kind says who wrote an event's text.
type Kind string

// The kinds of event.
const (
	Prompt     Kind = "prompt"
	Reply      Kind = "reply"
	Thinking   Kind = "thinking"
	ToolInput  Kind = "tool-input"
	ToolOutput Kind = "tool-output"
	Other      Kind = "other"
)

// Kinds lists every Kind.
func Kinds() []Kind { return []Kind{Prompt, Reply, Thinking, ToolInput, ToolOutput, Other} }

// An Event is one thing that a person saw. Text is all that a search covers.
type Event struct {
	Kind Kind
	Text string

	Command bool    // a Prompt that is a slash or shell command rather than prose
	Mark    Mark    // on an event of kind Other
	Call    *Call   // on every ToolInput
	Result  *Result // on a ToolOutput that answers a call
	Images  []Image

	Subkind  Subkind
	Question string // what an Answer answers: the question, or its key in the call's Questions
}

// A Subkind says more of an event than its Kind does. Most events have none.
type Subkind string

// The subkinds of Prompt.
const (
	// Queued is a prompt as it was typed during a turn. Usually a later record holds it again, when
	// it is sent; see Record.Queue.
	Queued   Subkind = "queued"
	Pasted   Subkind = "pasted"   // pasted text, beside typed words in the same record
	Answer   Subkind = "answer"   // given to a question that the model asked through a tool
	Refusal  Subkind = "refusal"  // typed to refuse a tool call
	Approval Subkind = "approval" // approves the last Proposal
)

// Proposal is a Reply that holds a plan for the person to approve.
const Proposal Subkind = "proposal"

// The subkinds of Other.
const (
	Summary      Subkind = "summary"      // all that the model knows of what came before a compaction
	APIError     Subkind = "error"        // the model could not be reached, or refused the request
	Interruption Subkind = "interruption" // the person stopped the turn
)

// A Mark flags a break in the conversation.
type Mark uint8

// The marks. A rewind that the client records only as a second child of one
// parent has none.
const (
	Compaction Mark = iota + 1
	Rewind
	Replay // history that a fork or subagent repeats from its parent; no one record has this mark
)

// An Image is a picture in a message.
type Image struct {
	MediaType, Base64 string
}

// Identity returns a hash that is equal for two events of one kind, with the same text and call,
// in the same record. The record is given by its own Identity.
func (e *Event) Identity(seed maphash.Seed, record uint64) uint64 {
	type identity struct {
		record     uint64
		kind       Kind
		text, call string
	}
	id := identity{record: record, kind: e.Kind, text: e.Text}
	if e.Call != nil {
		id.call = e.Call.ID
	} else if e.Result != nil {
		id.call = e.Result.CallID
	}
	return maphash.Comparable(seed, id)
}
