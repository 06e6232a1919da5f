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
}

// Add appends an event of plain text, unless there is none.
func (r *Record) Add(kind Kind, text string) {
	if text != "" {
		r.Events = append(r.Events, Event{Kind: kind, Text: text})
	}
}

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
}

// A Mark flags a break in the conversation.
type Mark uint8

// The marks. A rewind that the client records only as a second child of one
// parent has none.
const (
	Compaction Mark = iota + 1
	Rewind
)

// A Call is a tool invocation.
type Call struct {
	ID        string
	Tool      string
	Subject   string // the one argument that says most: a command, path or pattern
	AgentType string // of the subagent that the call starts
	Touches   []Touch
	Edits     []Edit
	Tasks     []Task
	// AllTasks says that Tasks replaces the whole list, rather than adding to
	// it or changing entries by ID.
	AllTasks bool
}

// A Result ties a tool's output to its call.
type Result struct {
	CallID string
	Failed bool
	Agent  string // the subagent that the call started
	Spill  string // the base name of the side file that holds the whole output
	TaskID string // the id given to a task that the call created
}

// A Touch is a tool's access to a file. A relative Path starts at the
// record's Dir, or else at the session's project.
type Touch struct {
	Action Action
	Path   string
}

// Action is what a tool did to a file.
type Action string

// The actions.
const (
	Read    Action = "read"
	Written Action = "write"
	Edited  Action = "edit"
	Deleted Action = "delete"
)

// An Edit is a change to a file: Old replaced by New, or a ready-made Diff.
type Edit struct {
	Path, Old, New, Diff string
}

// A Task is an entry of the agent's to-do list. Empty fields are unchanged.
type Task struct {
	ID, Text string
	Status   string // "pending", "in_progress", "completed" or "deleted"
}

// An Image is a picture in a message.
type Image struct {
	MediaType, Base64 string
}

// Identity returns a hash that is equal for two copies of one record. It covers the ID or, if there
// is none, the bytes.
func (r *Record) Identity(seed maphash.Seed) uint64 {
	if r.ID != "" {
		return maphash.String(seed, r.ID)
	}
	return maphash.Bytes(seed, r.Raw)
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
