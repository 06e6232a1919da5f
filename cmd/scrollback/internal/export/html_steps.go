package export

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"scrollback/archive/transcript"
	"scrollback/cmd/scrollback/internal/narrate"
	"scrollback/cmd/scrollback/internal/when"
	"scrollback/internal/conversation"
)

// A browser drops the line feed that follows <pre>, so every <pre> here has one to spare.

func (p *page) step(c *conversation.Conversation, step *conversation.Step) error {
	if isMessage(step) && isBlank(step) {
		return nil
	}
	if c == p.document {
		p.steps++
	}
	switch {
	case step.Mark != 0:
		p.mark(step)
	case isMessage(step):
		p.message(c, step, p.newPlace(step.Part, step.Line))
	default:
		return p.fold(c, step, p.newPlace(step.Part, step.Line))
	}
	return nil
}

// mark writes a break in the conversation, such as a compaction.
func (p *page) mark(step *conversation.Step) {
	if step.Text == "" {
		// It shares its line with a message, to which a link to that line should lead.
		id := p.lineID(step.Part, step.Line) + "-break"
		p.put(`<p class="break" id="%s">%s`, id, narrate.Break(step))
		if step.RewoundTo != 0 {
			p.put(` <a href="#%s">go there</a>`, p.lineID(step.Part, step.RewoundTo))
		}
		p.put("</p>\n")
		return
	}
	p.put(`<details class="break"><summary>%s`, narrate.Break(step))
	p.beginBody(p.newPlace(step.Part, step.Line))
	p.words(step)
	p.put("</div></details>\n")
}

// message writes a prompt or a reply.
func (p *page) message(c *conversation.Conversation, step *conversation.Step, at place) {
	p.put(`<section class="%s" id="%s">`, string(step.Kind), at.id)
	p.put(`<div class="about"><b>%s</b> <a href="#%s">line %s</a>`, narrate.Speaker(step), at.id, fmt.Sprint(at.line))
	if !step.Time.IsZero() {
		p.put(" %s", when.Minute(step.Time))
	}
	p.put("</div>")
	if occasion := narrate.Occasion(step.Event); occasion != "" {
		p.put(`<p class="occasion" dir="auto">%s</p>`, occasion)
	}
	if step.Kind == transcript.Reply {
		p.prose(step.Text)
	} else if step.Text != "" {
		p.put(`<div class="typed" dir="auto">%s</div>`, step.Text)
	}
	p.images(step.Images)
	p.put("</section>\n")
	if c == p.document && step.Kind == transcript.Prompt && !step.Aside {
		p.notePrompt(at.id, cmp.Or(step.Text, "(a picture)"))
	}
}

// prose writes a model's Markdown, or the plain text if that cannot be rendered.
func (p *page) prose(text string) {
	if rendered, ok := renderProse(text); ok {
		p.put(rendered) // with no texts, put takes any %s as it stands
	} else {
		p.put(`<div class="typed" dir="auto">%s</div>`, text)
	}
}

// fold writes a step that is one line until it is clicked: a tool call, thinking, or a note of the client's.
func (p *page) fold(c *conversation.Conversation, step *conversation.Step, at place) error {
	switch {
	case step.Failed():
		p.put(`<details class="call failed"`)
	case step.Call != nil:
		p.put(`<details class="call"`)
	default:
		p.put(`<details class="aside"`)
	}
	plan := c.PlanOf(step)
	if plan != "" {
		p.put(" open") // the person was asked to read it
	}
	p.put("><summary><b>%s</b> ", narrate.Label(step))
	if step.Call != nil && len(step.Call.Touches) == 1 && step.Call.Subject == step.Call.Touches[0].Path {
		p.put(`<span class="path"><bdi>%s</bdi></span> <small>`, gistOf(c, step, 300))
	} else {
		p.put("<span>%s</span> <small>", gistOf(c, step, 160))
	}
	agent := c.AgentOf(step)
	if agent == nil || step.Failed() {
		p.put("%s ", narrate.Outcome(step))
	}
	if agent != nil {
		p.noteLaunch(agent, at)
		p.link(p.agentAddress(agent), agentAnchor(agent))
	}
	p.put("</small>")
	p.beginBody(at)
	if step.Call != nil {
		p.call(step, plan)
	} else if step.Kind != transcript.ToolOutput {
		p.words(step)
		p.images(step.Images)
	}
	err := p.output(c, step)
	p.put("</div></details>\n")
	return err
}

