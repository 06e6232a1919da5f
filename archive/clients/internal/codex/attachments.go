package codex

import (
	"path"
	"regexp"
	"strings"
	"sync"

	"scrollback/archive/transcript"
)

// attachments holds long pastes and goals, as attachments/ID/pasted-text.txt and the like. The id is not a session's:
// only the prompt, which has the file's absolute path in place of the text, says whose it is.
const attachments = "attachments"

// isTextAttachment reports whether name is an attachment of text, rather than an image or the client's list of them.
func isTextAttachment(name string) bool {
	extension := path.Ext(name)
	return strings.Count(name, "/") == 2 && (extension == ".txt" || extension == ".md")
}

// NamesAttachments implements source.AttachmentLayout.
func (Client) NamesAttachments(role transcript.Role) bool {
	return role.IsTranscript() || role == transcript.Prompts
}

// attachmentPattern matches the end of an attachment's path on any system. The file's name may have spaces.
var attachmentPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`[/\\]attachments[/\\]([\w-]+)[/\\]([^/\\\n]+?\.(?:txt|md))\b`)
})

// addAttachments notes the attachments whose paths stand in text.
func addAttachments(text string, r *transcript.Record) {
	if !strings.Contains(text, attachments) {
		return
	}
	for _, match := range attachmentPattern().FindAllStringSubmatch(text, -1) {
		r.Attachments = append(r.Attachments, attachments+"/"+match[1]+"/"+match[2])
	}
}
