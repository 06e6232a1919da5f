package brief

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"scrollback/archive/transcript"
	"scrollback/cmd/scrollback/internal/narrate"
	"scrollback/cmd/scrollback/internal/wording"
	"scrollback/internal/anypath"
	"scrollback/internal/conversation"
)

// facts is what a brief could say if it had the room.
type facts struct {
	project string
	room    int // the brief's limit, beyond which nothing is worth keeping

	prompts     list
	promptLines []conversation.Place // of each of prompts.items
	promptBytes int
	changes     map[string]*change
	tasks       []transcript.Task
	calls       int
}

type change struct {
	action transcript.Action // the last
	order  int
}

// What is kept of prompts is bounded: past mostPromptBytes, only their starts.
const (
	mostPromptBytes = 16 << 20
	promptStart     = 500
)

func (f *facts) add(step *conversation.Step, own bool) {
	switch {
	case step.Call != nil:
		if f.calls++; step.Failed() {
			return
		}
		f.addChanges(step)
		if own {
			f.addTasks(step)
		}
	case !own:
	case step.Kind == transcript.Prompt:
		f.addPrompt(step)
	case step.Mark == transcript.Rewind:
		f.rewind(step)
	}
}

func (f *facts) addPrompt(step *conversation.Step) {
	text := strings.TrimSpace(step.Text)
	if len(step.Images) > 0 {
		text = strings.TrimSpace("[" + wording.Count(len(step.Images), "image") + "] " + text)
	}
	// A bare command, such as /clear, tells a successor nothing.
	if text == "" || step.Command && !strings.Contains(text, " ") {
		return
	}
	keep := f.room
	if f.promptBytes > mostPromptBytes {
		keep = promptStart
	}
	f.prompts.items = append(f.prompts.items, newItem(fmt.Sprintf("- (line %d) ", step.Line), text, keep))
	f.promptLines, f.promptBytes = append(f.promptLines, step.Place), f.promptBytes+min(len(text), keep)
	if most := f.room/shortestItem + 2; len(f.prompts.items) == 2*most {
		f.prompts.items, f.promptLines = slices.Delete(f.prompts.items, 1, most), slices.Delete(f.promptLines, 1, most)
		f.prompts.dropped += most - 1
	}
}

// rewind flags the prompts that were abandoned, or else the place, so that no successor acts on them unawares.
func (f *facts) rewind(step *conversation.Step) {
	for i, place := range slices.Backward(f.promptLines) {
		if step.RewoundTo == 0 {
			f.prompts.items[i].lead = fmt.Sprintf("- (line %d, followed by a rewind) ", place.Line)
		}
		if step.RewoundTo == 0 || place.Part != step.Part || place.Line < step.RewoundTo {
			return
		}
		f.prompts.items[i].lead = fmt.Sprintf("- (line %d, abandoned by a rewind) ", place.Line)
	}
}

func (f *facts) addChanges(step *conversation.Step) {
	for _, touch := range step.Call.Touches {
		if touch.Action == transcript.Read {
			continue
		}
		name := touch.Path
		if !anypath.IsAbs(name) {
			name = path.Join(cmp.Or(step.Dir, f.project), name)
		}
		name = anypath.Relative(name, f.project)
		// A file that the session wrote stays so through its later edits.
		if earlier := f.changes[name]; earlier != nil && earlier.action == transcript.Written && touch.Action == transcript.Edited {
			touch.Action = transcript.Written
		}
		f.changes[name] = &change{touch.Action, f.calls}
	}
}

func (f *facts) addTasks(step *conversation.Step) {
	if step.Call.AllTasks {
		f.tasks = step.Call.Tasks
		return
	}
	for _, task := range step.Call.Tasks {
		at := slices.IndexFunc(f.tasks, func(t transcript.Task) bool { return t.ID != "" && t.ID == task.ID })
		switch {
		case at >= 0:
			f.tasks[at].Text, f.tasks[at].Status = cmp.Or(task.Text, f.tasks[at].Text), cmp.Or(task.Status, f.tasks[at].Status)
		case task.ID == "" && step.Output != nil:
			task.ID = step.Output.Result.TaskID
			fallthrough
		case task.Text != "":
			f.tasks = append(f.tasks, task)
		}
	}
}

func (f *facts) changedFiles() (files list) {
	names := slices.SortedFunc(maps.Keys(f.changes), func(a, b string) int { return cmp.Or(f.changes[a].order-f.changes[b].order, cmp.Compare(a, b)) })
	for _, name := range names {
		files.items = append(files.items, newItem("- "+string(f.changes[name].action)+" ", name, f.room))
	}
	return files
}

func (f *facts) openTasks() (tasks list) {
	for _, task := range f.tasks {
		if conversation.IsOpen(task) {
			tasks.items = append(tasks.items, newItem("- ("+wording.Opening(strings.ReplaceAll(cmp.Or(task.Status, "pending"), "_", " "), 20)+") ", task.Text, f.room))
		}
	}
	return tasks
}

func lastExchange(d *conversation.Digest, room int) (exchange list) {
	if d.LastPrompt.Line != 0 {
		exchange.items = append(exchange.items, newItem("- User: ", d.LastPrompt.Text, room))
	}
	if d.Answer.Line != 0 {
		lead := "- Assistant: "
		if d.Answer.Before(d.LastPrompt.Place) {
			lead = "- Assistant, before that prompt, which got no reply: "
		}
		exchange.items = append(exchange.items, newItem(lead, d.Answer.Text, room))
	}
	if d.LastCall != nil {
		outcome := cmp.Or(narrate.Outcome(d.LastCall), "done")
		exchange.items = append(exchange.items, newItem("- It stopped after calling "+wording.Opening(d.LastCall.Call.Tool, 40)+" ("+outcome+"): ", narrate.Gist(d.LastCall, ""), room))
	}
	return exchange
}

func chars(text string) int { return utf8.RuneCountInString(text) }
