package claude

import (
	"fmt"
	"slices"
	"strings"

	"github.com/valyala/fastjson"

	"scrollback/archive/clients/internal/decode"
	"scrollback/archive/transcript"
	"scrollback/internal/evidence"
)

// editFacts returns what an Edit or MultiEdit shows: the text before it, which the client records
// unless the file is large or the call is a subagent's, and how to get from there to the text after.
func (c fileCall) editFacts() []evidence.Fact {
	edit := recordedEdit{replacements: c.replacements(), hunks: hunksIn(c.details)}
	if len(edit.replacements) == 0 {
		return nil
	}
	var facts []evidence.Fact
	switch {
	case c.details.GetBool("staleRecovered") || strings.Contains(c.output, "modified on disk since you last read it"):
		facts = append(facts, evidence.Fact{Kind: evidence.Stale})
	case c.details.GetBool("contentNotInModelContext"): // it may have had nothing to compare the file with
		facts = append(facts, evidence.Fact{Kind: evidence.Glimpsed})
	}
	original := transcript.FirstString(c.details, "originalFile", "originalFileContents")
	if original != "" {
		facts = append(facts, originalFact(original))
	}
	// An edit that replaces nothing creates the file. An empty original alone is no proof of that,
	// since the client also empties it to save room.
	if original == "" && edit.replacements[0].old == "" {
		if text, fits := edit.apply(""); fits {
			return append(facts, evidence.Fact{Kind: evidence.Edited, Text: text})
		}
	}
	return append(facts, evidence.Fact{
		Kind: evidence.Replayed, Apply: edit.apply,
		Lost: evidence.LineEnds | evidence.Encoding, KeepsForm: true, Checked: true,
	})
}

// replacements returns those that the call made, or none if they are not recorded. The details come
// first: they have the text as the client found it, and as the person amended it.
func (c fileCall) replacements() []replacement {
	if c.details.Exists("oldString") && c.details.Exists("newString") {
		all, _ := decode.Input(c.Call, "replace_all")
		return []replacement{{
			old: str(c.details, "oldString"), new: str(c.details, "newString"),
			all: c.details.GetBool("replaceAll") || all == "true",
		}}
	}
	if c.details.GetBool("userModified") {
		return nil
	}
	var replacements []replacement
	for i, edit := range c.Edits {
		prefix := ""
		if c.Tool == "MultiEdit" {
			prefix = fmt.Sprintf("edits.%d.", i+1)
		}
		if _, given := decode.Input(c.Call, prefix+"old_string"); !given {
			return nil
		}
		all, _ := decode.Input(c.Call, prefix+"replace_all")
		replacements = append(replacements, replacement{old: edit.Old, new: edit.New, all: all == "true"})
	}
	return replacements
}

// A recordedEdit is what a call replaced, and the client's diff of the outcome if it kept one.
type recordedEdit struct {
	replacements []replacement
	hunks        []hunk
}

// apply returns the plain text of a file after the edit. It reports false if the client would not
// have made the edit to that text, or if its diff says that the text or the outcome was another.
func (e recordedEdit) apply(before string) (after string, fits bool) {
	before = evidence.Plain(before)
	after = before
	for _, r := range e.replacements {
		if after, fits = r.apply(after); !fits {
			return "", false
		}
	}
	if len(e.hunks) == 0 {
		return after, true
	}
	oldLines, newLines := strings.Split(before, "\n"), strings.Split(after, "\n")
	for _, h := range e.hunks {
		if !hasLines(oldLines, h.oldStart, h.old) || !hasLines(newLines, h.newStart, h.new) {
			return "", false
		}
	}
	return after, true
}

// A replacement is one step of an edit.
type replacement struct {
	old, new string
	all      bool
}

// apply makes the replacement as the client does, and reports whether the client would have.
func (r replacement) apply(text string) (string, bool) {
	if r.old == "" {
		return r.new, strings.TrimSpace(text) == ""
	}
	after, fits := evidence.Replace(text, r.old, r.new, r.all)
	// A carriage return in the new text would end up as part of the file's line ends, or not, depending on them.
	if !fits || strings.Contains(r.new, "\r") {
		return "", false
	}
	if r.new == "" && !strings.HasSuffix(r.old, "\n") && strings.Contains(text, r.old+"\n") {
		return strings.ReplaceAll(text, r.old+"\n", ""), true // to delete the end of a line deletes its line end too
	}
	return after, true
}

// A hunk is a part of a diff: some lines before a change and after it, and the numbers of the first of each.
type hunk struct {
	oldStart, newStart int
	old, new           []string
}

// hunksIn returns the diff in the details of a change.
func hunksIn(details *fastjson.Value) []hunk {
	var hunks []hunk
	for _, v := range details.GetArray("structuredPatch") {
		h := hunk{oldStart: v.GetInt("oldStart"), newStart: v.GetInt("newStart")}
		for _, each := range v.GetArray("lines") {
			line := str(each)
			if strings.HasPrefix(line, " ") || strings.HasPrefix(line, "-") {
				h.old = append(h.old, line[1:])
			}
			if strings.HasPrefix(line, " ") || strings.HasPrefix(line, "+") {
				h.new = append(h.new, line[1:])
			}
		}
		hunks = append(hunks, h)
	}
	return hunks
}

// hasLines reports whether lines has those of a hunk, from the line numbered start on.
func hasLines(lines []string, start int, ofHunk []string) bool {
	if len(ofHunk) == 0 {
		return true
	}
	if start < 1 || start > len(lines)-len(ofHunk)+1 {
		return false
	}
	// The client's diff is for display, and has two spaces for a tab that indents.
	asShown := func(line string) string {
		return strings.ReplaceAll(strings.TrimPrefix(line, evidence.ByteOrderMark), "\t", "  ")
	}
	return slices.EqualFunc(lines[start-1:start-1+len(ofHunk)], ofHunk, func(a, b string) bool {
		return asShown(a) == asShown(b)
	})
}
