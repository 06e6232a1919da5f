package clients_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"scrollback/archive/clients"
	"scrollback/archive/transcript"
)

func quoted(text string) string {
	encoded, _ := json.Marshal(text) // a string always encodes
	return string(encoded)
}

// A wordsCase is one line of a transcript, and its events as told writes them.
type wordsCase struct{ line, want string }

// told describes a line's events, each as "kind/detail: text".
func told(client, line string) string {
	records, _ := read(clients.Named(client), transcript.Location{Role: transcript.Main}, []byte(line))
	var events []string
	for _, r := range records {
		if r.Chore != "" {
			events = append(events, "chore: "+string(r.Chore))
		}
		for _, e := range r.Events {
			name, text := string(e.Kind), e.Text
			switch {
			case e.Subkind != "":
				name += "/" + string(e.Subkind)
			case e.Command:
				name += "/command"
			case e.Result != nil && e.Result.Refused:
				name += "/refused"
			case e.Result != nil && e.Result.Failed:
				name += "/failed"
			case e.Call != nil:
				text = fmt.Sprint(e.Call.Touches)
			}
			if e.Question != "" {
				text = e.Question + " = " + text
			}
			events = append(events, name+": "+text)
		}
	}
	return strings.Join(events, " | ")
}

func claudeCases() []wordsCase {
	user := func(text, more string) string {
		return `{"type":"user","uuid":"u","message":{"content":` + quoted(text) + `}` + more + `}`
	}
	result := func(text, flags, more string) string {
		return `{"type":"user","uuid":"u","message":{"content":[{"type":"tool_result","tool_use_id":"c","content":` +
			quoted(text) + flags + `}]}` + more + `}`
	}
	const (
		human   = `,"origin":{"kind":"human"}`
		isError = `,"is_error":true`
		refusal = "The user doesn't want to proceed with this tool use. To tell you how to proceed, the user said:"
	)
	return []wordsCase{
		{user("<site_notes>clay</site_notes> plan it", ""), "prompt: <site_notes>clay</site_notes> plan it"},
		{user("<task-notification> tags leak, why?", ""), "prompt: <task-notification> tags leak, why?"},
		{user("<tick>x</tick> is what?", human), "prompt: <tick>x</tick> is what?"},
		{user("<tick>x</tick>", ""), "other: <tick>x</tick>"},
		{user("plain words", `,"origin":{"kind":"peer"}`), "other: plain words"},
		{user("plain words", `,"isMeta":true`), "other: plain words"},
		{user("<ide_selection>a</ide_selection>\nfix it", human), "other: <ide_selection>a</ide_selection> | prompt: fix it"},
		{user("fix it\n<system-reminder>a</system-reminder>", ""), "prompt: fix it | other: <system-reminder>a</system-reminder>"},
		{user("what is <system-reminder>a</system-reminder>", ""), "prompt: what is <system-reminder>a</system-reminder>"},
		{user("see\n<pasted_content id=\"1\">\nlog\n</pasted_content id=\"1\">\nwhy?", ""), "prompt: see | prompt/pasted: log | prompt: why?"},
		{user("<pasted_content id=\"1\">\nlog\n</pasted_content id=\"1\">", ""), "prompt: log"},
		{user(" <command-message>x</command-message><command-name>/go</command-name><command-args>far</command-args>", human), "prompt/command: /go far"},
		{user("<bash-input>ls</bash-input><bash-stdout>a.txt</bash-stdout>", ""), "prompt/command: ! ls | other: a.txt"},
		{user("<bash-stdout>a</bash-stdout><bash-stderr>b</bash-stderr>", ""), "other: a | other: b"},
		{user("[Request interrupted by user]stop", ""), "other/interruption: [Request interrupted by user] | prompt: stop"},
		{user("So far, so good.", `,"isCompactSummary":true`), "other/summary: So far, so good."},
		{user("Warmup", `,"isSidechain":true`), "chore: warm-up | prompt: Warmup"},
		{user("Warmup", ""), "prompt: Warmup"},
		{user("Sum up", `,"agentId":"acompact-1"`), "chore: compaction | prompt: Sum up"},
		{`{"type":"system","uuid":"s","subtype":"local_command","content":"<command-name>/cost</command-name>"}`, "prompt/command: /cost"},
		{`{"type":"queue-operation","operation":"enqueue","content":[{"type":"text","text":"and then"}]}`, "prompt/queued: and then"},
		{`{"type":"queue-operation","operation":"enqueue","content":"<task-notification>x</task-notification>"}`, ""},
		{`{"type":"attachment","uuid":"a","attachment":{"type":"queued_command","prompt":"and then"}}`, "prompt: and then"},
		{`{"type":"attachment","uuid":"a","attachment":{"type":"hook_success","content":"ok","stdout":"ok\n"}}`, "other: ok"},
		{`{"type":"assistant","isApiErrorMessage":true,"message":{"content":"Overloaded"}}`, "other/error: Overloaded"},
		{`{"type":"assistant","message":{"model":"<synthetic>","content":"No response requested."}}`, "other: No response requested."},
		{result(refusal+"\nuse pears\n\nNote: The user's next message may contain more.", isError, ""), "tool-output/refused: " + refusal + " | prompt/refusal: use pears"},
		{result("No.\nuse pears", isError, `,"toolDenialKind":"user-rejected","userFeedback":"use pears"`), "tool-output/refused: No. | prompt/refusal: use pears"},
		{result(refusal+"\nuse pears", "", ""), "tool-output: " + refusal + "\nuse pears"}, // a file that quotes one
		{result("Exit code 1", isError, ""), "tool-output/failed: Exit code 1"},
		{result(`The user answered: "A?"="a".`, "", `,"toolUseResult":{"answers":{"A?":"a"},"annotations":{"A?":{"notes":"soon"}}}`), "tool-output: The user answered | prompt/answer: A? = a\nsoon"},
		{result(`The user answered: "A?"="say "hi"", "B?"="b". Go on.`, "", ""), `tool-output: The user answered | prompt/answer: A? = say "hi" | prompt/answer: B? = b`},
	}
}

