package export

import (
	"bufio"
	_ "embed" // for the style sheet
	"fmt"
	"html"
	"slices"
	"strings"

	"scrollback/cmd/scrollback/internal/narrate"
	"scrollback/cmd/scrollback/internal/wording"
	"scrollback/internal/conversation"
)

//go:embed page.css
var styleSheet string

// pageHead starts every page. Its policy is a second line of defence: nothing
// in a page asks for a script or the network.
const pageHead = `<!DOCTYPE html>
` + signature + `
<html><head><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src 'unsafe-inline'; ` +
	`base-uri 'none'; form-action 'none'">
<meta http-equiv="x-dns-prefetch-control" content="off">
<meta name="referrer" content="no-referrer">
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="data:,">
`

// A page is the layout for HTML. This file has its frame, and html_steps.go its conversation.
type page struct {
	w *bufio.Writer
	links

	// These count only the document's own conversation, not its subagents.
	steps    int
	prompts  []promptLink
	unlisted int // prompts past the most that are listed
}

// A promptLink is a row of a page's list of prompts.
type promptLink struct{ id, text string }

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

// link writes text, as a link if there is an address.
func (p *page) link(address, text string) {
	if address == "" {
		p.put("%s", text)
	} else {
		p.put(`<a href="%s">%s</a>`, address, text)
	}
}

func (p *page) begin(title string, indexed bool) {
	p.put(pageHead+"<title>%s</title>\n<style>\n", title)
	p.put(styleSheet + "</style></head><body>\n<header>")
	if indexed {
		p.put(`<nav><a href="index.html">All sessions</a></nav>` + "\n")
	}
}

func (p *page) header(h narrate.Header) {
	p.put(`<h1 dir="auto">%s</h1><dl>`, h.Title)
	p.facts(h.Facts)
	p.put("</dl></header>\n<main>\n")
}

func (p *page) facts(facts []narrate.Fact) {
	for _, fact := range facts {
		p.put("<dt>%s</dt><dd>", fact.Name)
		if fact.Name == "subagents" {
			p.link("#subagents", fact.Value)
		} else {
			p.link(p.sessions[fact.Link], fact.Value)
		}
		p.put("</dd>")
	}
}

func (p *page) end() {
	p.put("</main>\n")
	p.listPrompts()
	p.put("</body></html>\n")
}

// notePrompt adds a prompt of the document's own conversation to its list.
func (p *page) notePrompt(id, text string) {
	const most = 5000
	if len(p.prompts) == most {
		p.unlisted++
		return
	}
	p.prompts = append(p.prompts, promptLink{id: id, text: strings.Clone(wording.Opening(text, 80))})
}

// listPrompts writes the list of prompts, if the page is long. It comes last
// so that a transcript is read only once, and the style sheet moves it up.
func (p *page) listPrompts() {
	const manyPrompts, manySteps = 5, 30
	if len(p.prompts) < 2 || len(p.prompts) < manyPrompts && p.steps < manySteps {
		return
	}
	total := wording.Count(len(p.prompts)+p.unlisted, "prompt")
	p.put(`<nav class="contents"><details open><summary><b>%s</b></summary><ol>`+"\n", total)
	for _, prompt := range p.prompts {
		p.put(`<li><a href="#%s" dir="auto">%s</a></li>`+"\n", prompt.id, prompt.text)
	}
	p.put("</ol>")
	if p.unlisted > 0 {
		p.put("<small>and %s more</small>", fmt.Sprint(p.unlisted))
	}
	p.put("</details></nav>\n")
}

func (p *page) caveat(text string) { p.put(`<p class="break">%s</p>`+"\n", text) }

func (p *page) listAgents(summaries []agentSummary) {
	p.put(`<h2 id="subagents">Subagents</h2><ul class="agents">`)
	for _, s := range summaries {
		p.put(`<li><a href="#%s">%s</a><br><small>%s</small></li>`+"\n", s.anchor, s.task, s.conclusion)
	}
	p.put("</ul>\n")
}

func (p *page) beginAgent(agent *conversation.Conversation, h narrate.Header) {
	p.enterAgent(agent)
	anchor := agentAnchor(agent)
	p.put(`<details class="agent"><summary><b>%s</b> <span>%s</span></summary>`, anchor, h.Title)
	p.put(`<header id="%s"><dl>`, anchor)
	p.facts(slices.DeleteFunc(h.Facts, func(fact narrate.Fact) bool {
		return slices.Contains([]string{"client", "project", "branch", "parent"}, fact.Name) // the page has said these
	}))
	if call, known := p.launches[anchor]; known {
		p.put(`<dt>started by</dt><dd><a href="#%s">the call on line %s</a></dd>`, call.id, fmt.Sprint(call.line))
	}
	p.put("</dl></header>\n")
}

func (p *page) endAgent() { p.put("</details>\n") }

func (p *page) index(groups []projectGroup) {
	const manyProjects = 4
	total := 0
	for _, group := range groups {
		total += len(group.rows) + len(group.empty)
	}
	p.put("<h1>%s</h1></header>\n", wording.Count(total, "session"))
	if len(groups) >= manyProjects {
		projects := wording.Count(len(groups), "project")
		p.put(`<nav class="contents"><details open><summary><b>%s</b></summary><ol>`+"\n", projects)
		for i, group := range groups {
			p.put(`<li><a href="#project-%s" title="%s">%s</a></li>`+"\n", fmt.Sprint(i+1), group.project, group.name)
		}
		p.put("</ol></details></nav>\n")
	}
	p.put("<main>\n")
	for i, group := range groups {
		sessions := wording.Count(len(group.rows)+len(group.empty), "session")
		p.put(`<h2 id="project-%s">%s `, fmt.Sprint(i+1), group.name)
		p.put("<small>%s · %s</small></h2>\n", group.project, sessions)
		p.indexRows(group.rows)
		if len(group.empty) > 0 {
			p.put(`<details class="aside"><summary>%s</summary>`, wording.Folded(len(group.empty)))
			p.indexRows(group.empty)
			p.put("</details>\n")
		}
	}
}

func (p *page) indexRows(rows []indexRow) {
	p.put(`<ul class="index">`)
	for _, row := range rows {
		details := []string{row.time, row.id, row.client, row.agents}
		details = slices.DeleteFunc(details, func(detail string) bool { return detail == "" })
		p.put(`<li><a href="%s" dir="auto">%s</a><br>`, row.file, row.title)
		p.put("<small>%s</small></li>\n", strings.Join(details, " · "))
	}
	p.put("</ul>\n")
}
