package mcpserver

import (
	"cmp"
	"fmt"
	"strings"

	"scrollback/archive"
	"scrollback/archive/search"
	"scrollback/cmd/scrollback/internal/plain"
	"scrollback/cmd/scrollback/internal/query"
	"scrollback/cmd/scrollback/internal/term"
	"scrollback/cmd/scrollback/internal/when"
	"scrollback/cmd/scrollback/internal/wording"
	"scrollback/internal/conversation"
	"scrollback/internal/mask"
)

// filterInput holds the arguments that select sessions.
type filterInput struct {
	Project string `json:"project,omitempty" jsonschema:"Only sessions in this project, or below it: a directory, or just its name."`
	Since   string `json:"since,omitempty" jsonschema:"A date such as 2026-03-31, or an age such as 3d or 2w."`
	Until   string `json:"until,omitempty" jsonschema:"A date or an age."`
}

// filter returns the Filter that a tool's arguments ask for.
func (r *request) filter(in filterInput) (archive.Filter, error) {
	filter, err := query.Window(in.Since, in.Until)
	if err != nil || in.Project == "" {
		return filter, err
	}
	paths, err := r.Spellings(in.Project)
	if err != nil {
		return filter, err
	}
	filter.Projects, err = query.Projects(r.reader.Archive, in.Project, paths)
	return filter, err
}

// describe returns one line about a session.
func (r *request) describe(s *archive.Session) string {
	project := r.Filter(cmp.Or(r.mapping.Apply(s.Project), s.Folder, "-"))
	fields := []string{s.ShortID, when.Minute(s.Ended), s.Client, project, r.Filter(wording.Title(s))}
	return term.Line(strings.Join(fields, "  "))
}

type listInput struct {
	Session string `json:"session,omitempty" jsonschema:"List this session's subagents instead."`
	Empty   bool   `json:"empty,omitempty" jsonschema:"Also list empty, warm-up and reviewer sessions."`
	filterInput
	pageInput
}

func (r *request) list(in listInput) (string, error) {
	if in.Session != "" {
		return r.listAgents(in)
	}
	filter, err := r.filter(in.filterInput)
	if err != nil {
		return "", err
	}
	page := r.page(in.pageInput)
	var total, folded int
	for _, s := range r.reader.Archive.Sessions() {
		if !s.Listed() || !r.reader.Archive.Selects(filter, s) {
			continue
		}
		if s.Empty && !in.Empty {
			folded++
			continue
		}
		total++
		if !page.full {
			page.row("%s  (%s, %s)", r.describe(s), wording.Size(s.Bytes), wording.Count(s.AgentCount(), "subagent"))
		}
	}
	notes := []string{wording.Count(total, "session") + " in all"}
	if folded > 0 {
		notes = append(notes, wording.Folded(folded)+" not shown; empty=true lists them too")
	}
	return page.finish(nil, "No sessions match.", notes...)
}

func (r *request) listAgents(in listInput) (string, error) {
	session, err := r.reader.Find(in.Session)
	if err != nil {
		return "", err
	}
	page := r.page(in.pageInput)
	printer := plain.Printer{To: page, Columns: 200}
	agents, err := session.Agents()
	for i := 0; i < len(agents) && err == nil; i++ {
		err = printer.Agent(agents[i])
	}
	return page.finish(err, "It has no subagents.", wording.Count(len(agents), "subagent")+" in all")
}

type searchInput struct {
	Pattern       string   `json:"pattern" jsonschema:"An RE2 regular expression, matched line by line."`
	Fixed         bool     `json:"fixed,omitempty" jsonschema:"Take the pattern as plain text."`
	CaseSensitive bool     `json:"case_sensitive,omitempty"`
	Kinds         []string `json:"kinds,omitempty" jsonschema:"Only these kinds of text: prompt, reply, thinking, tool-input, tool-output, other."`
	Session       string   `json:"session,omitempty" jsonschema:"Only this session with its subagents, or this subagent."`
	PerFile       uint16   `json:"per_file,omitempty" jsonschema:"The most hits to give from one transcript. The default is 3."`
	filterInput
	pageInput
}

