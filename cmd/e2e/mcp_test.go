//go:build e2e

package e2e

import (
	"os"
	"testing"

	"scrollback/cmd/internal/rig"
)

// The client finds, through every tool, what only the archive still has of its own earlier session.
func TestClientCallsMCP(t *testing.T) {
	h := rig.NewHome(t)
	const id = "5e550001-0000-4000-8000-000000000001"
	h.Script("study the pond",
		rig.Call("Write", `{"file_path":"`+h.Work+`/pond.md","content":"seven frogs"}`),
		rig.Call("Agent", `{"subagent_type":"general-purpose","description":"Newt census","prompt":"count the newts","run_in_background":false}`))
	h.Run("claude", "-p", "study the pond", "--session-id", id, "--allowedTools", "Write,Agent")
	h.Run("scrollback", "snapshot")
	check(t, os.RemoveAll(h.Path(".claude/projects")))

	h.Run("claude", "mcp", "add", "--scope", "user", "scrollback", "--", "scrollback", "mcp")
	h.Script("what did we learn",
		rig.Call("mcp__scrollback__list", `{"session":"5e55"}`),
		rig.Call("mcp__scrollback__search", `{"pattern":"SEVEN FROGS"}`),
		rig.Call("mcp__scrollback__blame", `{"path":"pond.md"}`),
		rig.Call("mcp__scrollback__outline", `{"id":"5e55","max_chars":1000}`),
		rig.Call("mcp__scrollback__read", `{"id":"5e55","final":true}`),
		rig.Call("mcp__scrollback__brief", `{"id":"5e55"}`))
	h.Run("claude", "-p", "what did we learn", "--allowedTools", "mcp__scrollback")
	wantAll(t, "what the client sent its model", h.Sent("what did we learn"),
		"Newt census", "answer  "+rig.Reply("count the newts"),
		":tool-input: seven frogs",
		"write  "+h.Work+"/pond.md",
		"Repeat the call with offset=",
		`── task\nstudy the pond`,
		"not a restored session")
}
