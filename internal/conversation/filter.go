package conversation

import "scrollback/archive/transcript"

// filter applies the Filter to all the text of an event.
func (r Reader) filter(e *transcript.Event) {
	if r.Filter == nil {
		return
	}
	e.Text = r.Text(e.Text)
	if e.Call != nil {
		r.filterCall(e.Call) // the client made it for this event alone
	}
}

func (r Reader) filterCall(call *transcript.Call) {
	r.filterEach(&call.Tool, &call.Subject)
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
