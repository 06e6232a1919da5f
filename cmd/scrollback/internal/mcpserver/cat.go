package mcpserver

import (
	"errors"
	"fmt"
	"strings"
	"time"
	"unicode/utf8"

	"scrollback/cmd/scrollback/internal/copies"
	"scrollback/cmd/scrollback/internal/query"
	"scrollback/cmd/scrollback/internal/term"
	"scrollback/cmd/scrollback/internal/when"
)

type catInput struct {
	Path    string `json:"path" jsonschema:"A file, which need not exist any more. A relative path with no hit here matches the end of a path in any project."`
	Before  string `json:"before,omitempty" jsonschema:"Only copies from before this time or age, such as 2026-03-31 14:05 or 20min."`
	List    bool   `json:"list,omitempty" jsonschema:"List every distinct copy instead, newest first."`
	Copy    string `json:"copy,omitempty" jsonschema:"Give this copy, from the list."`
	Project string `json:"project,omitempty" jsonschema:"Only sessions in this project, or below it: a directory, or just its name."`
	pageInput
}

// path returns the Path that a tool's argument names.
func (r *request) path(typed string) (query.Path, error) {
	spellings, err := r.Spellings(typed)
	if err != nil {
		return query.Path{}, err
	}
	return query.NewPath(r.reader.Archive, typed, spellings)
}

func (r *request) cat(in catInput) (_ string, err error) {
	var before time.Time
	if in.Copy != "" && (in.List || in.Before != "") {
		return "", errors.New("give copy without list or before")
	} else if in.Before != "" {
		if before, _, err = when.Parse(in.Before, time.Now()); err != nil {
			return "", fmt.Errorf("before: %w", err)
		}
	}
	q := copies.Query{NewestOnly: !in.List && in.Copy == "" && before.IsZero()}
	if q.Path, err = r.path(in.Path); err != nil {
		return "", err
	}
	if q.Filter, err = r.filter(filterInput{Project: in.Project}); err != nil {
		return "", err
	}
	history, err := copies.Find(r.ctx, r.reader.Archive, q)
	if err != nil {
		return "", err
	}
	newest := history.Newest(before)
	switch {
	case newest == nil:
		reasons := append([]string{history.WhyNone(in.Path, before)}, gapNotes(history.Gaps)...)
		return "", errors.New(strings.Join(reasons, "; ") + "; blame lists the calls that touched it")
	case in.List:
		return r.listCopies(in, history, before)
	case in.Copy == "":
		return r.giveCopy(in, history, newest, history.Caveats(newest, before))
	}
	named := history.Named(strings.ToLower(in.Copy))
	if named == nil {
		return "", fmt.Errorf("%s has no copy %q; list=true lists them", in.Path, in.Copy)
	}
	return r.giveCopy(in, history, named, history.CaveatsOfCopy(named))
}

// describeCopy returns one line about a copy.
func (r *request) describeCopy(c *copies.Copy) string {
	line := fmt.Sprintf("%s  %s  %s:%d  %s  %d bytes  %s  %s",
		c.ID(), when.Minute(c.Time), c.Handle(), c.Line, c.Source, len(c.Content), c.Path, c.Doubt)
	return term.Line(r.Filter(strings.TrimSpace(line)))
}

func (r *request) listCopies(in catInput, history *copies.History, before time.Time) (string, error) {
	page := r.page(in.pageInput)
	for _, c := range history.List(before) {
		page.row("%s", r.describeCopy(c))
	}
	notes := gapNotes(history.Gaps)
	if lost := history.Lost(history.Newest(before), before); lost != "" {
		notes = append(notes, lost)
	}
	return page.finish(nil, "It has no copies.", notes...)
}

// giveCopy returns a page of a copy. What must be known about it comes first, where it cannot be cut.
func (r *request) giveCopy(in catInput, history *copies.History, c *copies.Copy, caveats []string) (string, error) {
	exactly := "`scrollback cat --copy " + c.ID() + "` with the path prints its bytes"
	if !utf8.ValidString(c.Content) {
		return "", errors.New("this copy is not UTF-8 text; " + exactly)
	}
	text := r.Filter(c.Content) // all of it, since half a secret has no shape
	if text != c.Content {
		caveats = append(caveats, "secrets are masked here, or control characters such as CR changed; "+exactly)
	}
	if text != "" && !strings.HasSuffix(text, "\n") {
		caveats = append(caveats, "the file has no final newline")
	}
	page := r.page(in.pageInput)
	page.row("[Copy %s]", r.describeCopy(c))
	for _, caveat := range caveats {
		page.row("[Note: %s.]", term.Line(r.Filter(caveat)))
	}
	var err error
	for line := range strings.Lines(text) {
		if _, err = page.Write([]byte(line)); err != nil {
			break
		}
	}
	return page.finish(err, "It is empty.", gapNotes(history.Gaps)...)
}