// beginBody ends a fold's summary with a link to the step, and opens the part that unfolds.
func (p *page) beginBody(at place) {
	p.put(`<a class="line" href="#%s" title="Link to this step">%s</a></summary>`, at.id, fmt.Sprint(at.line))
	p.put(`<div class="body" id="%s">`, at.id)
}

// words writes the text of a folded step that is no tool call.
func (p *page) words(step *conversation.Step) {
	if isProse(step) {
		p.put(`<div class="prose">`)
		p.prose(step.Text)
		p.put("</div>")
	} else if step.Text != "" {
		p.put(`<pre class="words">`+"\n%s</pre>", step.Text)
	}
}

// call writes what a tool was asked to do.
func (p *page) call(step *conversation.Step, plan string) {
	call := step.Call
	if showsOnlyText(call) && step.Text != "" {
		p.put("<pre>\n%s</pre>", step.Text)
	}
	p.inputs(call)
	for _, edit := range call.Edits {
		p.diff(edit)
	}
	if plan != "" {
		p.put(`<div class="prose">`)
		p.prose(plan)
		p.put("</div>")
	}
	if call.AllTasks {
		p.put(`<ul class="tasks">`)
		for _, task := range call.Tasks {
			p.put("<li><code>%s</code> %s</li>", taskMark(task), task.Text)
		}
		p.put("</ul>")
	}
}

// inputs writes the arguments of a call by name.
func (p *page) inputs(call *transcript.Call) {
	inputs := otherInputs(call)
	if len(inputs) == 0 {
		return
	}
	p.put(`<dl class="inputs">`)
	for _, input := range inputs {
		switch {
		case input.Value == call.AgentTask:
			p.put(`<dt class="long">%s</dt><dd class="long prose">`, input.Name)
			p.prose(input.Value)
			p.put("</dd>")
		case isLong(input.Value):
			p.put(`<dt class="long">%s</dt><dd class="long"><pre>`+"\n%s</pre></dd>", input.Name, input.Value)
		default:
			p.put("<dt>%s</dt><dd><code>%s</code></dd>", input.Name, input.Value)
		}
	}
	p.put("</dl>")
}

func (p *page) diff(edit transcript.Edit) {
	p.put(`<pre class="diff"><b>%s</b>`+"\n", edit.Path)
	for line := range strings.Lines(narrate.Diff(edit)) {
		switch line[0] {
		case '+':
			p.put("<ins>%s</ins>", line)
		case '-':
			p.put("<del>%s</del>", line)
		default:
			p.put("%s", line)
		}
	}
	p.put("</pre>")
}

// output writes a call's result, if it has one. The result's own line can be linked to, since grep gives that.
func (p *page) output(c *conversation.Conversation, step *conversation.Step) error {
	if step.Output == nil {
		return nil
	}
	if step.Output.Result.Agent != "" {
		p.put(`<pre class="output words"`) // a subagent's answer is no code
	} else {
		p.put(`<pre class="output"`)
	}
	if step.OutputLine != 0 && step.OutputLine != step.Line {
		p.put(` id="%s"`, p.newPlace(step.Part, step.OutputLine).id)
	}
	p.put(">\n")
	err := c.WholeOutput(step, func(text string) { p.put("%s", text) })
	p.put("</pre>")
	p.images(step.Output.Images)
	return err
}

// images embeds the kinds of picture that cannot hold a script or a reference, and names the others.
func (p *page) images(images []transcript.Image) {
	safeTypes := []string{"image/png", "image/jpeg", "image/gif", "image/webp"}
	for _, image := range images {
		if image.Base64 == "" || !slices.Contains(safeTypes, image.MediaType) {
			p.put("<p><small>%s</small></p>", narrate.Image(image))
			continue
		}
		p.put(`<details class="picture"><summary title="Enlarge, or close">`)
		p.put(`<img alt="image" src="data:%s;base64,%s"></summary></details>`, image.MediaType, image.Base64)
	}
}
