package conversation

import (
	"cmp"
	"slices"
	"strings"

	"scrollback/archive/transcript"
)

// These limit what is held back for one step, such as a call that has no result yet.
const (
	maxPendingSteps = 256
	maxPendingBytes = 16 << 20
)

// pendingSteps holds steps back until they are complete, and then yields them in order.
type pendingSteps struct {
	yield func(*Step) error
	err   error // the first that yield returned

	steps []*Step
	bytes int // the sum of their sizes
}

// addRecord adds a step for each event of a record, but for a title or a blank reply.
func (p *pendingSteps) addRecord(r *Record) {
	for _, e := range r.Events {
		step := &Step{Place: r.Place, Event: e}
		if e.Mark == transcript.Rewind {
			step.RewoundTo = r.RewoundTo
		}
		isTitle := r.Caption && e.Kind == transcript.Other
		isBlank := e.Kind == transcript.Reply && len(e.Images) == 0 && strings.TrimSpace(e.Text) == ""
		if !isTitle && !isBlank {
			p.add(step)
		}
	}
	if len(r.Events) > 0 && len(p.steps) > 0 {
		p.steps[len(p.steps)-1].size += r.Size
		p.bytes += r.Size
	}
}

// addRewind marks the rewind that a record shows. The new branch may have begun earlier, with notes
// and commands, so the mark goes before those.
func (p *pendingSteps) addRewind(r *Record) {
	at := len(p.steps)
	place := r.Place
	for at > 0 && p.steps[at-1].mayOpenBranch() && p.steps[at-1].Line >= r.rewoundAt {
		at--
		place = p.steps[at].Place
	}
	mark := markStep(place, transcript.Rewind)
	mark.RewoundTo = r.RewoundTo
	p.steps = slices.Insert(p.steps, at, mark)
}

// add appends a step, or makes it part of the pending step that it completes.
func (p *pendingSteps) add(step *Step) {
	joined := false
	switch {
	case step.Kind == transcript.ToolOutput:
		step.Result = cmp.Or(step.Result, &transcript.Result{})
		step.Output = &step.Event
		joined = p.joinResult(step)
	case step.Call != nil:
		joined = p.joinCall(step)
	case step.Subkind == transcript.Answer:
		p.spellOutQuestion(step)
	case step.Kind == transcript.Prompt:
		joined = p.joinPrompt(step)
	}
	if !joined {
		p.steps = append(p.steps, step)
	}
}

// joinResult gives a result to the pending call that it answers, and reports whether there is one.
func (p *pendingSteps) joinResult(result *Step) bool {
	for _, step := range p.steps {
		if step.awaitsResult() && step.Call.ID == result.Result.CallID {
			step.takeResult(result)
			return true
		}
	}
	return false
}

// joinCall puts a call in the place of its result, if that came first, and reports whether it did.
func (p *pendingSteps) joinCall(call *Step) bool {
	for i, step := range p.steps {
		if step.awaitsCall() && step.Result.CallID == call.Call.ID {
			call.takeResult(step)
			call.size = step.size
			p.steps[i] = call
			return true
		}
	}
	return false
}

// spellOutQuestion replaces the key by which an answer names its question with the question itself.
func (p *pendingSteps) spellOutQuestion(answer *Step) {
	for _, step := range p.steps {
		if step.Call != nil && step.OutputLine == answer.Line {
			answer.Question = cmp.Or(step.Call.Questions[answer.Question], answer.Question)
		}
	}
}

// joinPrompt makes one prompt of the words, pastes and pictures in a record, and reports whether
// it added this one to an earlier step.
func (p *pendingSteps) joinPrompt(prompt *Step) bool {
	if prompt.Subkind == transcript.Pasted {
		prompt.Subkind = ""
	}
	if len(p.steps) == 0 {
		return false
	}
	last := p.steps[len(p.steps)-1]
	if last.Kind != transcript.Prompt || last.Place != prompt.Place {
		return false
	}
	if last.Text != "" && prompt.Text != "" {
		if last.Command || prompt.Command || last.Subkind != prompt.Subkind {
			return false
		}
		last.moreText = append(last.moreText, prompt.Text)
	} else {
		last.Text += prompt.Text
	}
	last.Images = append(last.Images, prompt.Images...)
	return true
}

// releaseComplete yields the steps before the first that may still change or move.
func (p *pendingSteps) releaseComplete() error {
	for p.err == nil && len(p.steps) > 0 {
		hasRoom := len(p.steps) <= maxPendingSteps && p.bytes <= maxPendingBytes
		if hasRoom && (p.steps[0].awaitsResult() || p.steps[0].awaitsCall() || p.allMayOpenBranch()) {
			return nil
		}
		p.releaseFirst()
	}
	return p.err
}

func (p *pendingSteps) allMayOpenBranch() bool {
	return !slices.ContainsFunc(p.steps, func(step *Step) bool { return !step.mayOpenBranch() })
}

// releaseAll yields every pending step as it is.
func (p *pendingSteps) releaseAll() error {
	for p.err == nil && len(p.steps) > 0 {
		p.releaseFirst()
	}
	return p.err
}

func (p *pendingSteps) releaseFirst() {
	step := p.steps[0]
	if len(step.moreText) > 0 {
		step.Text += "\n" + strings.Join(step.moreText, "\n")
		step.moreText = nil
	}
	p.bytes -= step.size
	p.err = p.yield(step)
	p.steps[0] = nil // frees the step
	p.steps = p.steps[1:]
}

func (s *Step) awaitsResult() bool { return s.Call != nil && s.Output == nil }

func (s *Step) awaitsCall() bool { return s.Kind == transcript.ToolOutput && s.Result.CallID != "" }

// mayOpenBranch reports whether a step can come between a rewind and the prompt that shows it.
func (s *Step) mayOpenBranch() bool { return s.Kind == transcript.Other && s.Mark == 0 || s.Command }

// takeResult completes a call with the step that holds its result.
func (s *Step) takeResult(result *Step) {
	s.Output = result.Output
	s.OutputLine = result.Line
	s.Call.Plan = cmp.Or(result.Result.Plan, s.Call.Plan)
	if old := result.Result.Overwrote; old != nil && len(s.Call.Edits) == 1 {
		edit := &s.Call.Edits[0]
		edit.Old = old.Old
		edit.Diff = old.Diff
		edit.Whole = true
	}
}
