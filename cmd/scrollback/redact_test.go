package main

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/creack/pty"
	"github.com/dgraph-io/badger/v4"

	"scrollback/objects"
)

const (
	leaked      = "tangerine-4711-kite"
	otherLeaked = "marmalade-0815-drum"
)

// redacted returns text as it is once values have been redacted.
func redacted(text string, values ...string) string {
	for _, value := range values {
		text = strings.ReplaceAll(text, value, "[redacted]"+strings.Repeat("*", len(value)-len("[redacted]")))
	}
	return text
}

// say appends a prompt to a session, and returns all of its transcript.
func (m *machine) say(session, text string) string {
	m.records++
	return m.add(session, fmt.Sprintf(`{"type":"user","uuid":"r%d","message":{"role":"user","content":%q}}`+"\n", m.records, text))
}

// redact redacts a value, and returns the output, which must not hold that.
func (p *peer) redact(status int, value string, flags ...string) string {
	p.Helper()
	cmd := p.command(append([]string{"redact", "--stdin", "--yes"}, flags...)...)
	cmd.Stdin = strings.NewReader(value + "\n")
	stdout, stderr, got := outcomeOf(cmd)
	if got != status || strings.Contains(stdout+stderr, value) {
		p.Fatalf("redact: exit status %d, want %d and no value\n%s%s", got, status, stdout, stderr)
	}
	return stdout + stderr
}

// storedIDs lists every object in the store, whether or not a commit needs it.
func (m *machine) storedIDs() (ids []objects.ID) {
	copied := m.TempDir()
	m.must(os.CopyFS(copied, os.DirFS(m.inArchive("store"))))
	db, err := badger.Open(badger.DefaultOptions(copied).WithLogger(nil).WithNumCompactors(0).WithValueLogFileSize(1 << 20))
	m.must(err)
	m.must(db.View(func(txn *badger.Txn) error {
		keys := txn.NewIterator(badger.IteratorOptions{})
		defer keys.Close()
		for keys.Rewind(); keys.Valid(); keys.Next() {
			if key := keys.Item().Key(); key[0] == 'o' || key[0] == 's' {
				ids = append(ids, objects.ID(key[1:]))
			}
		}
		return nil
	}))
	m.must(db.Close())
	return ids
}

// holders names the objects in the store, and the archive's files, that hold a value or its first word.
func (m *machine) holders(value string) (names []string) {
	word, _, _ := strings.Cut(value, "-")
	store := objects.At(m.inArchive(""))
	for _, id := range m.storedIDs() {
		if content, _ := store.Get(id, nil); bytes.Contains(content, []byte(word)) {
			names = append(names, "object "+id.Short())
		}
	}
	m.must(store.Flush())
	files, err := readTree(m.inArchive(""))
	m.must(err)
	for path, content := range files {
		if strings.Contains(content, word[:len(word)-1]) && !strings.HasPrefix(path, "store.damaged") { // the word index cuts endings
			names = append(names, path)
		}
	}
	return names
}

// wantNowhere fails if the remote, or the archive of one of peers, holds a value.
func (h *gitHost) wantNowhere(value string, peers ...*peer) {
	h.Helper()
	for id, content := range decodable(h.entries(peers[0])) {
		if bytes.Contains(content, []byte(value)) {
			h.Fatalf("object %s on the remote holds %s", id.Short(), value)
		}
	}
	for i, p := range peers {
		if names := p.holders(value); len(names) > 0 {
			h.Fatalf("on machine %d, %s is in %q", i, value, names)
		}
		p.run(0, "verify")
	}
}

func newLonePeer(t *testing.T) *peer { return &peer{machine: newMachine(t)} }

