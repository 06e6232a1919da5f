package main

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/rogpeppe/go-internal/testscript"
	"github.com/rogpeppe/go-internal/txtar"

	"scrollback/archive"
	"scrollback/archive/transcript"
	"scrollback/cmd/scrollback/internal/brief"
	"scrollback/cmd/scrollback/internal/mcpserver"
	"scrollback/internal/conversation"
	"scrollback/snapshot"
)

func init() { scriptCommands["shopfixture"] = cmdShopFixture }

// shopfixture DIR [PROJECT] writes testdata/reading/claude.txtar, with its main project at /srv/shop or PROJECT.
func cmdShopFixture(ts *testscript.TestScript, _ bool, args []string) {
	ts.Check(writeShop(ts.MkAbs(args[0]), append(args, "/srv/shop")[1]))
}

func writeShop(dir, project string) error {
	fixture, err := txtar.ParseFile("testdata/reading/claude.txtar")
	if err != nil {
		return err
	}
	for i, file := range fixture.Files {
		fixture.Files[i].Data = []byte(strings.ReplaceAll(string(file.Data), "/srv/shop", project))
	}
	return txtar.Write(fixture, dir)
}

// A shop is the fixture, and a long session besides, in an archive.
type shop struct{ source, archive string }

const longTurns = 3000

func newShop(t *testing.T) shop {
	s := shop{t.TempDir(), filepath.Join(t.TempDir(), "archive")}
	var long strings.Builder
	for n := 1; n <= longTurns; n++ {
		fmt.Fprintf(&long, `{"type":"user","uuid":"p%d","parentUuid":"r%d","message":{"content":"질문 %[1]d %[3]s"}}`+"\n", n, n-1, strings.Repeat("น้ำ ", n%90))
		fmt.Fprintf(&long, `{"type":"assistant","uuid":"r%d","parentUuid":"p%[1]d","pad":"%s","message":{"content":"answer %[1]d"}}`+"\n", n, strings.Repeat("x", 1500))
	}
	fmt.Fprintf(&long, `{"type":"assistant","uuid":"z","message":{"content":"%s"}}`+"\n", strings.Repeat("one long line ", 2000))
	if err := writeShop(s.source, "/srv/shop"); err != nil {
		t.Fatal(err)
	}
	s.add(t, "10e90006", long.String())
	return s
}

func (s shop) add(t *testing.T, id, transcript string) {
	if err := os.WriteFile(filepath.Join(s.source, "projects/-srv-shop", id+".jsonl"), []byte(transcript), 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := snapshot.Take(t.Context(), s.archive, snapshot.Options{Sources: []archive.Source{{Client: "claude", Dir: s.source}}}); err != nil {
		t.Fatal(err)
	}
}

func TestBriefKeepsToItsLimit(t *testing.T) {
	opened, err := archive.Open(newShop(t).archive)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = opened.Close() }()
	for id, step := range map[string]int{"5e55": 37, "10e9": 9001} {
		for limit := brief.Shortest; limit < 5*step+1500; limit += step {
			c, err := conversation.Reader{Archive: opened}.Find(id)
			if err != nil {
				t.Fatal(err)
			}
			text, err := brief.Write(c, limit)
			if n := utf8.RuneCountInString(text); err != nil || n > limit || !utf8.ValidString(text) || !strings.HasPrefix(text, "This is a summary") || !strings.Contains(text, "Left out: ") {
				t.Fatalf("%s in %d characters: %d, %v\n%s", id, limit, n, err, text)
			}
			if id != "10e9" || limit == brief.Shortest {
				continue
			}
			shown := strings.Count(text, "- (line ")
			for _, want := range []string{"(line 1) 질문 1 ", "- User: 질문 3000", "- Assistant: answer 3000", fmt.Sprintf("- [%d more]", longTurns-shown)} {
				if !strings.Contains(text, want) || utf8.RuneCountInString(text) < limit*9/10 {
					t.Fatalf("in %d characters it lacks %q, or wastes room:\n%s", limit, want, text)
				}
			}
		}
	}
}

