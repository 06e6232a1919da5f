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
	longest, run := 2, 0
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

func (m *markdown) header(c *conversation.Conversation, h narrate.Header, nested bool) {
	if nested {
		m.block("<a id=\"%s\"></a>\n\n## Subagent: %s", anchor(c), literal(h.Title))
	}
	var rows []string
	for _, fact := range h.Facts {
		rows = append(rows, "- "+fact.Name+": "+linked(m.sessions[fact.Link], fact.Value))
	}
	m.block("%s", strings.Join(rows, "\n"))
}

func (m *markdown) agents(summaries []agentSummary) {
	var rows []string
	for _, s := range summaries {
		rows = append(rows, "- "+linked("#"+s.anchor, s.task)+": "+literal(s.conclusion))
	}
	m.block("## Subagents\n\n%s", strings.Join(rows, "\n"))
}

func (m *markdown) step(c *conversation.Conversation, step *conversation.Step) error {
	switch {
	case step.Mark != 0:
		m.caveat(narrate.Break(step))
		m.fenced("text", step.Text)
	case step.Kind == transcript.Prompt || step.Kind == transcript.Reply:
		m.block("### %s", strings.TrimSuffix(fmt.Sprintf("%s, line %d, %s", narrate.Speaker(step), step.Line, when.Minute(step.Time)), ", -"))
		// A quotation ends any fence or list that the reply leaves open.
		if quoted := "> " + strings.ReplaceAll(strings.Trim(step.Text, "\n"), "\n", "\n> "); step.Kind == transcript.Reply && isInert(quoted) {
			m.block("%s", quoted)
		} else {
			m.fenced("text", step.Text)
		}
		m.images(step.Images)
	default:
		return m.fold(c, step)
	}
	return nil
}

func (m *markdown) fold(c *conversation.Conversation, step *conversation.Step) error {
	summary := narrate.Label(step) + ": " + wording.Opening(narrate.Gist(step, c.Session.Project), 100)
	if outcome := narrate.Outcome(step); outcome != "" {
		summary += " (" + outcome + ")"
	}
	m.block("<details><summary>%s</summary>", html.EscapeString(term.Line(summary)))
	if step.Call != nil && len(step.Call.Edits) > 0 {
		for _, edit := range step.Call.Edits {
			m.fenced("diff", "+++ "+edit.Path+"\n"+narrate.Diff(edit))
		}
	} else if step.Kind != transcript.ToolOutput {
		m.fenced("text", step.Text)
	}
	err := c.WholeOutput(step, func(text string) { m.fenced("text", text) })
	if step.Output != nil {
		m.images(step.Output.Images)
	}
	m.block("</details>")
	if agent := c.AgentOf(step); agent != nil {
		m.block("Subagent %s", linked(m.agent(agent), agent.Handle()))
	}
	return err
}

func (m *markdown) images(images []transcript.Image) {
	for _, image := range images {
		m.block("%s", literal(narrate.Image(image)))
	}
}

func (m *markdown) index(rows []indexRow) {
	table := "| Last active | ID | Client | Project | Title | |\n| --- | --- | --- | --- | --- | --- |"
	lines := []string{table}
	for _, row := range rows {
		cells := []string{row.time, literal(row.id), literal(row.client), literal(row.project), linked(row.file, row.title), row.agents}
		lines = append(lines, "| "+strings.Join(cells, " | ")+" |")
	}
	m.block("%s", strings.Join(lines, "\n"))
}