func codexCases() []wordsCase {
	item := func(fields string) string { return `{"type":"response_item","payload":{` + fields + `}}` }
	user := func(text string) string {
		return item(`"type":"message","role":"user","content":[{"text":` + quoted(text) + `}]`)
	}
	output := func(text string) string { return item(`"type":"function_call_output","output":` + quoted(text)) }
	shell := func(words ...string) string {
		argv, _ := json.Marshal(words) // strings always encode
		return item(`"type":"function_call","name":"shell","arguments":` + quoted(`{"workdir":"/w","command":`+string(argv)+`}`))
	}
	const patch = "*** Begin Patch\n*** Update File: a\n@@\n-1\n+2\n*** End Patch"
	return []wordsCase{
		{user("<site_notes>clay</site_notes>"), "prompt: <site_notes>clay</site_notes>"},
		{user("<skill>x</skill> is mine"), "prompt: <skill>x</skill> is mine"},
		{user("<skill>x</skill>"), "other: <skill>x</skill>"},
		{user("# Files mentioned by the user:\n## a.png\n## My request for Codex:\nfix it"), "other: # Files mentioned by the user:\n## a.png | prompt: fix it"},
		{user("<turn_aborted>Stopped.</turn_aborted>"), "other/interruption: Stopped."},
		{user("Implement the plan."), "prompt/approval: Implement the plan."},
		{item(`"type":"message","role":"assistant","content":[{"text":"<proposed_plan>Dig.</proposed_plan>"}]`), "reply/proposal: Dig."},
		{`{"type":"event_msg","payload":{"type":"error","message":"stream lost"}}`, "other/error: stream lost"},
		{`{"type":"session_meta","payload":{"id":"g","source":{"subagent":{"other":"guardian"}}}}`, "chore: reviewer"},
		{output(`{"answers":{"q":{"answers":["tall","user_note: or sloe"]}}}`), "tool-output:  | prompt/answer: q = tall\nor sloe"},
		{output("patch rejected by user"), "tool-output/refused: patch rejected by user"},
		{output(`{"output":"exec command rejected by user","metadata":{"exit_code":1}}`), "tool-output/refused: exec command rejected by user"},
		{output("apply_patch verification failed: no such file"), "tool-output/failed: apply_patch verification failed: no such file"},
		{shell("apply_patch", patch), "tool-input: [{edit /w/a}]"},
		{shell("applypatch", strings.ReplaceAll(patch, "\n", "\r\n")), "tool-input: [{edit /w/a}]"},
		{shell("bash", "-lc", "cd 'sub dir' && apply_patch <<E\n"+patch+"\nE"), "tool-input: [{edit /w/sub dir/a}]"},
		{shell("bash", "-lc", "printf '"+strings.ReplaceAll(patch, "\n", `\n`)+"' | apply_patch"), "tool-input: [{edit /w/a}]"},
		{shell("bash", "-lc", "apply_patch <<E\n"+patch+"\nE\napply_patch <<E\n"+patch+"\nE"), "tool-input: [{edit /w/a} {edit /w/a}]"},
		{shell("bash", "-lc", "cat >notes <<E\n"+strings.Replace(patch, "+2", "+apply_patch", 1)+"\nE"), "tool-input: []"},
	}
}

