package brief

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	"scrollback/archive/transcript"
	"scrollback/cmd/scrollback/internal/wording"
	"scrollback/internal/anypath"
	"scrollback/internal/conversation"
)

// changes collects the files that tools changed.
type changes struct {
	project string
	byPath  map[string]change
}

// A change is the last thing that was done to a file.
type change struct {
	action transcript.Action
	order  int // the number of the call that did it
}

// add takes a call that did not fail, which is the session's order-th.
func (c *changes) add(step *conversation.Step, order int) {
	for _, touch := range step.Call.Touches {
		if touch.Action == transcript.Read {
			continue
		}
		name := touch.Path
		if !anypath.IsAbs(name) {
			name = path.Join(cmp.Or(step.Dir, c.project), name)
		}
		name = anypath.Relative(name, c.project)
		// A file that the session wrote stays so through its later edits.
		if c.byPath[name].action == transcript.Written && touch.Action == transcript.Edited {
			touch.Action = transcript.Written
		}
		c.byPath[name] = change{action: touch.Action, order: order}
	}
}

// section lists the files in the order of their last change.
func (c *changes) section(limit int) *section {
	s := &section{heading: "Files changed by tools, not counting shell commands", noun: "changed file", share: 2}
	names := slices.SortedFunc(maps.Keys(c.byPath), func(a, b string) int {
		return cmp.Or(cmp.Compare(c.byPath[a].order, c.byPath[b].order), cmp.Compare(a, b))
	})
	for _, name := range names {
		s.add("- "+string(c.byPath[name].action)+" ", name, limit)
	}
	return s
}

// tasks is the agent's to-do list.
type tasks []transcript.Task

// add applies a call that did not fail to the list.
func (list *tasks) add(step *conversation.Step) {
	if step.Call.AllTasks {
		*list = step.Call.Tasks
		return
	}
	for _, task := range step.Call.Tasks {
		at := slices.IndexFunc(*list, func(t transcript.Task) bool { return t.ID != "" && t.ID == task.ID })
		switch {
		case at >= 0:
			known := &(*list)[at]
			known.Text = cmp.Or(task.Text, known.Text)
			known.Status = cmp.Or(task.Status, known.Status)
		case task.ID == "" && step.Output != nil:
			task.ID = step.Output.Result.TaskID
			*list = append(*list, task)
		case task.Text != "":
			*list = append(*list, task)
		}
	}
}

// section lists the tasks that are still open.
func (list *tasks) section(limit int) *section {
	s := &section{heading: "Open tasks", noun: "open task", share: 2}
	for _, task := range *list {
		if conversation.IsOpen(task) {
			status := strings.ReplaceAll(cmp.Or(task.Status, "pending"), "_", " ")
			s.add("- ("+wording.Opening(status, 20)+") ", task.Text, limit)
		}
	}
	return s
}

// closed returns how many tasks are done or deleted.
func (list *tasks) closed() int {
	count := 0
	for _, task := range *list {
		if !conversation.IsOpen(task) {
			count++
		}
	}
	return count
}
