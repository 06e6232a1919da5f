package archive_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"scrollback/archive"
	"scrollback/snapshot"
)

// clientFiles maps paths, each of which starts with a client's name, to their contents.
type clientFiles map[string]string

// archiveOf snapshots files into a new archive, and returns its directory.
func archiveOf(t *testing.T, files clientFiles) string {
	t.Helper()
	home := t.TempDir()
	var sources []archive.Source
	for name, content := range files {
		path := filepath.Join(home, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		client, _, _ := strings.Cut(name, "/")
		source := archive.Source{Client: client, Dir: filepath.Join(home, client)}
		if !slices.Contains(sources, source) {
			sources = append(sources, source)
		}
	}
	dir := filepath.Join(home, "archive")
	if _, err := snapshot.Take(t.Context(), dir, snapshot.Options{Sources: sources}); err != nil {
		t.Fatal(err)
	}
	return dir
}

func openForTest(t *testing.T, dir string) *archive.Archive {
	t.Helper()
	opened, err := archive.Open(dir)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = opened.Close() })
	return opened
}

// claudePrompt returns a Claude Code record typed on a day of March 2026. More holds further fields.
func claudePrompt(id string, day int, text, more string) string {
	const format = `{"type":"user","uuid":%q,"timestamp":"2026-03-%02dT10:00:00Z","message":{"content":%q}%s}` + "\n"
	return fmt.Sprintf(format, id, day, text, more)
}

// geminiChat returns a Gemini CLI transcript, which opens with the context message that they all have.
func geminiChat(id string, day int, text string) string {
	const format = `{"sessionId":%[1]q}
{"id":"same","type":"user","timestamp":"2026-03-%02[2]dT10:00:00Z","content":"<session_context>"}
{"id":"%[1]s-1","type":"user","timestamp":"2026-03-%02[2]dT10:00:00Z","content":%[3]q}
`
	return fmt.Sprintf(format, id, day, text)
}

// sessionLine gives what was worked out for s, and leaves out what is empty.
func sessionLine(a *archive.Archive, s *archive.Session) string {
	line := s.ShortID
	add := func(name, value string) {
		if value != "" {
			line += " " + name + "=" + value
		}
	}
	add("title", s.Title)
	add("name", s.Name)
	add("project", s.Project)
	add("branch", s.Branch)
	if !s.Started.IsZero() {
		add("days", fmt.Sprint(s.Started.In(time.UTC).Day(), "-", s.Ended.In(time.UTC).Day()))
	}
	for _, f := range s.Agents {
		add("agent", f.Agent)
	}
	for _, f := range s.Shared {
		add("shared", filepath.Base(f.Key))
	}
	for _, relative := range a.Relatives(s) {
		add("relative", relative.ShortID)
	}
	if !s.Listed() {
		line += " unlisted"
	}
	return line
}

