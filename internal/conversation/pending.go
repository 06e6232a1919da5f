package conversation

import (
	"cmp"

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
	bytes int // the size of the records read since no step was pending
}

// add appends a step, or makes it part of the pending step that it completes.
func (p *pendingSteps) add(step *Step) {
	joined := false
	switch step.Kind {
	case transcript.ToolOutput:
		step.Result = cmp.Or(step.Result, &transcript.Result{})
		step.Output = &step.Event
		joined = p.joinResult(step)
	case transcript.Prompt:
		joined = p.joinPicture(step)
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

// joinPicture makes one prompt of a picture and the words that came with it, and reports whether it did.
func (p *pendingSteps) joinPicture(prompt *Step) bool {
	if len(p.steps) == 0 {
		return false
	}
	last := p.steps[len(p.steps)-1]
	if last.Kind != transcript.Prompt || last.Place != prompt.Place || last.Text != "" && prompt.Text != "" {
		return false
	}
	last.Text += prompt.Text
	last.Images = append(last.Images, prompt.Images...)
	return true
}

// releaseComplete yields the steps before the first that may still change.
func (p *pendingSteps) releaseComplete() error {
	for p.err == nil && len(p.steps) > 0 {
		hasRoom := len(p.steps) <= maxPendingSteps && p.bytes <= maxPendingBytes
		if hasRoom && p.steps[0].awaitsResult() {
			return nil
		}
		p.releaseFirst()
	}
	p.bytes = 0
	return p.err
}

// releaseAll yields every pending step as it is.
func (p *pendingSteps) releaseAll() error {
	for p.err == nil && len(p.steps) > 0 {
		p.releaseFirst()
	}
	return p.err
}

func (p *pendingSteps) releaseFirst() {
	p.err = p.yield(p.steps[0])
	p.steps[0] = nil // frees the step
	p.steps = p.steps[1:]
}

func (s *Step) awaitsResult() bool { return s.Call != nil && s.Output == nil }

// takeResult completes a call with the step that holds its result.
func (s *Step) takeResult(result *Step) {
	s.Output = result.Output
	s.OutputLine = result.Line
}
