package brief

import (
	"fmt"
	"slices"
	"strings"

	"scrollback/cmd/scrollback/internal/wording"
	"scrollback/internal/conversation"
)

// prompts collects the section of what the person typed.
type prompts struct {
	section
	limit  int                  // the brief's length
	places []conversation.Place // of each item
	bytes  int                  // of the text kept so far
}

// add takes a prompt.
func (p *prompts) add(step *conversation.Step) {
	text := strings.TrimSpace(step.Text)
	if len(step.Images) > 0 {
		text = strings.TrimSpace("[" + wording.Count(len(step.Images), "image") + "] " + text)
	}
	// A bare command, such as /clear, tells a successor nothing.
	if text == "" || step.Command && !strings.Contains(text, " ") {
		return
	}
	keep := p.limit
	if p.bytes > maxListBytes {
		keep = textStart
	}
	p.section.add(fmt.Sprintf("- (line %d) ", step.Line), text, keep)
	p.places = append(p.places, step.Place)
	p.bytes += min(len(text), keep)
	p.trim()
}

// trim forgets the prompts after the first that can no longer be among the newest that fit.
func (p *prompts) trim() {
	most := p.limit/shortestItem + 2
	if len(p.items) == 2*most {
		p.items = slices.Delete(p.items, 1, most)
		p.places = slices.Delete(p.places, 1, most)
		p.dropped += most - 1
	}
}

// rewind flags the prompts that a rewind abandoned, so that no successor acts on them unawares.
// If it is not known how far the rewind went, it flags the last one.
func (p *prompts) rewind(step *conversation.Step) {
	for i, place := range slices.Backward(p.places) {
		if step.RewoundTo == 0 {
			p.items[i].lead = fmt.Sprintf("- (line %d, followed by a rewind) ", place.Line)
			return
		}
		if place.Part != step.Part || place.Line < step.RewoundTo {
			return
		}
		p.items[i].lead = fmt.Sprintf("- (line %d, abandoned by a rewind) ", place.Line)
	}
}
