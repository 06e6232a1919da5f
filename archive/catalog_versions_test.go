package archive

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"
)

// spell turns letters into a transcript: each lower-case letter is a message
// with that id, and each capital the same message with a field that says nothing.
func spell(letters string) string {
	var lines strings.Builder
	for _, letter := range letters {
		id, extra := strings.ToLower(string(letter)), ""
		if id != string(letter) {
			extra = `,"extra":1`
		}
		fmt.Fprintf(&lines, `{"type":"user","uuid":%q,"message":{"content":"said %s"}%s}`+"\n", id, id, extra)
	}
	return lines.String()
}

// describeVersions lists the versions of an archive's one file, oldest first.
// The best has a star, one that is covered is in parentheses, and -N is the number of messages that it lacks.
func describeVersions(t *testing.T, dir string, names map[string]string) string {
	t.Helper()
	a, err := Open(dir)
	if err != nil {
		t.Fatal(err)
	}
	var described []string
	f := a.Files()[0]
	for _, v := range f.Versions {
		var content strings.Builder
		if err := a.Copy(&content, v); err != nil {
			t.Fatal(err)
		}
		word := names[content.String()]
		if v.Lacks > 0 {
			word += fmt.Sprint("-", v.Lacks)
		}
		if v.Covered {
			word = "(" + word + ")"
		}
		if v == f.Best() {
			word += "*"
		}
		described = append(described, word)
	}
	if err := a.Close(); err != nil {
		t.Fatal(err)
	}
	return strings.Join(described, " ")
}

func TestWhichVersionsAreKeptAndWhichIsBest(t *testing.T) {
	const transcript, note = "projects/-src/s.jsonl", "projects/-src/memory/MEMORY.md"
	for _, c := range []struct {
		name, path, history, want string
	}{
		{"it grows", transcript, "a ab abc", "abc*"},
		{"it is cut short", transcript, "abc a", "abc* (a-2)"},
		{"it is cut short and grows back", transcript, "abc a abcd", "abcd*"},
		{"it is cut short and goes another way", transcript, "abc a ad", "abc-1 ad-2*"},
		{"it starts again", transcript, "ab c", "ab-1 c-2*"},
		{"it starts again and grows", transcript, "ab c cd", "ab-2 cd-2*"},
		{"it starts again and is merged", transcript, "ab c abc", "(c-2) abc*"},
		{"it is rewritten with the same messages", transcript, "ab Ab", "(ab) Ab*"},
		{"it is rewritten with more", transcript, "ab Abc", "(ab-1) Abc*"},
		{"it is rewritten with fewer", transcript, "abc Ab", "abc* (Ab-1)"},
		{"it goes back to what it was", transcript, "ab Ab ab", "(Ab) ab*"},
		{"it is emptied", transcript, "ab -", "ab* (--2)"},
		{"a note grows", note, "a ab", "ab*"},
		{"a note is cut short", note, "ab a", "ab a*"},
		{"a note is rewritten", note, "a b a", "b a*"},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			dir, names := t.TempDir(), map[string]string{}
			for _, letters := range strings.Fields(c.history) {
				content := spell(strings.Trim(letters, "-"))
				names[content] = letters
				w, err := Lock(dir)
				if err != nil {
					t.Fatal(err)
				}
				_, err = w.Add(Input{Source: Source{Client: "claude", Dir: "/config"}, Path: c.path, Content: strings.NewReader(content)})
				if err := errors.Join(err, w.Commit(), w.Close()); err != nil {
					t.Fatal(err)
				}
			}
			if got := describeVersions(t, dir, names); got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
			if err := os.Remove(catalogPath(dir)); err != nil {
				t.Fatal(err)
			}
			if got := describeVersions(t, dir, names); got != c.want {
				t.Errorf("from the commits alone, got %q, want %q", got, c.want)
			}
		})
	}
}

func TestRewrittenFilesDoNotGrowTheCatalog(t *testing.T) {
	const turns = 30
	for _, path := range []string{"projects/-src/s.jsonl", "todos/s-agent-s.json", "projects/-src/s/custom-title.json"} {
		t.Run(path, func(t *testing.T) {
			t.Parallel()
			w, err := Lock(t.TempDir())
			if err != nil {
				t.Fatal(err)
			}
			var entries []int
			for turn := range turns {
				content := fmt.Sprintf(`{"turn":%d,"type":"user","uuid":"a","message":{"content":"said"}}`+"\n", turn)
				_, err = w.Add(Input{Source: Source{Client: "claude", Dir: "/config"}, Path: path, Content: strings.NewReader(content)})
				if err := errors.Join(err, w.Commit()); err != nil {
					t.Fatal(err)
				}
				entries = append(entries, len(w.Files()[0].entries()))
			}
			if entries[turns-1] != entries[10] {
				t.Errorf("after each turn the file had this many entries: %d", entries)
			}
			every, err := w.EveryVersion(w.Files()[0])
			if err := errors.Join(err, w.Close()); err != nil || len(every) != turns {
				t.Errorf("%d of %d versions are listed: %v", len(every), turns, err)
			}
		})
	}
}
