package claude

import (
	"github.com/valyala/fastjson"

	"scrollback/archive/transcript"
)

// pasteCache holds long pastes, each in a file named for a hash of its text. The prompt log names them by that hash.
const pasteCache = "paste-cache"

// NamesAttachments implements source.AttachmentLayout. A transcript has the pasted text itself.
func (Client) NamesAttachments(role transcript.Role) bool { return role == transcript.Prompts }

// addPaste takes in an entry of a prompt's pastedContents, which has a short text or else the hash of a long one.
func addPaste(paste *fastjson.Value, r *transcript.Record) {
	r.Add(transcript.Prompt, str(paste, "content"))
	if hash := str(paste, "contentHash"); hash != "" {
		r.Attachments = append(r.Attachments, pasteCache+"/"+hash+".txt")
	}
}
