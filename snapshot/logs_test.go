package snapshot_test

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"scrollback/archive"
	"scrollback/snapshot"
)

func promptLine(session, project, text string) []byte {
	return fmt.Appendf(nil, `{"display":%q,"project":%q,"sessionId":%q}`+"\n", text, project, session)
}

func transcriptPath(session string) string { return "projects/-src/" + session + ".jsonl" }

// snapshotSession takes a snapshot as the hook of one session does.
func (w *world) snapshotSession(session string) snapshot.Result {
	w.Helper()
	options := w.options()
	options.Transcripts = []string{filepath.Join(w.source, transcriptPath(session))}
	result, err := snapshot.Take(w.Context(), w.into, options)
	w.must(errors.Join(append(result.Unreadable, err)...))
	return result
}

// lastSeen returns what the archive takes to be at a path now, or nil.
func (w *world) lastSeen(path string) []byte {
	w.Helper()
	a := w.open()
	f := a.FileAt(w.options().Sources[0], path)
	if f == nil || a.Latest(f).Gone {
		return nil
	}
	var content bytes.Buffer
	w.must(a.Copy(&content, f.Versions[len(f.Versions)-1]))
	return content.Bytes()
}

// wantPrompts fails unless the archive has exactly the lines of log that name a session.
func (w *world) wantPrompts(log []byte, session string) {
	w.Helper()
	var want []byte
	for line := range bytes.Lines(log) {
		if bytes.Contains(line, fmt.Appendf(nil, `"sessionId":%q`, session)) {
			want = append(want, line...)
		}
	}
	if got := w.lastSeen("history.jsonl#session=" + session); !bytes.Equal(got, want) {
		w.Fatalf("session %s has the prompts\n%s\nwant\n%s", session, got, want)
	}
}

func TestAPromptHistoryIsArchivedExactlyHoweverItChanges(t *testing.T) {
	w := newWorld(t, 15)
	sessions := []string{"a", "b", "c"}
	catalog := filepath.Join(w.into, "cache", "catalog")
	var log []byte
	for step := range 40 {
		session := sessions[w.rng.IntN(len(sessions))]
		line := promptLine(session, "/src", w.text(20))
		switch w.rng.IntN(8) {
		case 0: // a byte changes, and the size does not
			log = bytes.Replace(log, []byte(`"display":"`), []byte(`"Display":"`), 1)
		case 1: // the start is cut off
			log = log[bytes.IndexByte(log, '\n')+1:]
		case 2: // a snapshot catches the line half-written
			w.write("history.jsonl", slices.Concat(log, line[:15]))
			w.snapshot()
		case 3: // a run is killed after its commit, before it saves the catalog
			if before, err := os.ReadFile(catalog); err == nil {
				log = append(log, promptLine(session, "/src", w.text(20))...)
				w.write("history.jsonl", log)
				w.snapshot()
				w.must(os.WriteFile(catalog, before, 0o600))
			}
		}
		log = append(log, line...)
		w.write("history.jsonl", log)
		if step%2 == 0 {
			w.snapshot()
		} else {
			w.snapshotSession(session)
		}
		for _, each := range sessions {
			w.wantPrompts(log, each)
		}
	}
}

func TestOnlyThePartsWithNewLinesAreRead(t *testing.T) {
	w := newWorld(t, 16)
	log := slices.Concat(promptLine("a", "/src", "one"), promptLine("b", "/src", w.text(5000)))
	w.write("history.jsonl", log)
	w.snapshot()
	log = append(log, promptLine("a", "/src", "two")...)
	w.write("history.jsonl", log)
	w.write(transcriptPath("a"), []byte("{}\n"))

	options := w.options()
	var read int64
	options.Progress = func(_, total int64) { read = total }
	_, err := snapshot.Take(w.Context(), w.into, options)
	w.must(err)
	if read == 0 || read > 1000 {
		t.Errorf("%d bytes were read", read)
	}
	w.wantPrompts(log, "a")
}

func TestASnapshotOfOneSessionLeavesTheOthersForLater(t *testing.T) {
	w := newWorld(t, 17)
	w.write("history.jsonl", promptLine("a", "/src", "one"))
	w.write(transcriptPath("swept"), w.turns("swept", 100))
	w.write("projects/-src/a/subagents/agent-1.jsonl", w.turns("a", 100))
	w.snapshot()

	own := []string{
		transcriptPath("a"), "projects/-src/a/subagents/agent-2.jsonl", "projects/-src/a/tool-results/1.txt",
		"projects/-src/memory/MEMORY.md", "file-history/a/1@v1", "todos/a-agent-a.json",
	}
	for _, path := range append(own, transcriptPath("b"), "plans/named.md") {
		w.write(path, []byte(`{"type":"user","slug":"named"}`+"\n"))
	}
	w.must(os.Remove(filepath.Join(w.source, transcriptPath("swept"))))
	if r := w.snapshotSession("a"); !r.Partial || r.FilesChanged != len(own) || r.FilesGone != 0 {
		t.Fatalf("the first snapshot of the session gave %+v", r)
	}
	if r := w.snapshotSession("a"); r.FilesChanged != 1 || w.lastSeen("plans/named.md") == nil {
		t.Fatalf("the second, which knows of its plan, gave %+v", r)
	}
	if r := w.snapshot(); r.Partial || r.FilesChanged != 1 || r.FilesGone != 1 {
		t.Fatalf("the snapshot of everything gave %+v", r)
	}
	if r := w.snapshotSession("../../../elsewhere"); r.Partial {
		t.Fatal("a transcript outside the source did not bring a snapshot of everything")
	}
}

func TestASnapshotOfOneSessionObeysExclusions(t *testing.T) {
	w := newWorld(t, 18)
	record := func(cwd, more string) []byte {
		return fmt.Appendf(nil, `{"type":"user","cwd":%q,"message":{"content":%q}%s}`+"\n", cwd, w.text(20), more)
	}
	exclude := func(patterns ...string) {
		writer, err := archive.Lock(w.into)
		w.must(err)
		w.must(errors.Join(writer.WriteConfig(archive.Config{Exclude: patterns}), writer.Close()))
	}
	exclude("/private")
	log := slices.Concat(promptLine("a", "/src", "one"), promptLine("hidden", "/private", "two"))
	w.write("history.jsonl", log)
	w.write(transcriptPath("a"), record("/src", `,"slug":"both"`))
	w.write("projects/-private/hidden.jsonl", record("/private", `,"slug":"both"`))
	w.snapshot()

	log = slices.Concat(log, promptLine("a", "/src", "three"), promptLine("hidden", "/private", "four"))
	w.write("history.jsonl", log)
	w.write("plans/both.md", []byte("used by an excluded session too\n"))
	if r := w.snapshotSession("a"); !r.Partial || r.FilesChanged != 1 {
		t.Fatalf("the snapshot of the session gave %+v", r)
	}
	w.wantPrompts(log, "a")
	if r := w.snapshot(); r.FilesChanged != 0 || r.Excluded != 3 {
		t.Fatalf("the snapshot of everything gave %+v", r)
	}
	exclude()
	w.snapshotSession("a")
	w.wantPrompts(log, "hidden")
}
