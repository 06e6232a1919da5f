package conversation

import (
	"strings"

	"scrollback/archive/transcript"
	"scrollback/internal/textutil"
)

// Text returns text as MaxText and the Filter leave it.
func (r Reader) Text(text string) string {
	if r.MaxText > 0 && len(text) > r.MaxText {
		text = withoutMiddle(text, r.MaxText/2)
	}
	if r.Filter == nil || text == "" {
		return text
	}
	return r.Filter(text)
}

// withoutMiddle returns about keep bytes from each end of text. It cuts between words where there
// are any, so that no secret loses the part by which a Filter would know it.
func withoutMiddle(text string, keep int) string {
	const longestWord = 4 << 10
	head, tail := text[:keep], text[len(text)-keep:]
	if at := strings.LastIndexAny(head, " \t\n"); at >= max(0, keep-longestWord) {
		head = head[:at]
	}
	if at := strings.IndexAny(tail, " \t\n"); at >= 0 && at <= longestWord {
		tail = tail[at+1:]
	}
	return strings.ToValidUTF8(head, "") + " [...] " + strings.ToValidUTF8(tail, "")
}

// filter prepares all the text of an event as the Reader's options ask. It changes the event's
// Call and Result in place, which the client made for this event alone.
func (r Reader) filter(e *transcript.Event) {
	if r.WithoutOutput && e.Kind == transcript.ToolOutput {
		e.Text = ""
		if e.Result != nil {
			e.Result.Overwrote = nil
		}
	}
	if !r.KeepTerminalCodes && (e.Kind == transcript.ToolOutput || e.Kind == transcript.Other) {
		e.Text = textutil.DropTerminalCodes(e.Text)
	}
	if r.Filter == nil && r.MaxText == 0 {
		return
	}
	r.filterEach(&e.Text, &e.Question)
	if e.Call != nil {
		r.filterCall(e.Call)
	}
	if e.Result != nil {
		r.filterEach(&e.Result.Plan)
		if old := e.Result.Overwrote; old != nil {
			r.filterEach(&old.Old, &old.Diff)
		}
	}
}

func (r Reader) filterCall(call *transcript.Call) {
	r.filterEach(&call.Tool, &call.Subject, &call.Plan, &call.AgentTask)
	for i := range call.Inputs {
		r.filterEach(&call.Inputs[i].Name, &call.Inputs[i].Value)
	}
	for key, question := range call.Questions {
		call.Questions[key] = r.Text(question)
	}
	for i := range call.Edits {
		edit := &call.Edits[i]
		r.filterEach(&edit.Path, &edit.Old, &edit.New, &edit.Diff)
	}
	for i := range call.Touches {
		r.filterEach(&call.Touches[i].Path)
	}
	for i := range call.Tasks {
		r.filterEach(&call.Tasks[i].Text)
	}
}

func (r Reader) filterEach(texts ...*string) {
	for _, text := range texts {
		*text = r.Text(*text)
	}
}
