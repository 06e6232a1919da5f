package codex

import (
	"cmp"
	"strings"

	"github.com/valyala/fastjson"

	"scrollback/archive/clients/internal/decode"
	"scrollback/archive/transcript"
)

// The client stores its own context under the user's role. Newer releases label each part of a
// message. For older ones, the lists below name the wrappers that are known to be the client's.
// Any other text is the person's, whatever tag it starts with.
var (
	clientTags = []string{
		"environment_context", "user_instructions", "skill", "turn_aborted", "subagent_notification",
		"user_action", "user_shell_command", "recommended_plugins", "codex_internal_context", "goal_context",
		"hook_prompt", "model_switch", "personality_spec", "collaboration_mode", "developer_instructions",
		"apps_instructions", "skills_instructions", "plugins_instructions", "environments_instructions",
		"multi_agent_mode", "multi_agent_role", "agent_message_board_notification", "realtime_conversation",
		"startup_context", "context_window", "context_window_reminder", "current_time_reminder",
		"image_resize_notice", "rollout_budget", "user_verification_notice",
	}
	clientPrefixes = []string{
		"# AGENTS.md instructions", "<permissions instructions>", "Warning: apply_patch was requested",
		"Warning: The maximum number of unified exec", "Warning: Your account was flagged",
	}
	// summaryPrefixes start the summary of a compaction, in releases that store it as a message.
	summaryPrefixes = []string{
		"Another language model started to solve this problem", "You were originally given instructions from a user",
	}
	// requestHeadings end the preamble in which an editor or the desktop app lists files and selections.
	requestHeadings = []string{"\n## My request for Codex:", "\n## My request:"}
)

// approvalText is what the client sends when the person approves a plan.
const approvalText = "Implement the plan."

// addUserContent adds a message that is stored under the user's role: as prompts what the person
// typed, and as notes what the client wrote.
func addUserContent(item *fastjson.Value, r *transcript.Record) {
	labels := item.GetArray("internal_chat_message_metadata_passthrough", "content_item_kinds")
	for i, part := range item.GetArray("content") {
		text := str(part, "text")
		addAttachments(text, r)
		byClient := isClientText(text)
		if i < len(labels) && str(labels[i]) != "unknown" {
			byClient = !strings.HasPrefix(str(labels[i]), "user.")
		}
		switch {
		case part.Exists("image_url"):
			r.Events = append(r.Events, transcript.Event{Kind: transcript.Prompt, Images: images(part)})
		case strings.HasPrefix(text, "<image name=") || text == "<image>" || text == "</image>":
		case strings.HasPrefix(text, "<user_shell_command>") && strings.Contains(text, "</command>"):
			r.Events = append(r.Events, decode.Command("! "+decode.Between(text, "<command>", "</command>")))
			r.Add(transcript.Other, decode.Between(text, "<result>", "</result>"))
		case byClient:
			addClientText(r, text)
		default:
			addPrompt(r, text)
		}
	}
}

// isClientText reports whether text is one that the client is known to write. Its elements fill a
// part, so one with words after it is being quoted.
func isClientText(text string) bool {
	text = strings.TrimSpace(text)
	if tag, _ := decode.LeadingElement(text, clientTags); tag != "" {
		return strings.HasSuffix(text, ">")
	}
	return decode.HasAnyPrefix(text, clientPrefixes...) || decode.HasAnyPrefix(text, summaryPrefixes...)
}

// addClientText adds what the client wrote under the user's role.
func addClientText(r *transcript.Record, text string) {
	switch start := strings.TrimSpace(text); {
	case strings.HasPrefix(start, "<environment_context>"):
		r.Dir = cmp.Or(decode.Between(text, "<cwd>", "</cwd>"), decode.Between(text, "Current working directory: ", "\n"))
	case strings.HasPrefix(start, "<turn_aborted>"):
		notice := decode.Between(text, "<turn_aborted>", "</turn_aborted>")
		r.Events = append(r.Events, decode.Note(transcript.Interruption, notice))
	case decode.HasAnyPrefix(start, summaryPrefixes...):
		r.Events = append(r.Events, decode.Note(transcript.Summary, text))
	default:
		r.Add(transcript.Other, text)
	}
}

// addPrompt adds the person's words, and as a note any preamble that the client put before them.
func addPrompt(r *transcript.Record, text string) {
	if text == approvalText {
		r.Events = append(r.Events, decode.Prompt(transcript.Approval, text))
		return
	}
	for _, heading := range requestHeadings {
		at := strings.LastIndex(text, heading)
		if at >= 0 && strings.HasPrefix(strings.TrimSpace(text), "# ") {
			r.Add(transcript.Other, strings.TrimSpace(text[:at]))
			text = strings.TrimSpace(text[at+len(heading):])
			break
		}
	}
	r.Add(transcript.Prompt, text)
}
