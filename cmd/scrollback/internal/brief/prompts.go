package brief

import (
	"fmt"
	"strings"

	"scrollback/archive/transcript"
	"scrollback/cmd/scrollback/internal/narrate"
	"scrollback/cmd/scrollback/internal/wording"
	"scrollback/internal/conversation"
)

// prompts collects the section of what the person typed.
type prompts struct {
	section
	limit int // the brief's length
	bytes int // of the text kept so far

	// command is the last command, until the model responds to it or the person goes on.
	command  *conversation.Step
	hasTask  bool // a prompt has set the model to work
	commands int  // how many were left out
	images   int
}

// add takes a prompt. A bare command, such as /clear, tells a successor nothing unless the model
// responds to it, so it waits for that.
func (p *prompts) add(step *conversation.Step) {
	p.images += len(step.Images)
	if step.Command {
		p.dropCommand()
		p.command = step
		if !isBare(step) {
			p.addItem(step)
		}
		return
	}
	if step.Subkind != transcript.Queued {
		p.dropCommand()
	}
	p.addItem(step)
	p.pinIfTask()
}

func isBare(command *conversation.Step) bool { return !strings.ContainsAny(command.Text, " \n") }

// modelSpoke notes that the model has responded to whatever was typed last.
func (p *prompts) modelSpoke() {
	if p.command == nil {
		return
	}
	if isBare(p.command) {
		p.addItem(p.command)
	}
	p.command = nil
	p.pinIfTask()
}

// dropCommand concludes that the model will not respond to the last command.
func (p *prompts) dropCommand() {
	if p.command != nil && isBare(p.command) {
		p.commands++
	}
	p.command = nil
}

// finish takes the end of the conversation. A command is kept if nothing else was typed.
func (p *prompts) finish() {
	if len(p.items) == 0 {
		p.modelSpoke()
	}
	p.dropCommand()
}

// pinIfTask pins the newest item if it is the first that set the model to work.
func (p *prompts) pinIfTask() {
	if !p.hasTask && len(p.items) > 0 {
		p.hasTask = true
		p.items[len(p.items)-1].pinned = true
	}
}

func (p *prompts) addItem(step *conversation.Step) {
	text := strings.TrimSpace(step.Text)
	if len(step.Images) > 0 {
		text = strings.TrimSpace("[" + wording.Count(len(step.Images), "image") + "] " + text)
	}
	if text == "" {
		return
	}
	keep := p.limit
	if p.bytes > maxListBytes {
		keep = textStart
	}
	lead := fmt.Sprintf("- (line %d) ", step.Line)
	if occasion := narrate.Occasion(step.Event); occasion != "" {
		lead = fmt.Sprintf("- (line %d, %s) ", step.Line, wording.Opening(occasion, shortestItem))
	}
	it := p.section.add(lead, text, keep)
	it.place = step.Place
	it.pinned = step.Subkind == transcript.Answer || step.Subkind == transcript.Refusal
	p.bytes += len(it.text)
	// No more than this many can fit, however short they are.
	if most := p.limit/len("- (line 1) a\n") + 2; len(p.items) == 2*most {
		p.keepBest(most)
	}
}

// rewind flags the prompts that a rewind abandoned, so that no successor acts on them unawares.
// If it is not known how far the rewind went, it flags the last one that still stood.
func (p *prompts) rewind(step *conversation.Step) {
	p.dropCommand()
	for i := len(p.items) - 1; i >= 0; i-- {
		it := &p.items[i]
		switch {
		case it.abandoned:
		case step.RewoundTo == 0:
			it.flag("followed by a rewind")
			return
		case !abandons(step, it.place):
			return
		default:
			it.abandoned = true
			it.flag("abandoned by a rewind")
		}
	}
}

// abandons reports whether a rewind is known to undo what stands at an earlier place.
func abandons(rewind *conversation.Step, place conversation.Place) bool {
	return rewind.RewoundTo != 0 && place.Part == rewind.Part && place.Line >= rewind.RewoundTo
}

// flag adds a remark within the brackets of a prompt's lead, unless it is there.
func (it *item) flag(remark string) {
	if ending := ", " + remark + ") "; !strings.HasSuffix(it.lead, ending) {
		it.lead = strings.TrimSuffix(it.lead, ") ") + ending
	}
}
