package snapshot_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"scrollback/archive"
	"scrollback/archive/transcript"
	"scrollback/snapshot"
)

// A world is a client's directory and an archive of it.
type world struct {
	*testing.T
	rng          *rand.Rand
	source, into string
	records      int
}

func newWorld(t *testing.T, seed uint64) *world {
	t.Parallel()
	return &world{T: t, rng: rand.New(rand.NewPCG(seed, 0)), source: t.TempDir(), into: filepath.Join(t.TempDir(), "archive")}
}

func (w *world) must(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

func (w *world) write(path string, content []byte) {
	w.Helper()
	w.must(os.MkdirAll(filepath.Dir(filepath.Join(w.source, path)), 0o700))
	w.must(os.WriteFile(filepath.Join(w.source, path), content, 0o600))
}

func (w *world) options() snapshot.Options {
	return snapshot.Options{Sources: []archive.Source{{Client: "claude", Dir: w.source}}}
}

func (w *world) snapshot() snapshot.Result {
	w.Helper()
	result, err := snapshot.Take(w.Context(), w.into, w.options())
	w.must(errors.Join(append(result.Unreadable, err)...))
	return result
}

func (w *world) open() *archive.Archive {
	w.Helper()
	a, err := archive.Open(w.into)
	w.must(err)
	w.Cleanup(func() { _ = a.Close() })
	return a
}

// text returns about size bytes that compress to half.
func (w *world) text(size int) string {
	var text strings.Builder
	for text.Len() < size {
		fmt.Fprintf(&text, "%x ", w.rng.Uint64())
	}
	return text.String()
}

// turns returns new records of about size bytes in all.
func (w *world) turns(session string, size int) (lines []byte) {
	for len(lines) < size {
		w.records++
		lines = fmt.Appendf(lines, `{"type":"user","sessionId":%q,"uuid":"r%d","parentUuid":"r%d","message":{"content":%q}}`+"\n",
			session, w.records, w.records-1, w.text(min(size, 200+w.rng.IntN(20_000))))
	}
	return lines
}

func (w *world) read(a *archive.Archive, path, version string) []byte {
	w.Helper()
	point, err := a.At(version)
	w.must(err)
	for _, f := range a.Files() {
		if slices.ContainsFunc(f.Places, func(p archive.Place) bool { return p.Path == path }) {
			v, err := point.Version(f)
			w.must(err)
			var content bytes.Buffer
			w.must(a.Copy(&content, v))
			return content.Bytes()
		}
	}
	w.Fatalf("%s is not archived", path)
	return nil
}

// mutate does one random thing to one of files.
func (w *world) mutate(files map[string][]byte) {
	name := []string{"s1.jsonl", "s2.jsonl", "s1/subagents/agent-a.jsonl", "s1/tool-results/r.txt"}[w.rng.IntN(4)]
	path, other := "projects/-a/"+name, "projects/-b/"+name
	if _, moved := files[other]; moved {
		path, other = other, path
	}
	content, exists := files[path]
	switch size := []int{300, 5000, 400_000}[w.rng.IntN(3)]; w.rng.IntN(9) {
	case 0:
		content = content[:w.rng.IntN(len(content)+1)]
	case 1:
		content = w.turns("s", size)
	case 2:
		if content = slices.Clone(content); len(content) > 0 {
			content[w.rng.IntN(len(content))] ^= 1
		}
	case 3, 4:
		if delete(files, path); exists {
			w.must(os.Remove(filepath.Join(w.source, path)))
		}
		if path = other; w.rng.IntN(2) == 0 {
			return
		}
	case 5:
		content = slices.Concat(content, bytes.Repeat([]byte{0}, 3*size))
	default:
		content = slices.Concat(content, w.turns("s", size))
	}
	files[path] = content
	w.write(path, content)
}

func TestEveryVersionReadsBackExactly(t *testing.T) {
	for seed := range uint64(3) {
		t.Run(fmt.Sprint("seed", seed), func(t *testing.T) {
			w := newWorld(t, seed)
			files, versions := map[string][]byte{}, map[string]map[string][]byte{}
			for range 20 {
				for range 1 + w.rng.IntN(3) {
					w.mutate(files)
				}
				if result := w.snapshot(); result.FilesChanged > 0 {
					versions[result.Commit.String()] = maps.Clone(files)
				}
			}
			check := func(a *archive.Archive) (best [][]byte) {
				for version, files := range versions {
					for path, want := range files {
						if got := w.read(a, path, version); !bytes.Equal(got, want) {
							t.Fatalf("%s at %s has %d bytes that differ from the %d written", path, version, len(got), len(want))
						}
					}
				}
				for _, f := range a.Files() {
					best = append(best, w.read(a, f.Places[0].Path, ""))
					w.wantNoMessageHidden(a, f, versions)
				}
				return best
			}
			incremental := check(w.open())
			w.must(os.RemoveAll(filepath.Join(w.into, "cache")))
			if !slices.EqualFunc(check(w.open()), incremental, bytes.Equal) {
				t.Error("a rebuilt catalog chooses other versions")
			}
			if report, err := w.open().Verify(nil); err != nil || !report.Clean() {
				t.Fatalf("verify: %+v, %v", report, err)
			}
		})
	}
}

// wantNoMessageHidden checks that every message ever archived is in a version that a search reads.
func (w *world) wantNoMessageHidden(a *archive.Archive, f *archive.File, versions map[string]map[string][]byte) {
	if !f.Role.IsTranscript() {
		return
	}
	collect := func(v *archive.Version, into map[string]bool) {
		_, err := a.Records(f, v, func(r *transcript.Record) bool {
			if r.Message && r.ID != "" {
				into[r.ID] = true
			}
			return true
		})
		w.must(err)
	}
	ever, searched, inBest := map[string]bool{}, map[string]bool{}, map[string]bool{}
	for version := range versions {
		point, err := a.At(version)
		w.must(err)
		if v, _ := point.Version(f); v != nil {
			collect(v, ever)
		}
	}
	for _, v := range f.Versions {
		if !v.Covered || v == f.Best() {
			collect(v, searched)
		}
	}
	if collect(f.Best(), inBest); len(searched) != len(ever) || (f.Best().Lacks == 0) != (len(inBest) == len(ever)) {
		w.Fatalf("%s: of %d messages, %d are searched, and the best version has %d and says that it lacks %d", f.Key, len(ever), len(searched), len(inBest), f.Best().Lacks)
	}
}

func TestATurnStoresAboutItsOwnBytes(t *testing.T) {
	w := newWorld(t, 0)
	content := w.turns("s", 2<<20)
	for turn := range 6 {
		added := w.turns("s", 3000)
		content = append(content, added...)
		w.write("projects/-a/s.jsonl", content)
		if result := w.snapshot(); turn > 0 && (result.BytesNew != int64(len(added)) || result.BytesStored > int64(len(added))/2+1500) {
			t.Fatalf("a turn of %d bytes: %+v", len(added), result.Totals)
		}
	}
}

func TestAForkCostsLittleAndOutlivesItsParent(t *testing.T) {
	w := newWorld(t, 0)
	parent := w.turns("parent", 2<<20)
	w.write("projects/-a/parent.jsonl", parent)
	whole := w.snapshot().BytesStored
	fork := bytes.ReplaceAll(parent, []byte(`"sessionId":"parent"`), []byte(`"sessionId":"fork","requestSessionId":"parent"`))
	w.write("projects/-a/fork.jsonl", fork)
	if stored := w.snapshot().BytesStored; stored > whole/10 {
		t.Errorf("the parent took %d bytes, and the fork %d", whole, stored)
	}
	w.forget("parent")
	if !bytes.Equal(w.read(w.open(), "projects/-a/fork.jsonl", ""), fork) {
		t.Error("the fork changed")
	}
}

func (w *world) forget(id string) {
	writer, err := archive.Lock(w.into)
	w.must(err)
	plan, err := writer.PlanForget(archive.Selection{IDs: []string{id}})
	w.must(err)
	w.must(errors.Join(writer.Forget(plan), writer.Close()))
}

func TestBoilerplateIsSharedAndStoredTwice(t *testing.T) {
	w := newWorld(t, 0)
	boilerplate, contents := w.text(60_000), map[string][]byte{}
	for i := range 5 {
		path := fmt.Sprintf("projects/-a/s%d.jsonl", i)
		contents[path] = fmt.Appendf(w.turns("s", 300), `{"type":"attachment","uuid":"b%d","attachment":{"type":"prompt_snapshot","systemPrompt":[%q]}}`+"\n", i, boilerplate)
		w.write(path, contents[path])
		if stored := w.snapshot().BytesStored; (stored > 25_000) != (i < 2) || i >= 2 && stored > 3000 {
			t.Errorf("session %d took %d bytes", i, stored)
		}
	}
	w.forget("s0")
	delete(contents, "projects/-a/s0.jsonl")
	for path, want := range contents {
		if !bytes.Equal(w.read(w.open(), path, ""), want) {
			t.Errorf("%s changed", path)
		}
	}
}

func TestAnInterruptedImportKeepsWhatItStored(t *testing.T) {
	w := newWorld(t, 0)
	for i := range 6 {
		w.write(fmt.Sprintf("projects/-a/s%d.jsonl", i), w.turns("s", 200_000))
	}
	ctx, interrupt := context.WithCancel(t.Context())
	options := w.options()
	options.Progress = func(done, total int64) {
		if done > total*6/10 {
			interrupt()
		}
	}
	if _, err := snapshot.Take(ctx, w.into, options); !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v", err)
	}
	if kept, rest := len(w.open().Sessions()), w.snapshot().FilesChanged; kept != 3 || rest != 3 {
		t.Fatalf("it kept %d sessions, and left %d for the next snapshot", kept, rest)
	}
}