func TestSessionsAreAssembledFromFiles(t *testing.T) {
	const (
		shop   = "claude/projects/-shop/"
		inShop = `,"cwd":"/shop"`
		inline = `,"isSidechain":true`
	)
	tests := []struct {
		name  string
		files clientFiles
		want  []string
	}{{
		name: "the newest is first, with the first directory and the last branch",
		files: clientFiles{
			shop + "a.jsonl": claudePrompt("a1", 1, "count the stock", inShop+`,"gitBranch":"old"`) +
				claudePrompt("a2", 3, "again", `,"parentUuid":"a1","cwd":"/shop/sub","gitBranch":"new"`),
			shop + "b.jsonl": claudePrompt("b1", 2, "price the stock", inShop),
		},
		want: []string{
			"a title=count the stock project=/shop branch=new days=1-3",
			"b title=price the stock project=/shop days=2-2",
		},
	}, {
		name: "a given name beats a generated title, which may lie in another file",
		files: clientFiles{
			shop + "a.jsonl": claudePrompt("a1", 2, "count the stock", "") +
				`{"type":"custom-title","customTitle":"Given"}` + "\n" +
				`{"type":"ai-title","aiTitle":"Generated"}` + "\n" +
				`{"type":"summary","summary":"From a","leafUuid":"b1"}` + "\n",
			shop + "b.jsonl": claudePrompt("b1", 1, "price the stock", ""),
		},
		want: []string{"a title=Given name=Given days=2-2", "b title=From a days=1-1"},
	}, {
		name: "a session that names no project takes that of its folder",
		files: clientFiles{
			shop + "a.jsonl": claudePrompt("a1", 2, "count the stock", inShop),
			shop + "b.jsonl": claudePrompt("b1", 1, "price the stock", ""),
		},
		want: []string{
			"a title=count the stock project=/shop days=2-2",
			"b title=price the stock project=/shop days=1-1",
		},
	}, {
		name: "a move changes the project",
		files: clientFiles{
			shop + "a.jsonl": claudePrompt("a1", 1, "count the stock", `,"cwd":"/old"`) +
				`{"type":"relocated","relocatedCwd":"/shop"}` + "\n",
		},
		want: []string{"a title=count the stock project=/shop days=1-1"},
	}, {
		name: "subagents are in order of their start, and do not date their session",
		files: clientFiles{
			shop + "a.jsonl":                   claudePrompt("a1", 1, "count the stock", ""),
			shop + "a/subagents/agent-x.jsonl": claudePrompt("x1", 3, "count the nails", inline),
			shop + "a/subagents/agent-y.jsonl": claudePrompt("y1", 2, "count the bolts", inline),
		},
		want: []string{"a title=count the stock days=1-1 agent=y agent=x"},
	}, {
		name: "subagents stand in for a transcript that was never archived",
		files: clientFiles{
			shop + "agent-x.jsonl": claudePrompt("x1", 2, "count the nails", inline+inShop+`,"sessionId":"a"`),
			shop + "agent-y.jsonl": claudePrompt("y1", 1, "count the bolts", inline),
		},
		want: []string{
			"a title=count the nails project=/shop days=2-2 agent=x",
			"agent-y title=count the bolts project=/shop days=1-1 agent=y",
		},
	}, {
		name: "the prompt history stands in too",
		files: clientFiles{
			"claude/history.jsonl": `{"display":"count the stock","timestamp":1772359200000,` +
				`"project":"/shop","sessionId":"a"}` + "\n",
		},
		want: []string{"a title=count the stock project=/shop days=1-1"},
	}, {
		name:  "side files alone are not listed",
		files: clientFiles{"claude/file-history/a/0123@v1": "old text"},
		want:  []string{"a unlisted"},
	}, {
		name: "a plan goes with each session that names it",
		files: clientFiles{
			"claude/plans/big-plan.md": "# Plan\n",
			shop + "a.jsonl":           claudePrompt("a1", 2, "count the stock", `,"slug":"big-plan"`),
			shop + "b.jsonl":           claudePrompt("b1", 1, "price the stock", `,"slug":"big-plan"`),
		},
		want: []string{
			"a title=count the stock days=2-2 shared=big-plan.md",
			"b title=price the stock days=1-1 shared=big-plan.md",
		},
	}, {
		name: "short ids grow until they differ, and never end in a dash",
		files: clientFiles{
			shop + "aaaaaaaa-1111.jsonl": "",
			shop + "aaaaaaaa-2222.jsonl": "",
			shop + "bbbbbbbb-1111.jsonl": "",
		},
		want: []string{"aaaaaaaa-1", "aaaaaaaa-2", "bbbbbbbb"},
	}, {
		name: "sessions that start with the same record are relatives",
		files: clientFiles{
			shop + "a.jsonl": claudePrompt("a1", 1, "count the stock", ""),
			shop + "b.jsonl": claudePrompt("a1", 1, "count the stock", "") +
				claudePrompt("b2", 2, "again", `,"parentUuid":"a1"`),
		},
		want: []string{"b title=count the stock days=1-2 relative=a", "a title=count the stock days=1-1 relative=b"},
	}, {
		name: "Gemini's marker names the project, and its opening message makes no relatives",
		files: clientFiles{
			"gemini/tmp/shop/.project_root":         "/shop\n",
			"gemini/tmp/shop/chats/session-a.jsonl": geminiChat("a", 2, "count the stock"),
			"gemini/tmp/shop/chats/session-b.jsonl": geminiChat("b", 1, "price the stock"),
		},
		want: []string{
			"a title=count the stock project=/shop days=2-2 shared=.project_root",
			"b title=price the stock project=/shop days=1-1 shared=.project_root",
		},
	}}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			opened := openForTest(t, archiveOf(t, test.files))
			var got []string
			for _, s := range opened.Sessions() {
				got = append(got, sessionLine(opened, s))
			}
			if !slices.Equal(got, test.want) {
				t.Errorf("got\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(test.want, "\n"))
			}
		})
	}
}

func TestRefilingCountsOnlyWhileTheSessionLiesInThatFolder(t *testing.T) {
	for project, want := range map[string]string{"/shop": "/shop", "/elsewhere": "/old"} {
		dir := archiveOf(t, clientFiles{"claude/projects/-shop/a.jsonl": claudePrompt("a1", 1, "hi", `,"cwd":"/old"`)})
		w, err := archive.Lock(dir)
		if err != nil {
			t.Fatal(err)
		}
		w.Refile(w.Sessions()[0], project)
		if err := w.Commit(); err != nil {
			t.Fatal(err)
		}
		if err := w.Close(); err != nil {
			t.Fatal(err)
		}
		if got := openForTest(t, dir).Sessions()[0].Project; got != want {
			t.Errorf("refiled under %s, the project is %s; want %s", project, got, want)
		}
	}
}