func TestRedactionReachesEveryVersionBaseAndCache(t *testing.T) {
	h := newGitHost(t)
	a := h.founder("--no-encryption")
	var versions []string
	snapshot := func(content string) {
		versions = append(versions, content)
		a.run(0, "snapshot")
	}
	snapshot(a.say("long", "the title has "+leaked))
	parent := a.talk("long", 600_000)
	snapshot(parent)
	snapshot(a.say("long", strings.Repeat("x", 1<<20)+leaked+strings.Repeat("y", 1<<20))) // over several chunks
	a.add("long", `{"type":"user","uuid":"torn","message":{"content":"`+leaked[:12])
	a.run(0, "snapshot")
	snapshot(a.add("long", leaked[12:]+`"}}`+"\n"))
	var fork string
	for i := range 3 { // the third gives the base a replica
		a.add(fmt.Sprint("fork", i), parent)
		fork = a.talk(fmt.Sprint("fork", i), 3000)
		a.run(0, "snapshot")
	}
	a.run(0, "search", "tangerine")
	a.run(0, "push")
	b := h.clone("b", "--no-encryption")
	if names := strings.Join(b.holders(leaked), " "); !strings.Contains(names, "object") || !strings.Contains(names, "cache/words") {
		t.Fatalf("before the redaction, it is found only in: %s", names)
	}

	a.wantIn(a.redact(0, leaked), "redacted 6 copies in 4 files")
	a.wantIn(a.run(0, "snapshot"), "nothing new")
	a.run(0, "push")
	b.wantIn(b.run(0, "pull"), "clean of 1 value")
	peers := []*peer{a, b, h.clone("c", "--no-encryption")}
	h.wantNowhere(leaked, peers...)
	for i := range versions {
		versions[i] = redacted(versions[i], leaked)
	}
	for _, p := range peers {
		p.wantVersions("long", versions...)
		p.wantArchived("fork2", redacted(fork, leaked))
		if listing := p.run(0, "versions", "long"); strings.Contains(listing, "rewritten") {
			t.Errorf("the versions no longer extend each other:\n%s", listing)
		}
	}
}

func TestTwoMachinesRedactOneFileAtOnce(t *testing.T) {
	h := newGitHost(t)
	a := h.founder("--no-encryption")
	short := a.say("shared", leaked+" and "+otherLeaked)
	a.backUp()
	b := h.clone("b", "--no-encryption")
	b.run(0, "restore", "shared")
	long := b.say("shared", "again "+leaked)
	b.run(0, "snapshot")
	a.redact(0, leaked)
	b.redact(0, otherLeaked)
	a.run(0, "push")

	// From the moment that it knows the rule, a machine sends nothing that holds the value.
	b.wantIn(b.run(0, "push"), "still hold a value that was redacted", "shared.jsonl")
	b.wantIn(b.run(1, "status"), "redact --reapply")
	a.run(0, "pull")
	for _, value := range []string{leaked, otherLeaked} {
		h.wantNowhere(value, a, b)
	}
	a.wantVersions("shared", redacted(short, leaked, otherLeaked), redacted(long, leaked, otherLeaked))
	b.wantIn(b.run(0, "restore", "shared"), "already")
	b.run(0, "redact", "--reapply", "--yes")
	if b.add("shared", "") != redacted(long, leaked, otherLeaked) || strings.Contains(b.run(1, "status"), "reapply") {
		t.Errorf("the client's file is not clean, or status still says so")
	}
}

func TestAMachineSendsNothingThatHoldsAValueOnceItIsRedacted(t *testing.T) {
	h := newGitHost(t)
	a := h.founder("--no-encryption")
	b := h.clone("b", "--no-encryption")
	b.say("unsent", leaked)
	b.run(0, "snapshot")
	a.say("first", leaked)
	a.redact(0, leaked)
	a.run(0, "push")
	pushes := 0
	h.onPost("git-receive-pack", func(w http.ResponseWriter, r *http.Request, git http.Handler) {
		if pushes++; pushes > 1 { // so that no later push can hide what the first has sent
			http.Error(w, "no", http.StatusForbidden)
			return
		}
		git.ServeHTTP(w, r)
	})
	b.run(0, "push")
	h.wantNowhere(leaked, b)
}

