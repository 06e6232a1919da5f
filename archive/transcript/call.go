package transcript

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

	Inputs    []Input           // the arguments, if they have names
	AgentTask string            // the prompt of the subagent that the call starts
	Plan      string            // a plan, in Markdown, that the call asks the person to approve
	Questions map[string]string // what the call asks, by key, if its answers name only the keys
}

// An Input is one argument of a call. The Name of a nested one is a path, such as "edits.2.old".
type Input struct {
	Name, Value string
}

// A Result ties a tool's output to its call.
type Result struct {
	CallID string
	Failed bool
	Agent  string // the subagent that the call started
	Spill  string // the base name of the side file that holds the whole output
	TaskID string // the id given to a task that the call created

	// Refused says that the person or a permission rule did not let the call run. Failed is set too.
	Refused bool
	// Overwrote is what a call that wrote a whole file replaced: Old, or else a Diff.
	Overwrote *Edit
	Plan      string // the plan as the person approved it, which may differ from the call's
	PlanFile  string // the base name of the side file that holds that plan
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
	Whole                bool // Old and New are all of the file, not excerpts
}

// A Task is an entry of the agent's to-do list. Empty fields are unchanged.
type Task struct {
	ID, Text string
	Status   string // "pending", "in_progress", "completed" or "deleted"
}
