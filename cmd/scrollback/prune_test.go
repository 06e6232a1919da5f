package main

import (
	"fmt"
	"os"
	"strings"
	"testing"
)

const (
	prunedProject = ".claude/projects/-src/"
	prunedChat    = ".gemini/tmp/pond/chats/session-2020-01-01T10-00-9e000001.jsonl"
)

// datedRecord returns a line of a Claude Code transcript from that year.
func datedRecord(year int, session, text, more string) string {
	return fmt.Sprintf(`{"type":"user","uuid":%q,"sessionId":%q,"cwd":"/src","timestamp":"%d-01-01T00:00:00Z",`+
		`"message":{"content":%[1]q}%[4]s}`+"\n", text, session, year, more)
}

// newPruneStory returns two machines that hold old sessions with every kind of file. The client on desk has deleted
// them all, and laptop is a clone.
func newPruneStory(t *testing.T) (host *gitHost, desk, laptop *peer) {
	host = newGitHost(t)
	desk = host.newPeer("desk")
	desk.write(prunedProject+"resumed.jsonl", datedRecord(2020, "resumed", "rewritten prompt", `,"slug":"otter"`))
	desk.write(".claude/plans/otter.md", "first draft\n")
	desk.run(0, "snapshot")
	desk.write(prunedProject+"resumed.jsonl", datedRecord(2020, "resumed", "old prompt", `,"slug":"otter"`))
	desk.write(".claude/plans/otter.md", "final plan\n")
	desk.write(prunedProject+"resumed/subagents/agent-a1.jsonl", datedRecord(2020, "resumed", "subagent findings", ""))
	desk.write(prunedProject+"agent-b2.jsonl", datedRecord(2020, "resumed", "older subagent", `,"isSidechain":true`))
	desk.write(prunedProject+"resumed/tool-results/r.txt", "spilled output\n")
	desk.write(".claude/history.jsonl", `{"display":"x","timestamp":1577836800000,"sessionId":"resumed",`+
		`"pastedContents":{"1":{"contentHash":"0a"}}}`+"\n")
	desk.write(".claude/paste-cache/0a.txt", "pasted text\n")
	desk.write(prunedProject+"stale.jsonl", datedRecord(2020, "stale", "stale prompt", ""))
	desk.write(prunedChat, `{"sessionId":"9e000001"}`+"\n"+geminiTurn(2020))
	desk.write(".gemini/tmp/pond/tool-outputs/session-9e000001/r.txt", "gemini output\n")
	desk.run(0, "remote", "add", "--no-encryption", host.url)
	desk.backUp()
	desk.deleteClientFiles()
	desk.backUp()
	return host, desk, host.clone("laptop", "--no-encryption")
}

func geminiTurn(year int) string {
	return fmt.Sprintf(`{"id":"m%d","timestamp":"%[1]d-01-01T10:00:00Z","type":"user","content":"turn"}`+"\n", year)
}

func (p *peer) deleteClientFiles() {
	p.must(os.RemoveAll(p.path(".claude")))
	p.must(os.RemoveAll(p.path(".gemini")))
	p.run(0, "snapshot")
}

// continueSessions puts back only the transcripts of two sessions, each with a new turn.
func (p *peer) continueSessions() {
	old := datedRecord(2020, "resumed", "old prompt", `,"slug":"otter"`)
	p.write(prunedProject+"resumed.jsonl", old+datedRecord(2024, "resumed", "resumed today", ""))
	p.write(prunedChat, `{"sessionId":"9e000001"}`+"\n"+geminiTurn(2020)+geminiTurn(2024))
}

// wantContinuedWhole checks that the continued sessions have every file and version, and that the other is gone.
func (p *peer) wantContinuedWhole() {
	p.Helper()
	texts := []string{
		"rewritten prompt", "old prompt", "resumed today", "first draft", "final plan", "subagent findings",
		"older subagent", "spilled output", "pasted text", "gemini output",
	}
	p.wantIn(p.run(0, "grep", "--raw", strings.Join(texts, "|")), texts...)
	p.run(1, "grep", "--raw", "stale prompt")
	p.run(0, "verify")
	p.run(0, "restore", "resumed", "--to", "restored")
	plan, err := os.ReadFile(p.path("restored/plans/otter.md"))
	p.must(err)
	if string(plan) != "final plan\n" {
		p.Fatalf("the plan that is restored is %q", plan)
	}
}

func TestPruneTakesNoPartOfAContinuedSession(t *testing.T) {
	// In each order, the laptop prunes before it has seen that the desk continued.
	for _, order := range []string{
		"desk push,laptop push",
		"laptop push,desk push",
		"laptop push,desk pull,desk push",
		"desk push,laptop pull,laptop push",
	} {
		t.Run(order, func(t *testing.T) {
			host, desk, laptop := newPruneStory(t)
			desk.continueSessions()
			desk.run(0, "snapshot")
			desk.deleteClientFiles()
			laptop.wantIn(laptop.run(0, "prune", "--yes", "--older-than", "2022-01-01"), "pruned 3 sessions")
			machines := map[string]*peer{"desk": desk, "laptop": laptop}
			for step := range strings.SplitSeq(order, ",") {
				name, verb, _ := strings.Cut(step, " ")
				machines[name].run(0, verb)
			}
			host.clone("new", "--no-encryption").wantContinuedWhole()
			for _, p := range []*peer{desk, laptop} {
				p.run(0, "pull")
				p.wantContinuedWhole()
			}
		})
	}
}

func TestPruneSparesTurnsThatNoSnapshotHasSeen(t *testing.T) {
	_, desk, laptop := newPruneStory(t)
	desk.run(0, "restore", "resumed", "9e000001")
	desk.backUp()
	laptop.run(0, "pull")
	laptop.run(0, "prune", "--yes", "--older-than", "2022-01-01")
	laptop.run(0, "push")
	desk.continueSessions()
	desk.run(0, "pull")
	desk.backUp()
	desk.wantContinuedWhole()

	// Once the session is old everywhere, a prune takes it for good.
	desk.deleteClientFiles()
	desk.backUp()
	laptop.run(0, "pull")
	laptop.wantContinuedWhole()
	laptop.run(0, "prune", "--yes", "--older-than", "2025-01-01")
	laptop.run(0, "push")
	desk.run(0, "pull")
	desk.run(1, "grep", "--raw", "prompt|findings|plan|output|pasted")
}

func TestPruneBringsBackNothingThatWasForgotten(t *testing.T) {
	host, desk, laptop := newPruneStory(t)
	laptop.run(0, "prune", "--yes", "--older-than", "2022-01-01")
	desk.continueSessions()
	desk.backUp()
	desk.run(0, "forget", "--yes", "agent-a1")
	laptop.run(0, "push") // it has not heard of the forget, and so puts the subagent back
	desk.run(0, "push")
	laptop.run(0, "push")
	for _, p := range []*peer{desk, laptop, host.clone("new", "--no-encryption")} {
		p.run(1, "grep", "--raw", "subagent findings")
		p.run(0, "grep", "spilled output")
	}
}
