package export

import (
	"bufio"
	"fmt"
	"html"
	"strings"

	"scrollback/archive/transcript"
	"scrollback/cmd/scrollback/internal/narrate"
	"scrollback/cmd/scrollback/internal/term"
	"scrollback/cmd/scrollback/internal/when"
	"scrollback/cmd/scrollback/internal/wording"
	"scrollback/internal/conversation"
)

// markdown is the layout for Markdown.
type markdown struct {
	w *bufio.Writer
	links
}

// block writes markup and a blank line. The writer keeps any error.
func (m *markdown) block(format string, args ...any) { _, _ = fmt.Fprintf(m.w, format+"\n\n", args...) }

// literal returns text on one line, with all that Markdown would interpret escaped.
func literal(text string) string {
	var out strings.Builder
	for _, r := range term.Line(text) {
		if strings.ContainsRune("\\`*_[]<>&|~#$", r) {
			out.WriteByte('\\')
		}
		out.WriteRune(r)
	}
	return out.String()
}

// linked returns literal text, as a link if there is an address.
func linked(address, text string) string {
	if address == "" {
		return literal(text)
	}
	return "[" + literal(text) + "](" + address + ")"
}

// fenced writes text between fences that it cannot close.
func (m *markdown) fenced(language, text string) {
	longest, run := 2, 0 // runs of backticks
	for _, c := range []byte(text) {
		run++
		if c != '`' {
			run = 0
		}
		longest = max(longest, run)
	}
	if fence := strings.Repeat("`", longest+1); text != "" {
		m.block("%s%s\n%s\n%[1]s", fence, language, strings.TrimSuffix(text, "\n"))
	}
}

func (m *markdown) begin(title string, indexed bool) {
	m.block("%s\n# %s", signature, literal(title))
	if indexed {
		m.block("[All sessions](index.md)")
	}
}

func (m *markdown) end()      {}
func (m *markdown) endAgent() {}

func (m *markdown) caveat(text string) { m.block("---\n\n*%s*", literal(text)) }

func (m *markdown) header(h narrate.Header) {
	var rows []string
	for _, fact := range h.Facts {
		rows = append(rows, "- "+fact.Name+": "+linked(m.sessions[fact.Link], fact.Value))
	}
	m.block("%s", strings.Join(rows, "\n"))
}

func (m *markdown) listAgents(summaries []agentSummary) {
	var rows []string
	for _, s := range summaries {
		rows = append(rows, "- "+linked("#"+s.anchor, s.task)+": "+literal(s.conclusion))
	}
	m.block("## Subagents\n\n%s", strings.Join(rows, "\n"))
}

func (m *markdown) beginAgent(agent *conversation.Conversation, h narrate.Header) {
	m.enterAgent(agent)
	m.anchor(agentAnchor(agent))
	m.block("## Subagent: %s", literal(h.Title))
	m.header(h)
	if call, known := m.launches[agentAnchor(agent)]; known {
		m.block("Started by [the call on line %d](#%s)", call.line, call.id)
	}
}

// anchor writes a place that can be linked to. The id must be harmless.
func (m *markdown) anchor(id string) { m.block(`<a id="%s"></a>`, id) }

func (m *markdown) step(c *conversation.Conversation, step *conversation.Step) error {
	switch {
	case step.Mark != 0:
		m.caveat(narrate.Break(step))
		m.words(step.Text, isProse(step))
	case !isMessage(step):
		return m.fold(c, step)
	case !isBlank(step):
		heading := fmt.Sprintf("%s, line %d", narrate.Speaker(step), step.Line)
		if !step.Time.IsZero() {
			heading += ", " + when.Minute(step.Time)
		}
		m.block("### %s", heading)
		if occasion := narrate.Occasion(step.Event); occasion != "" {
			m.block("*%s*", literal(occasion))
		}
		m.words(step.Text, step.Kind == transcript.Reply)
		m.images(step.Images)
	}
	return nil
}

// words writes a model's Markdown as a quotation, which ends any fence or list
// that it leaves open. Other text, and Markdown that is not inert, is fenced.
func (m *markdown) words(text string, isMarkdown bool) {
	if isMarkdown && text != "" {
		quoted := "> " + strings.ReplaceAll(strings.Trim(text, "\n"), "\n", "\n> ")
		if isInert(quoted) {
			m.block("%s", quoted)
			return
		}
	}
	m.fenced("text", text)
}

// fold writes a tool call, thinking or a note of the client's as a details element.
func (m *markdown) fold(c *conversation.Conversation, step *conversation.Step) error {
	agent := c.AgentOf(step)
	if agent != nil {
		at := m.newPlace(step.Part, step.Line)
		m.noteLaunch(agent, at)
		m.anchor(at.id)
	}
	summary := narrate.Label(step) + ": " + gistOf(c, step, 100)
	if outcome := narrate.Outcome(step); outcome != "" {
		summary += " (" + outcome + ")"
	}
	m.block("<details><summary>%s</summary>", html.EscapeString(term.Line(summary)))
	if step.Call != nil && !showsOnlyText(step.Call) {
		m.call(step.Call)
	} else if step.Kind != transcript.ToolOutput {
		m.words(step.Text, isProse(step))
	}
	m.words(c.PlanOf(step), true)
	if step.Output == nil {
		m.images(step.Images)
	}
	err := c.WholeOutput(step, func(text string) { m.fenced("text", text) })
	if step.Output != nil {
		m.images(step.Output.Images)
	}
	m.block("</details>")
	if agent != nil {
		m.block("Subagent %s", linked(m.agentAddress(agent), agent.Handle()))
	}
	return err
}

// call writes what a tool was asked to do.
func (m *markdown) call(call *transcript.Call) {
	for _, input := range otherInputs(call) {
		m.block("%s:", literal(input.Name))
		m.fenced("text", input.Value)
	}
	for _, edit := range call.Edits {
		m.fenced("diff", "+++ "+edit.Path+"\n"+narrate.Diff(edit))
	}
	if call.AllTasks {
		var list strings.Builder
		for _, task := range call.Tasks {
			list.WriteString(taskMark(task) + " " + task.Text + "\n")
		}
		m.fenced("text", list.String())
	}
}

func (m *markdown) images(images []transcript.Image) {
	for _, image := range images {
		m.block("%s", literal(narrate.Image(image)))
	}
}

func (m *markdown) index(groups []projectGroup) {
	for _, group := range groups {
		m.block("## %s", literal(group.project))
		m.indexRows(group.rows)
		if len(group.empty) > 0 {
			m.block("<details><summary>%s</summary>", wording.Folded(len(group.empty)))
			m.indexRows(group.empty)
			m.block("</details>")
		}
	}
}

func (m *markdown) indexRows(rows []indexRow) {
	if len(rows) == 0 {
		return
	}
	lines := []string{"| Last active | ID | Client | Title | |", "| --- | --- | --- | --- | --- |"}
	for _, row := range rows {
		cells := []string{row.time, literal(row.id), literal(row.client), linked(row.file, row.title), row.agents}
		lines = append(lines, "| "+strings.Join(cells, " | ")+" |")
	}
	m.block("%s", strings.Join(lines, "\n"))
}