func geminiCases() []wordsCase {
	user := func(text string) string { return `{"id":"m","type":"user","content":` + quoted(text) + `}` }
	call := func(name, status, args, output string) string {
		return fmt.Sprintf(`{"id":"m","type":"gemini","toolCalls":[{"id":"c","name":%q,"status":%q,"args":%s,`+
			`"result":[{"functionResponse":{"response":{"output":%s}}}]}]}`, name, status, args, quoted(output))
	}
	return []wordsCase{
		{user("/srv/a is gone"), "prompt: /srv/a is gone"},
		{user("[Function Response: ls]a.txt"), "tool-output: [Function Response: ls]a.txt"},
		{user("I ran the following shell command:\n```sh\nls\n```\n\nThis produced the following result:\n```\na.txt\n```"), "prompt/command: ! ls | other: a.txt"},
		{user("User steering update:\n<user_input>\nuse pears\n</user_input>\nRe-plan."), "prompt: use pears"},
		{user("see @a\n--- Content from referenced files ---\nalpha"), "prompt: see @a | other: alpha"},
		{`{"id":"m","type":"error","content":"[API Error: quota]"}`, "other/error: [API Error: quota]"},
		{call("ls", "cancelled", "{}", "No."), "tool-input: [] | tool-output/refused: No."},
		{call("ask_user", "success", `{"questions":[{"question":"A?"}]}`, `{"answers":{"0":"a"}}`), "tool-input: [] | tool-output:  | prompt/answer: A? = a"},
		{call("exit_plan_mode", "success", "{}", "Plan rejected. User feedback: dig first\n\nThe plan is stored at: /p.md"), "tool-input: [] | tool-output/refused: Plan rejected. | prompt/refusal: dig first"},
	}
}

func wordsCases() map[string][]wordsCase {
	return map[string][]wordsCase{"claude": claudeCases(), "codex": codexCases(), "gemini": geminiCases()}
}

func TestWhoWroteWhat(t *testing.T) {
	for client, cases := range wordsCases() {
		for _, c := range cases {
			if got := told(client, c.line); got != c.want {
				t.Errorf("%s reads %s\n  as %q\nwant %q", client, c.line, got, c.want)
			}
		}
	}
}

func TestClaudeHistorySplitsPastesFromWords(t *testing.T) {
	line := `{"display":"[Pasted text #1 +60 lines] why does it stop?"}`
	records, _ := read(clients.Named("claude"), transcript.Location{Role: transcript.Prompts}, []byte(line))
	events := records[0].Events
	if len(events) != 2 || events[0].Subkind != transcript.Pasted || events[1].Text != "why does it stop?" {
		t.Errorf("got %+v", events)
	}
}

// FuzzWords checks the contracts of Read on lines near those that hold the person's words.
func FuzzWords(f *testing.F) {
	for _, cases := range wordsCases() {
		for _, c := range cases {
			f.Add([]byte(c.line))
		}
	}
	f.Fuzz(func(t *testing.T, line []byte) {
		for _, c := range clients.All() {
			records, _ := read(c, transcript.Location{Role: transcript.Main}, line)
			checkRecords(t, records)
			checkWords(t, line, records)
		}
	})
}