func (r *request) search(in searchInput) (_ string, err error) {
	q := search.Query{
		Patterns: []string{in.Pattern}, Fixed: in.Fixed, IgnoreCase: !in.CaseSensitive,
		MaxPerFile: int(cmp.Or(in.PerFile, 3)),
	}
	if q.Kinds, err = query.Kinds(in.Kinds); err != nil {
		return "", fmt.Errorf("kinds: %w", err)
	}
	if q.Filter, err = r.filter(in.filterInput); err != nil {
		return "", err
	}
	if in.Session != "" {
		if q.Target, err = r.reader.Archive.Resolve(in.Session); err != nil {
			return "", err
		}
	}
	return r.grep(q, r.page(in.pageInput))
}

// grep fills a page with the hits of a query, and ends it with any notes.
func (r *request) grep(q search.Query, page *page, notes ...string) (string, error) {
	perFile := q.MaxPerFile
	q.MaxPerFile++ // one more shows that there are more
	q.Mask = r.Filter
	var last search.Hit
	inFile := 0
	gaps, err := search.Grep(r.ctx, r.reader.Archive, q, func(hit *search.Hit) bool {
		if hit.Session != last.Session && hit.Session != nil {
			page.row("# %s", r.describe(hit.Session))
		}
		if hit.File != last.File {
			inFile = 0
		}
		inFile++
		last = *hit
		id := term.Line(conversation.Handle(hit.Session, hit.File))
		if inFile > perFile {
			return page.row("%s: [more hits here; raise per_file]", id)
		}
		if hit.Version != hit.File.Best() {
			id += " at=" + hit.Version.Commit.Short()
		}
		return page.row("%s:%d:%s: %s", id, hit.Line, hit.Kind, r.excerpt(hit))
	})
	return page.finish(err, "No match.", append(gapNotes(gaps), notes...)...)
}

// excerpt cuts the masked line, since half a secret has no shape.
func (r *request) excerpt(hit *search.Hit) string {
	if hit.Masked == "" && hit.Text != "" { // it lies within a private key
		return mask.Masked
	}
	line, match := hit.Masked, append(hit.Spans(1), [2]int{})[0]
	if line != hit.Text {
		text := hit.Text[match[0]:match[1]]
		if at := strings.Index(line, text); at >= 0 {
			match = [2]int{at, at + len(text)}
		} else {
			match = [2]int{}
		}
	}
	lead, text, tail := wording.Around(line, match, 80, 160)
	return lead + text + tail
}

// gapNotes returns the note, if any, that a search could not read everything.
func gapNotes(gaps []search.Gap) []string {
	if len(gaps) == 0 {
		return nil
	}
	return []string{fmt.Sprintf("%s could not be searched (%v)", wording.Count(len(gaps), "part"), gaps[0].Err)}
}

type blameInput struct {
	Path   string `json:"path" jsonschema:"A file or directory, which need not exist any more. A relative path with no hit here matches the end of a path in any project."`
	Writes bool   `json:"writes,omitempty" jsonschema:"Only the calls that changed a file."`
	filterInput
	pageInput
}

func (r *request) blame(in blameInput) (_ string, err error) {
	sought, err := r.path(in.Path)
	if err != nil {
		return "", err
	}
	q := sought.Query()
	q.OnlyChanges = in.Writes
	if q.Filter, err = r.filter(in.filterInput); err != nil {
		return "", err
	}
	blame, err := search.FindTouches(r.ctx, r.reader.Archive, q)
	page := r.page(in.pageInput)
	for _, t := range blame.Touches {
		id := term.Line(conversation.Handle(t.Session, t.File))
		path := term.Line(r.Filter(sought.Local(t.Path)))
		if !page.row("%s  %s:%d  %s  %s", when.Minute(t.Time), id, t.Line, wording.Action(t), path) {
			break
		}
	}
	total := wording.Count(len(blame.Touches), "tool call") + " in all; what shell commands did is not known"
	return page.finish(err, "No tool call names it.", append(gapNotes(blame.Gaps), total)...)
}
