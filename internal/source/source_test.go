package source_test

import (
	"errors"
	"io"
	"io/fs"
	"path/filepath"
	"testing"
	"time"

	"scrollback/archive/clients"
	"scrollback/archive/transcript"
	"scrollback/internal/source"
)

func TestFileStore(t *testing.T) {
	store := source.Open(clients.Named("claude"), filepath.Join(t.TempDir(), "config"))
	const path, other = "projects/p/a.jsonl", "projects/p/b.jsonl"
	writer := store.Writer(nil)
	write := func(path, content string, was source.Stamp, failure error) error {
		return writer.Write(source.NewFile{Path: path, ModTime: time.Now(), Fill: func(w io.Writer) error {
			_, err := io.WriteString(w, content)
			return errors.Join(err, failure)
		}}, was)
	}
	want := func(path, content string) {
		t.Helper()
		var got []byte
		err := store.Read(path, func(c source.Content) (err error) {
			got, err = io.ReadAll(c)
			return err
		})
		if err != nil || string(got) != content {
			t.Fatalf("%s has %q, %v; want %q", path, got, err, content)
		}
	}
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}

	if entries, unreadable := store.List(); len(entries)+len(unreadable) > 0 {
		t.Fatalf("a client that never ran lists %v and %v", entries, unreadable)
	}
	must(write(path, "{}\n", source.Stamp{}, nil))
	must(write(other, "[]\n", source.Stamp{}, nil))
	must(writer.Sync())
	entries, _ := store.List()
	first, err := store.Stat(path)
	must(err)
	if len(entries) != 2 || entries[0].Session != "a" || entries[0].Stamp != first || first.Size != 3 {
		t.Fatalf("listed %+v; the first has the stamp %+v", entries, first)
	}

	if write(path, "1\n", source.Stamp{}, nil) == nil {
		t.Error("a new file took the place of an old one")
	}
	if err := write(path, "2\n", first, io.ErrUnexpectedEOF); !errors.Is(err, io.ErrUnexpectedEOF) {
		t.Errorf("a write that failed halfway returned %v", err)
	}
	want(path, "{}\n")
	must(write(path, "{}\n{}\n", first, nil))
	if write(path, "3\n", first, nil) == nil || writer.Remove(path, first) == nil {
		t.Error("a file that had changed was replaced or removed")
	}
	want(path, "{}\n{}\n")

	second, err := store.Stat(path)
	must(err)
	must(writer.Remove(path, second))
	must(writer.Sync())
	if _, err := store.Stat(path); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a file that was removed has the error %v", err)
	}
	want(other, "[]\n")
}

// The layout interfaces are optional, so only a test notices when a client stops matching one.
func TestClientsHaveTheirLayouts(t *testing.T) {
	claude, codex, gemini := clients.Named("claude"), clients.Named("codex"), clients.Named("gemini")
	wantAll[source.LinkLayout](t, claude, codex, gemini)
	wantAll[source.LogLayout](t, claude, codex, gemini)
	wantAll[source.AttachmentLayout](t, claude, codex)
	wantAll[source.SessionNamer](t, codex, gemini)
	wantAll[source.LineConverter](t, codex, gemini)
	wantAll[source.DocumentLog](t, gemini)
	wantAll[source.HistoryResetter](t, codex, gemini)
	wantAll[source.Numberer](t, codex)
}

func wantAll[Layout any](t *testing.T, all ...clients.Client) {
	for _, client := range all {
		if _, ok := client.(Layout); !ok {
			t.Errorf("%s is no %T", client.Name(), new(Layout))
		}
	}
}

// Splitting any log puts each entry on one line of a part, and merging the parts of a sound one adds nothing to it.
func FuzzDocumentLog(f *testing.F) {
	f.Add([]byte("[\n  {\n    \"sessionId\": \"a\",\n    \"message\": \"x\\n\"\n  },\n  {\"sessionId\": \"b/c\"}\n]"))
	f.Add([]byte("\ufeff[{\"sessionId\":\"a\"},\r\n{ \"sessionId\":\"b\",\"mess"))
	f.Add([]byte("\x00\x00"))
	gemini := clients.Named("gemini")
	f.Fuzz(func(t *testing.T, log []byte) {
		const path = "tmp/p/logs.json"
		var lines []byte
		for _, part := range source.SplitLog(gemini, path, log) {
			at, ok := gemini.Locate(part.Path)
			if !ok || at.Role != transcript.Prompts || at.Key != part.Path || source.LogOf(gemini, part.Path) != path {
				t.Fatalf("the part %q is located as %+v", part.Path, at)
			}
			lines = append(lines, part.Lines...)
		}
		if merged, err := gemini.(source.DocumentLog).MergeLog(log, lines); err == nil && merged != nil {
			t.Fatalf("its own entries were added to the log: %q", merged)
		}
	})
}
