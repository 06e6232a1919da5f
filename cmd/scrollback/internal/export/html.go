package export

import (
	"bufio"
	_ "embed" // for the style sheet
	"fmt"
	"html"
	"slices"
	"strings"

	"scrollback/archive/transcript"
	"scrollback/cmd/scrollback/internal/narrate"
	"scrollback/cmd/scrollback/internal/when"
	"scrollback/cmd/scrollback/internal/wording"
	"scrollback/internal/conversation"
)

//go:embed page.css
var styleSheet string

// The policy is a second line of defence: nothing in a page asks for a script or the network.
const pageHead = `<!DOCTYPE html>
` + signature + `
<html><head><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src 'unsafe-inline'; base-uri 'none'; form-action 'none'">
<meta http-equiv="x-dns-prefetch-control" content="off">
<meta name="referrer" content="no-referrer">
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="data:,">
`

// A page is the layout for HTML.
type page struct {
	w *bufio.Writer
	links
	scope string // makes a subagent's line anchors differ from the session's
}

// put writes markup, in which each %s stands for text that put escapes.
func (p *page) put(markup string, texts ...string) {
	for _, text := range texts {
		var before string
		before, markup, _ = strings.Cut(markup, "%s")
		_, _ = p.w.WriteString(before) // the writer keeps the error
		_, _ = p.w.WriteString(html.EscapeString(text))
	}
	_, _ = p.w.WriteString(markup)
}

// link writes text as a link, if there is an address.
func (p *page) link(address, text string) {
	if address == "" {
		p.put("%s", text)
	} else {
		p.put(`<a href="%s">%s</a>`, address, text)
	}
}

func (p *page) begin(title string, indexed bool) {
	p.put(pageHead+"<title>%s</title>\n<style>\n"+styleSheet+"</style></head><body>\n", title)
	if indexed {
		p.put(`<nav><a href="index.html">All sessions</a></nav>` + "\n")
	}
}

func (p *page) end() { p.put("</body></html>\n") }

func (p *page) header(c *conversation.Conversation, h narrate.Header, nested bool) {
	if nested {
		p.scope = anchor(c) + "-"
		// The anchor lies inside the fold, so that following a link to it unfolds it.
		p.put(`<details class="agent"><summary><b>%s</b> %s</summary><header id="%s">`, anchor(c), h.Title, anchor(c))
	} else {
		p.put(`<header><h1 dir="auto">%s</h1>`, h.Title)
	}
	p.put("<dl>")
	for _, fact := range h.Facts {
		if nested && slices.Contains([]string{"client", "project", "branch", "parent"}, fact.Name) {
			continue
		}
		p.put("<dt>%s</dt><dd>", fact.Name)
		if fact.Name == "subagents" {
			p.link("#subagents", fact.Value)
		} else {
			p.link(p.sessions[fact.Link], fact.Value)
		}
		p.put("</dd>")
	}
	p.put("</dl></header>\n")
}

func (p *page) agents(summaries []agentSummary) {
	p.put(`<h2 id="subagents">Subagents</h2><ul class="agents">`)
	for _, s := range summaries {
		p.put(`<li><a href="#%s">%s</a><br><small>%s</small></li>`+"\n", s.anchor, s.task, s.conclusion)
	}
	p.put("</ul>\n")
}

func (p *page) endAgent() { p.put("</details>\n") }

func (p *page) caveat(text string) { p.put(`<p class="break">%s</p>`+"\n", text) }

func (p *page) step(c *conversation.Conversation, step *conversation.Step) error {
	switch {
	case step.Mark != 0 && step.Text == "":
		p.caveat(narrate.Break(step))
	case step.Mark != 0:
		p.put(`<details class="break"><summary>%s</summary><pre>`+"\n%s</pre></details>\n", narrate.Break(step), step.Text)
	case step.Kind == transcript.Prompt || step.Kind == transcript.Reply:
		return p.message(step)
	default:
		return p.fold(c, step)
	}
	return nil
}

func (p *page) message(step *conversation.Step) (err error) {
	id := fmt.Sprintf("%sL%d", p.scope, step.Line)
	if step.Part > 0 {
		id += fmt.Sprint("-", step.Part+1)
	}
	p.put(`<section class="%s" id="%s"><div class="about"><b>%s</b> <a href="#%s">line %s</a> %s</div>`,
		string(step.Kind), id, narrate.Speaker(step), id, fmt.Sprint(step.Line), strings.TrimPrefix(when.Minute(step.Time), "-"))
	if step.Kind == transcript.Reply && len(step.Text) <= longestProse {
		err = prose().Convert([]byte(step.Text), p.w)
	} else if step.Text != "" {
		p.put(`<div class="typed" dir="auto">%s</div>`, step.Text)
	}
	p.images(step.Images)
	p.put("</section>\n")
	return err
}

func (p *page) fold(c *conversation.Conversation, step *conversation.Step) error {
	class := "aside"
	if step.Failed() {
		class = "call failed"
	} else if step.Call != nil {
		class = "call"
	}
	p.put(`<details class="%s"><summary><b>%s</b> <span>%s</span> <small>`, class, narrate.Label(step), wording.Opening(narrate.Gist(step, c.Session.Project), 160))
	if agent := c.AgentOf(step); agent != nil {
		p.link(p.agent(agent), anchor(agent))
	} else {
		p.put("%s", narrate.Outcome(step))
	}
	p.put("</small></summary>")
	// A browser drops the line feed that follows <pre>, so each has one to spare.
	if step.Call != nil && len(step.Call.Edits) > 0 {
		for _, edit := range step.Call.Edits {
			p.diff(edit)
		}
	} else if step.Kind != transcript.ToolOutput && step.Text != "" {
		p.put("<pre>\n%s</pre>", step.Text)
	}
	var err error
	if step.Output != nil {
		p.put(`<pre class="output">` + "\n")
		err = c.WholeOutput(step, func(text string) { p.put("%s", text) })
		p.put("</pre>")
		p.images(step.Output.Images)
	}
	p.put("</details>\n")
	return err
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

// images embeds only the kinds that cannot hold a script or a reference.
func (p *page) images(images []transcript.Image) {
	for _, image := range images {
		if image.Base64 != "" && slices.Contains([]string{"image/png", "image/jpeg", "image/gif", "image/webp"}, image.MediaType) {
			p.put(`<img alt="image" src="data:%s;base64,%s">`, image.MediaType, image.Base64)
		} else {
			p.put("<p><small>%s</small></p>", narrate.Image(image))
		}
	}
}

func (p *page) index(rows []indexRow) {
	p.put("<h1>%s</h1>\n"+`<ul class="index">`, wording.Count(len(rows), "session"))
	for _, row := range rows {
		details := slices.DeleteFunc([]string{row.time, row.id, row.client, row.project, row.agents}, func(detail string) bool { return detail == "" || detail == "-" })
		p.put(`<li><a href="%s" dir="auto">%s</a><br><small>%s</small></li>`+"\n", row.file, row.title, strings.Join(details, " · "))
	}
	p.put("</ul>\n")
}