func TestFilesThatChangeWhileTheyAreRead(t *testing.T) {
	w := newWorld(t, 0)
	path := func(name string) string { return "projects/-a/s/tool-results/" + name }
	content := w.turns("s", 1<<20)
	for _, name := range []string{"a-grows", "b-vanishes", "c-becomes-a-fifo", "d-shrinks"} {
		w.write(path(name), content)
	}
	grown, options := slices.Concat(content, w.turns("s", 500)), w.options()
	options.Progress = func(int64, int64) {
		if os.Remove(filepath.Join(w.source, path("b-vanishes"))) == nil {
			w.write(path("a-grows"), grown)
			w.write(path("d-shrinks"), content[:100])
			fifo := filepath.Join(w.source, path("c-becomes-a-fifo"))
			w.must(errors.Join(os.Remove(fifo), syscall.Mkfifo(fifo, 0o600)))
		}
	}
	result, err := snapshot.Take(t.Context(), w.into, options)
	w.must(errors.Join(append(result.Unreadable, err)...))
	if result.FilesChanged != 2 || !bytes.Equal(w.read(w.open(), path("a-grows"), ""), content) || !bytes.Equal(w.read(w.open(), path("d-shrinks"), ""), content[:100]) {
		t.Fatalf("the first snapshot is wrong: %+v", result.Totals)
	}
	if w.snapshot(); !bytes.Equal(w.read(w.open(), path("a-grows"), ""), grown) {
		t.Fatal("the next snapshot missed the growth")
	}
}