// open returns a conversation in the shop's archive.
func (s shop) open(t *testing.T, reader conversation.Reader, id string) *conversation.Conversation {
	opened, err := archive.Open(s.archive)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = opened.Close() })
	reader.Archive = opened
	c, err := reader.Find(id)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func TestBriefKeepsDecisionsInACrowd(t *testing.T) {
	s := shop{t.TempDir(), filepath.Join(t.TempDir(), "archive")}
	agents := filepath.Join(s.source, "projects/-srv-shop/dec1de00/subagents")
	if err := os.MkdirAll(agents, 0o700); err != nil {
		t.Fatal(err)
	}
	var lines strings.Builder
	add := func(role, content, more string) {
		fmt.Fprintf(&lines, `{"type":%q,"message":{"content":%s}%s}`+"\n", role, content, more)
	}
	secret := "ghp_" + strings.Repeat("Ab3", 12)
	add("user", `"`+strings.Repeat(secret+" ", 100_000)+`what broke here?"`, "")
	for n := range 300 {
		add("user", fmt.Sprintf(`"prompt %d %s"`, n, strings.Repeat("and so on ", 30)), "")
		if n == 100 {
			add("user", `[{"type":"tool_result"}]`, `,"toolUseResult":{"questions":[],"answers":{"Which?":"the red one"}}`)
			add("assistant", `[{"type":"tool_use","id":"c","name":"ExitPlanMode","input":{"plan":"raze the shed"}}]`, "")
			add("user", `[{"type":"tool_result","tool_use_id":"c"}]`, "")
			add("user", `"blocked on locks"`, `,"isCompactSummary":true`)
		}
		finding := `{"type":"assistant","message":{"content":"` + strings.Repeat("a finding ", 200) + `"}}`
		if err := os.WriteFile(filepath.Join(agents, fmt.Sprintf("agent-a%d.jsonl", n)), []byte(finding), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	s.add(t, "dec1de00", lines.String())
	filtered := 0
	reader := conversation.Reader{Filter: func(text string) string {
		filtered = max(filtered, len(text))
		return safeAndMasked(text)
	}}
	text, err := brief.Write(s.open(t, reader, "dec1de00"), 4000)
	if err != nil || strings.Contains(text, "Ab3") || filtered > 1<<20 {
		t.Fatalf("%v; it masked %d bytes at once:\n%s", err, filtered, text)
	}
	for _, want := range []string{"what broke here?", "the red one", "raze the shed", "blocked on locks", "subagent conclusions"} {
		if !strings.Contains(text, want) {
			t.Errorf("it lacks %q:\n%s", want, text)
		}
	}
}

// Each queued prompt meets a random fate, with turns between that reach across the archive's blocks.
func TestQueuedPromptsAreToldOnce(t *testing.T) {
	random := rand.New(rand.NewPCG(13, 13))
	var lines strings.Builder
	var want []string
	for n := range 80 {
		text := fmt.Sprint("prompt ", n)
		queue := func(operation string) {
			fmt.Fprintf(&lines, `{"type":"queue-operation","operation":%q,"content":%q}`+"\n", operation, text)
		}
		queue("enqueue")
		fmt.Fprintf(&lines, `{"type":"assistant","message":{"content":"%s"}}`+"\n", strings.Repeat("x", random.IntN(200_000)))
		switch random.IntN(4) {
		case 0:
			queue("popAll")
			continue
		case 1:
			queue("dequeue")
			fmt.Fprintf(&lines, `{"type":"user","message":{"content":%q}}`+"\n", text)
		case 2:
			queue("remove")
			fmt.Fprintf(&lines, `{"type":"attachment","attachment":{"type":"queued_command","prompt":%q}}`+"\n", text)
		default:
			queue("remove")
		}
		want = append(want, text)
	}
	s := shop{t.TempDir(), filepath.Join(t.TempDir(), "archive")}
	if err := os.MkdirAll(filepath.Join(s.source, "projects/-srv-shop"), 0o700); err != nil {
		t.Fatal(err)
	}
	s.add(t, "9eeeed00", lines.String())
	var got []string
	err := s.open(t, conversation.Reader{}, "9eeeed00").Steps(func(step *conversation.Step) error {
		if step.Kind == transcript.Prompt {
			got = append(got, step.Text)
		}
		return nil
	})
	if err != nil || !slices.Equal(got, want) {
		t.Errorf("%v\n got %q\nwant %q", err, got, want)
	}
}

func TestDigestCutsOnlyAHugeMessage(t *testing.T) {
	s := newShop(t)
	million := strings.Repeat("é", 1_000_000)
	s.add(t, "b16b0007", fmt.Sprintf(`{"type":"user","uuid":"p","message":{"content":"%s!"}}
{"type":"assistant","uuid":"r","parentUuid":"p","message":{"content":"%[1]s"}}
`, million))
	opened, err := archive.Open(s.archive)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = opened.Close() }()
	c, err := conversation.Reader{Archive: opened}.Find("b16b")
	if err != nil {
		t.Fatal(err)
	}
	d, err := c.Digest()
	if cut := million + "\n[cut here: line 1 has the rest]"; err != nil || d.Task != cut || d.LastPrompt.Text != cut || d.Answer.Text != million {
		t.Errorf("the task, last prompt and answer have %d, %d and %d bytes: %v", len(d.Task), len(d.LastPrompt.Text), len(d.Answer.Text), err)
	}
}

func TestMCP(t *testing.T) {
	s := newShop(t)
	a := &app{}
	serverEnd, clientEnd := mcp.NewInMemoryTransports()
	server := mcpserver.New(mcpserver.Options{Dir: s.archive, Filter: safeAndMasked, Spellings: a.spellings, Explain: a.explain})
	if _, err := server.Connect(t.Context(), serverEnd, nil); err != nil {
		t.Fatal(err)
	}
	client, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(t.Context(), clientEnd, nil)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = client.Close() }()
	call := func(tool, arguments string) string {
		result, err := client.CallTool(t.Context(), &mcp.CallToolParams{Name: tool, Arguments: json.RawMessage("{" + arguments + "}")})
		if err != nil {
			t.Fatal(err)
		}
		text := result.Content[0].(*mcp.TextContent).Text
		if result.IsError {
			return "error: " + text
		}
		return text
	}

	for _, c := range []struct{ tool, arguments, want string }{
		{"list", `"project":"/srv/web"`, `^ee110004 .*\n\[End. Note: 1 session in all`},
		{"list", `"since":"2026-03-03","until":"2026-03-03"`, `^b2a70003 .*\n\[End`},
		{"list", `"session":"5e55"`, `agent-a1d3  Explore(?s:.*)Idempotency-Key(?s:.*)2 subagents in all`},
		{"list", `"project":"web"`, `^ee110004 .*\n\[End. Note: 1 session in all`},
		{"search", `"pattern":"retry","project":"shpo"`, `^error: .*the nearest project is /srv/shop$`},
		{"blame", `"path":"/srv/shop/denied.ts"`, `:9  (refused|failed) write  `},
		{"blame", `"path":"/srv/shop/denied.ts","writes":true`, `^\[No tool call`},
		{"list", `"since":"soonish"`, `^error: since: `},
		{"find", `"query":"headers lasting keys"`, `^# 5e550001 .*\n5e550001/agent-a1d3:5:reply: They take an Idempotency-Key header. Keys last a day.\n`},
		{"find", `"query":"postgres"`, `shop:\[masked\]@db`},
		{"find", `"query":"charged","project":"web"`, `^\[No match`},
		{"find", `"query":"spilled"`, `:tool-output: .*the spilled end(?s:.*)no prompt, reply, command or error matches`},
		{"find", `"query":"?!"`, `^error: there is no word`},
		{"search", `"pattern":"idempotency-key"`, `(?m)^5e550001/agent-a1d3:5:reply: They take`},
		{"search", `"pattern":"postgres","session":"5e55"`, `shop:\[masked\]@db`},
		{"search", `"pattern":"answer"`, `answer 3\n10e90006: \[more hits here; raise per_file\]\n\[End`},
		{"search", `"pattern":"("`, `^error: `},
		{"search", `"pattern":"walrus"`, `^\[No match`},
		{"blame", `"path":"orders.ts"`, `^2026-03-01 \S+  5e550001:7  edit  /srv/shop/orders.ts\n`},
		{"outline", `"id":"5e55","lines":"7"`, `^ +7 tool-input .* Edit /srv/shop/orders.ts\n\[End`},
		{"read", `"id":"a1d3","final":true`, `Keys last a day.\n\[End`},
		{"read", `"id":"5e55","lines":"6"`, `the spilled end`},
		{"read", `"id":"5e55","lines":"900"`, `^error: no record`},
		{"read", `"id":"nothing"`, `^error: no such session`},
		{"brief", `"id":"5e55"`, `^This is a summary(?s:.*)refund the customers`},
	} {
		if got := call(c.tool, c.arguments); !regexp.MustCompile(c.want).MatchString(got) {
			t.Errorf("%s {%s} does not match %s:\n%s", c.tool, c.arguments, c.want, got)
		}
	}

	// Small pages add up to one large one, also through a line that is longer than a page.
	footer := regexp.MustCompile(`\[(?:End|Cut here.* offset=(\d+)).*\]$`)
	for _, c := range [][2]string{{"read", `"id":"10e9","lines":"5990-"`}, {"outline", `"id":"10e9","lines":"1-100"`}, {"search", `"pattern":"answer 29","per_file":200`}} {
		whole, joined, pages := call(c[0], c[1]+`,"max_chars":40000`), "", 0
		for offset := 0; pages == 0 || offset > 0; pages++ {
			page := call(c[0], fmt.Sprintf(`%s,"max_chars":2000,"offset":%d`, c[1], offset))
			end := footer.FindStringSubmatch(page)
			if end == nil || utf8.RuneCountInString(page) > 2000 {
				t.Fatalf("%s: a page is too long, or does not say how it ends:\n%s", c, page)
			}
			joined += strings.TrimSuffix(page, end[0])
			offset, _ = strconv.Atoi(end[1])
		}
		if want := strings.TrimSuffix(whole, "[End.]"); pages < 2 || strings.ReplaceAll(joined, "\n", "") != strings.ReplaceAll(want, "\n", "") {
			t.Errorf("%s: its %d pages differ from the whole", c, pages)
		}
	}
	if n := utf8.RuneCountInString(call("read", `"id":"10e9","max_chars":9000000`)); n > 40000 || n < 30000 {
		t.Errorf("the longest answer has %d characters", n)
	}

	// It holds no lock, and sees what is archived while it runs.
	s.add(t, "7e770007", `{"type":"user","uuid":"n1","message":{"content":"a walrus"}}`+"\n")
	if got := call("search", `"pattern":"walrus"`); !strings.Contains(got, "7e770007:1:prompt: a walrus") {
		t.Errorf("after a snapshot: %s", got)
	}

	s.add(t, "7e770008", `{"type":"assistant","uuid":"w1","timestamp":"2026-03-05T10:00:00Z","message":{"content":[{"type":"tool_use",`+
		`"id":"w","name":"Write","input":{"file_path":"/srv/db.env","content":"postgres://shop:hunter2-pw@db"}}]}}`+"\n"+
		`{"type":"user","uuid":"w2","message":{"content":[{"type":"tool_result","tool_use_id":"w","content":"created"}]}}`+"\n")
	for arguments, want := range map[string]string{
		`"path":"/srv/db.env"`:                       `secrets are masked.*\n.*no final newline.*\npostgres://shop:\[masked\]@db\n\[End`,
		`"path":"db.env","list":true`:                `^\w{8}  2026-03-05 \S+  7e770008:1  write  29 bytes`,
		`"path":"/srv/db.env","before":"2026-03-01"`: `^error: no whole copy`,
	} {
		if got := call("cat", arguments); !regexp.MustCompile(want).MatchString(got) {
			t.Errorf("cat {%s} does not match %s:\n%s", arguments, want, got)
		}
	}
}
