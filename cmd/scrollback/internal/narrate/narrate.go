// Package narrate puts a conversation into words. The text, the pages, the picker and the MCP
// server all use it, so that they call each thing by the same name. It knows no layout, and none
// of what it returns is safe to print as it is.
package narrate

import (
	"cmp"
	"fmt"

	"scrollback/archive"
	"scrollback/archive/transcript"
	"scrollback/cmd/scrollback/internal/wording"
	"scrollback/internal/conversation"
)

// Caveats returns a sentence for each thing that the readings of c so far could not show.
func Caveats(c *conversation.Conversation) []string {
	var caveats []string
	for _, part := range c.Parts {
		if c.At == nil && part.Version.Lacks > 0 {
			const format = "this version lacks %s that another has; `scrollback restore --repair %s` joins them"
			session := cmp.Or(c.Session, &archive.Session{})
			caveats = append(caveats, fmt.Sprintf(format, wording.Count(part.Version.Lacks, "message"), session.ShortID))
		}
	}
	if c.Damage&transcript.Oversized != 0 {
		const format = "a line of over %d MiB is left out; `scrollback show --raw` prints it"
		caveats = append(caveats, fmt.Sprintf(format, transcript.MaxLine>>20))
	}
	if c.Damage&(transcript.Broken|transcript.Torn) != 0 {
		caveats = append(caveats, "a damaged or unfinished line is left out; `scrollback show --raw` prints it")
	}
	return caveats
}

// Conclusion returns a conversation's final answer or, if there was none, what came nearest.
func Conclusion(d *conversation.Digest) string {
	switch {
	case d.Finished():
		return d.Answer.Text
	case d.Stop != nil && d.Stop.Subkind == transcript.APIError:
		return "(no final answer; it ended in an error) " + d.Stop.Text
	case d.LastCall != nil:
		return "(no final answer; its last call was " + d.LastCall.Call.Tool + ") " + d.LastCall.Text
	case d.Answer.Line != 0:
		return "(no final answer; earlier it said) " + d.Answer.Text
	}
	return "(no answer)"
}