func TestNoRepairBringsBackARedactedValue(t *testing.T) {
	p := newLonePeer(t)
	p.say("s", "first "+leaked)
	p.talk("s", 1300_000)
	p.say("s", "last "+leaked)
	content := p.talk("s", 100_000)
	p.run(0, "snapshot")
	p.flip(p.storeFiles("*.vlog")[0], 0.15)
	p.wantIn(p.redact(3, leaked, "--archive-only"), "part of it cannot be read", "store.damaged-")

	// The client's file has the lost chunk, with the value in it.
	p.run(0, "verify", "--repair")
	p.wantArchived("s", redacted(content, leaked))
	dirs, _ := filepath.Glob(p.inArchive("store.damaged-*"))
	for _, dir := range dirs {
		p.must(os.RemoveAll(dir))
	}
	// It also heals a chunk that was stored without the value.
	p.flip(p.storeFiles("*.vlog")[0], 0.15)
	p.run(1, "verify")
	p.run(0, "verify", "--repair")
	p.run(0, "snapshot", "--rehash")
	p.run(0, "restore", "--repair", "s")
	p.wantArchived("s", redacted(content, leaked))
	if names := p.holders(leaked); len(names) > 0 {
		t.Errorf("it is in %q", names)
	}
}

func TestAMachineKeepsItsCopyIfTheRedactedOneIsIncomplete(t *testing.T) {
	h := newGitHost(t)
	a := h.founder("--no-encryption")
	a.say("s", leaked)
	content := a.talk("s", 1200_000)
	a.backUp()
	b := h.clone("b", "--no-encryption")
	a.redact(0, leaked)
	a.must(os.RemoveAll(a.path(".claude")))
	a.flipChunkThatHolds("[redacted]")
	a.wantIn(a.run(3, "push"), "could not push 1 damaged object")

	b.run(0, "pull")
	b.wantArchived("s", redacted(content, leaked))
	b.run(0, "push")
	h.wantNowhere(leaked, b, h.clone("c", "--no-encryption"))
}

// flipChunkThatHolds damages the stored form of the one object that holds text.
func (m *machine) flipChunkThatHolds(text string) {
	store := objects.At(m.inArchive(""))
	var encoded []byte
	for _, id := range m.storedIDs() {
		if content, _ := store.Get(id, nil); bytes.Contains(content, []byte(text)) {
			object, err := store.Object(id)
			m.must(err)
			encoded = object.Encoded
		}
	}
	m.must(store.Flush())
	for _, path := range m.storeFiles("*") {
		data, err := os.ReadFile(path)
		m.must(err)
		if at := bytes.Index(data, encoded); at >= 0 && len(encoded) > 0 {
			m.flip(path, float64(at+len(encoded)/2)/float64(len(data)))
			return
		}
	}
	m.Fatalf("no object holds %s", text)
}

func TestAPrunedSessionThatWasContinuedComesBackRedacted(t *testing.T) {
	h := newGitHost(t)
	a := h.founder("--no-encryption")
	short := a.add("old", fmt.Sprintf(`{"type":"user","uuid":"u","timestamp":"2020-01-01T00:00:00Z","message":{"content":%q}}`+"\n", leaked))
	a.backUp()
	b := h.clone("b", "--no-encryption")
	b.run(0, "restore", "old")
	long := b.say("old", "go on")
	b.run(0, "snapshot")
	a.redact(0, leaked)
	a.must(os.Remove(a.transcript("old")))
	a.run(0, "snapshot")
	a.run(0, "prune", "--yes", "--older-than", "1y")
	a.run(0, "push")
	b.run(0, "push")
	a.run(0, "pull")
	a.wantVersions("old", redacted(short, leaked), redacted(long, leaked))
	h.wantNowhere(leaked, a, b)
}

