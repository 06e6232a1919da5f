package claude

import (
	"strings"

	"github.com/valyala/fastjson"

	"scrollback/archive/clients/internal/decode"
	"scrollback/archive/transcript"
	"scrollback/internal/anypath"
	"scrollback/internal/evidence"
)

// What the client records of a file is decoded text, in which every line ends in LF. Only a backup,
// and what it writes whole, has the file's own bytes.

// verbatimWriteRelease is the first release whose Write tool does not convert line ends to those of
// the file that it replaces.
const verbatimWriteRelease = "2.1.77"

// A fileCall is a call of one of the tools for files, with its outcome.
type fileCall struct {
	*transcript.Call
	output  string
	details *fastjson.Value // nil in a subagent's transcript, where recent releases keep none
	release string
}

// FactsOfCall implements evidence.Witness.
func (Client) FactsOfCall(call *transcript.Call, output *transcript.Event, r *transcript.Record) []evidence.Fact {
	if output.Result.Failed {
		if strings.Contains(output.Text, "modified since read") || strings.Contains(output.Text, "unexpectedly modified") {
			return []evidence.Fact{{Kind: evidence.Stale}}
		}
		return nil
	}
	var facts []evidence.Fact
	r.UseJSON(func(v *fastjson.Value) {
		c := fileCall{Call: call, output: output.Text, release: str(v, "version")}
		if details := v.Get("toolUseResult"); details.GetObject() != nil && resultCount(r) == 1 {
			c.details = details
		}
		facts = c.facts()
	})
	return facts
}

// facts returns what a call that succeeded shows. None of them refers to c.details, whose memory is used again.
func (c fileCall) facts() []evidence.Fact {
	switch {
	case c.Tool == "Read":
		return c.readFacts()
	case c.hidesOutcome():
		return nil
	case c.Tool == "Write":
		return c.writeFacts()
	case c.Tool == "Edit" || c.Tool == "MultiEdit":
		return c.editFacts()
	}
	return nil
}

// resultCount returns how many calls a record answers. Its details can describe only one.
func resultCount(r *transcript.Record) int {
	count := 0
	for _, event := range r.Events {
		if event.Result != nil {
			count++
		}
	}
	return count
}

// hidesOutcome reports whether the file may have got something other than what the record says: the
// change was held for review, or the person or the client amended it and no details say how.
func (c fileCall) hidesOutcome() bool {
	if c.details != nil {
		return c.details.GetBool("staged")
	}
	isMemory := strings.Contains(c.Subject, "/projects/") && strings.Contains(c.Subject, "/memory/")
	return isMemory || strings.Contains(c.output, "The user modified your proposed")
}

// writeFacts returns what a Write replaced, if that is recorded, and what it wrote.
func (c fileCall) writeFacts() []evidence.Fact {
	var facts []evidence.Fact
	if original := str(c.details, "originalFile"); original != "" {
		facts = append(facts, originalFact(original))
	}
	// The details have the text as it was written, unless they were emptied to save room.
	text, known := decode.Input(c.Call, "content")
	if written := str(c.details, "content"); written != "" {
		text, known = written, true
	} else if c.details.GetBool("userModified") {
		known = false
	}
	if !known {
		return append(facts, evidence.Fact{Kind: evidence.Changed})
	}
	written := evidence.Fact{Kind: evidence.Written, Text: text}
	replaces := str(c.details, "type") == "update" || c.details == nil && strings.Contains(c.output, "has been updated")
	switch {
	case replaces && isBefore(c.release, verbatimWriteRelease):
		written.Lost = evidence.LineEnds
		written.KeepsForm = true
	case replaces && (c.details == nil || strings.HasPrefix(text, evidence.ByteOrderMark)):
		written.Lost = evidence.Encoding
		written.KeepsForm = true
	}
	return append(facts, written)
}

// originalFact returns the fact of a file's text before a change. Such text keeps its byte order
// mark, but that does not tell UTF-8 from UTF-16.
func originalFact(text string) evidence.Fact {
	fact := evidence.Fact{Kind: evidence.Original, Text: text, Lost: evidence.LineEnds}
	if strings.HasPrefix(text, evidence.ByteOrderMark) {
		fact.Lost |= evidence.Encoding
	}
	return evidence.Decoded(fact, evidence.Glimpsed)
}

// FactsOfRecord implements evidence.Witness.
func (Client) FactsOfRecord(r *transcript.Record) []evidence.Fact {
	if r.Type != "attachment" && !strings.HasPrefix(r.Type, "file-history-") {
		return nil
	}
	v, err := transcript.ParseJSON(r.Raw)
	if err != nil {
		return nil
	}
	if r.Type == "attachment" {
		return attachmentFacts(v.Get("attachment"))
	}
	var facts []evidence.Fact
	add := func(file string, backup *fastjson.Value) {
		name := str(backup, "backupFileName")
		if name == "" { // the file did not exist
			return
		}
		if !anypath.IsAbs(file) { // it starts where the session did, which need not be the working directory
			file = ""
		}
		facts = append(facts, evidence.Fact{
			Kind: evidence.BackedUp, Path: file, Backup: name, Time: transcript.Time(backup, "backupTime"),
		})
	}
	add(str(v, "trackingPath"), v.Get("backup"))
	v.GetObject("snapshot", "trackedFileBackups").Visit(func(file []byte, backup *fastjson.Value) {
		add(string(file), backup)
	})
	return facts
}

// attachmentFacts returns what the client told the model about a file, between calls.
func attachmentFacts(attachment *fastjson.Value) []evidence.Fact {
	var fact evidence.Fact
	switch str(attachment, "type") {
	case "file": // one that was named with @, or read again after a compaction
		fact = detailedRead(attachment.Get("content"))
		if attachment.GetBool("truncated") {
			fact = evidence.Fact{Kind: evidence.Glimpsed}
		}
		fact.Path = str(attachment, "filename")
	case "edited_text_file":
		fact = evidence.Fact{Kind: evidence.Stale, Path: str(attachment, "filename")}
	case "read_truncation_notice":
		fact.Kind = evidence.Truncated
		fact.Path = decode.Between(str(attachment, "banner"), "PARTIAL view — ", ": showing ")
		return []evidence.Fact{fact} // with no path, it holds for every file
	case "hook_additional_context":
		notice := transcript.Strings(attachment.Get("content"))
		fact = evidence.Fact{Kind: evidence.Stale, Path: decode.Between(notice, "PostToolUse hook modified ", " after your edit")}
	}
	if fact.Path == "" {
		return nil
	}
	return []evidence.Fact{fact}
}