func TestRedactLeavesARunningSessionsFile(t *testing.T) {
	p := newLonePeer(t)
	running, ended := p.say("running", leaked), p.say("ended", leaked)
	p.write(".claude/sessions/1.json", fmt.Sprintf(`{"pid":%d,"sessionId":"running"}`, os.Getpid()))
	p.run(0, "snapshot")
	p.wantIn(p.redact(3, leaked), "running.jsonl: its session may be running")
	if p.add("running", "") != running || p.add("ended", "") != redacted(ended, leaked) {
		t.Fatal("the wrong files changed")
	}
	running = p.say("running", "again "+leaked)
	p.run(0, "snapshot")
	p.wantArchived("running", redacted(running, leaked))
	p.must(os.Remove(p.path(".claude/sessions/1.json")))
	p.run(0, "redact", "--reapply", "--yes")
	if p.add("running", "") != redacted(running, leaked) || len(p.holders(leaked)) > 0 {
		t.Fatal("it is still there")
	}
}

func TestRedactReachesVersionsThatTheCatalogHasDropped(t *testing.T) {
	p := newLonePeer(t)
	for i, text := range []string{leaked, "b", "c", "d", "e", "f", "g"} {
		p.write(".claude/todos/s-agent-s.json", fmt.Sprintf(`[{"content":%q,"turn":%d}]`, text, i))
		p.run(0, "snapshot")
	}
	p.wantIn(p.redact(0, leaked), "redacted 1 copy")
	if names := p.holders(leaked); len(names) > 0 {
		t.Errorf("it is in %q", names)
	}
}

func TestRedactRefusesOrdinaryTextButNotAKeyInEverySession(t *testing.T) {
	p := newLonePeer(t)
	for i := range 12 {
		p.say(fmt.Sprint("s", i), "please run the tests with "+leaked)
	}
	p.run(0, "snapshot")
	p.wantIn(p.redact(1, "run the tests"), "too common", "12 sessions")
	p.wantIn(p.redact(0, leaked), "12 copies")
}

func TestRedactAsksForTheValueWithoutShowingIt(t *testing.T) {
	p := newLonePeer(t)
	content := p.say("s", leaked)
	cmd := p.command("redact")
	terminal, err := pty.Start(cmd)
	p.must(err)
	defer terminal.Close()
	screen := bufio.NewReader(terminal)
	_, err = screen.ReadString(':')
	p.must(err)
	for echoes := true; echoes; time.Sleep(10 * time.Millisecond) { // the prompt comes just before the echo goes off
		state, err := exec.Command("sh", "-c", `stty -a <"$0"`, cmd.Stdin.(*os.File).Name()).Output()
		p.must(err)
		echoes = !slices.Contains(strings.Fields(string(state)), "-echo")
	}
	_, err = terminal.WriteString(leaked + "\ny\n")
	p.must(err)
	output, _ := io.ReadAll(screen) // it ends with EIO
	if err := cmd.Wait(); err != nil || strings.Contains(string(output), leaked) || p.add("s", "") != redacted(content, leaked) {
		t.Fatalf("%v:\n%s", err, output)
	}
}

func TestARolledBackMachineKeepsItsRedaction(t *testing.T) {
	h := newGitHost(t)
	a := h.founder("--no-encryption")
	pushed := a.say("s", leaked)
	a.backUp()
	image := a.TempDir()
	a.must(os.CopyFS(image, os.DirFS(a.inArchive(""))))
	beforeRollback := a.say("before", leaked)
	a.backUp()

	// The files go back in place, so that the archive keeps its machine id.
	a.must(os.Remove(a.transcript("before")))
	for _, name := range []string{"store", "cache", "remote", "commits"} {
		a.must(os.RemoveAll(a.inArchive(name)))
		a.must(os.Rename(filepath.Join(image, name), a.inArchive(name)))
	}
	grown := a.say("s", "again "+leaked)
	a.run(0, "snapshot")
	a.redact(0, leaked)
	a.wantIn(a.run(0, "push"), "a new machine id")
	b := h.clone("b", "--no-encryption")
	b.wantVersions("s", redacted(pushed, leaked), redacted(grown, leaked))
	b.wantArchived("before", redacted(beforeRollback, leaked))
	h.wantNowhere(leaked, a, b)
}
