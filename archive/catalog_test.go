package archive_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"scrollback/archive"
	"scrollback/snapshot"
)

// A busyHome is a Claude Code directory and its archive, with sessions that depend on each other in every way.
type busyHome struct {
	t      *testing.T
	rng    *rand.Rand
	source archive.Source
	dir    string // the archive's
	ids    []string
}

func newBusyHome(t *testing.T, sessions int) *busyHome {
	home := t.TempDir()
	h := &busyHome{
		t: t, rng: rand.New(rand.NewPCG(15, 0)), dir: filepath.Join(home, "archive"),
		source: archive.Source{Client: "claude", Dir: filepath.Join(home, "claude")},
	}
	for i := range sessions {
		h.ids = append(h.ids, fmt.Sprintf("%s%x-%d", []string{"0000000", "ABCD", "s"}[i%3], h.rng.IntN(40), i))
		h.change(i)
	}
	h.snapshot()
	return h
}

func (h *busyHome) must(err error) {
	h.t.Helper()
	if err != nil {
		h.t.Fatal(err)
	}
}

func (h *busyHome) append(path, text string) {
	path = filepath.Join(h.source.Dir, path)
	h.must(os.MkdirAll(filepath.Dir(path), 0o700))
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	h.must(err)
	_, err = file.WriteString(text)
	h.must(errors.Join(err, file.Close()))
}

// change does something at random to session number i.
func (h *busyHome) change(i int) {
	id, other := h.ids[i], h.ids[h.rng.IntN(len(h.ids))]
	folder := fmt.Sprint("projects/-src-p", i%5)
	transcript := folder + "/" + id + ".jsonl"
	cwd := fmt.Sprintf(`,"cwd":"/src/p%d"`, i%5)
	prompt := func(uuid, more string) string {
		return claudePrompt(uuid, 1+h.rng.IntN(28), fmt.Sprint("count crate ", h.rng.Int()), more)
	}
	switch h.rng.IntN(12) {
	case 0:
		h.append(transcript, prompt(other+"-first", cwd)) // a fork
	case 1:
		h.append(transcript, fmt.Sprintf(`{"type":"summary","summary":"about %s","leafUuid":"%s-first"}`+"\n", other, other))
	case 2:
		h.append(transcript, fmt.Sprintf(`{"type":"custom-title","customTitle":"Name %d"}`+"\n", i%7))
	case 3:
		h.append(fmt.Sprintf("%s/%s/subagents/agent-A%d.jsonl", folder, id, i%9), prompt(id+"-task", cwd))
	case 4: // only its records say whose it is, and they may come later
		h.append(fmt.Sprintf("%s/agent-b%d.jsonl", folder, i%9), prompt(id+"-task", []string{"", `,"sessionId":"` + id + `"`}[i%2]))
	case 5:
		h.append("plans/shared.md", "a step\n")
		h.append(transcript, prompt(id+"-plan", cwd+`,"slug":"shared"`))
	case 6:
		h.append("history.jsonl", fmt.Sprintf(`{"display":"sort %d","project":"/src/p%d","sessionId":%q}`+"\n", i, i%5, id))
	case 7:
		h.must(os.RemoveAll(filepath.Join(h.source.Dir, transcript)))
	case 8:
		h.append(transcript, prompt(id+"-first", "")+"{torn")
	default:
		h.append(transcript, prompt(id+"-first", cwd))
	}
}

func (h *busyHome) snapshot() {
	h.t.Helper()
	_, err := snapshot.Take(h.t.Context(), h.dir, snapshot.Options{Sources: []archive.Source{h.source}})
	h.must(err)
}

func (h *busyHome) catalogPath() string { return filepath.Join(h.dir, "cache", "catalog") }

// fullLine gives all that is known of a session.
func fullLine(a *archive.Archive, s *archive.Session) string {
	line := fmt.Sprintln(s.ID, s.ShortID, s.Project, s.Title, s.Name, s.Ended.Unix(), s.Bytes, s.Empty)
	for _, f := range slices.Concat(s.Files, s.Shared) {
		line += " " + f.Key
	}
	for _, relative := range a.Relatives(s) {
		line += " " + relative.ID
	}
	return line
}

// answers returns what the archive says when it is asked for a little at a time.
func (h *busyHome) answers(a *archive.Archive) []string {
	census := a.Census()
	var lines []string
	for s := range a.NewestSessions() {
		lines = append(lines, fullLine(a, s))
	}
	gone := a.CountGone([]archive.Source{h.source}) // this comes last, since it may assemble all sessions
	h.must(a.Err())
	return append([]string{fmt.Sprint(census.Sessions, census.Bytes, len(census.Flawed), gone)}, lines...)
}

// answersFromAll works out the same from the lists of everything.
func (h *busyHome) answersFromAll(a *archive.Archive) []string {
	var listed, flawed, gone int
	var bytes int64
	var lines []string
	for _, f := range a.Files() {
		bytes += f.Best().Size
	}
	count := func(n *int, is bool) {
		if is {
			*n++
		}
	}
	for _, s := range a.Sessions() {
		lines = append(lines, fullLine(a, s))
		count(&listed, s.Listed())
		count(&gone, s.Transcript != nil && !a.OnDisk(s, []archive.Source{h.source}))
		count(&flawed, slices.ContainsFunc(s.Files, func(f *archive.File) bool {
			return f.Role.IsTranscript() && (f.Best().Lacks > 0 || f.Best().Damage() != 0)
		}))
	}
	return append([]string{fmt.Sprint(listed, bytes, flawed, gone)}, lines...)
}

func (h *busyHome) wantSame(got, want []string) {
	h.t.Helper()
	if !slices.Equal(got, want) {
		h.t.Fatalf("got\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

func TestSessionsAreTheSameAloneAndTogether(t *testing.T) {
	t.Parallel()
	h := newBusyHome(t, 100)
	for round := range 6 {
		if round == 4 { // the client deletes them all, and afterwards has only a few
			h.must(os.RemoveAll(filepath.Join(h.source.Dir, "projects")))
		}
		for range 40 {
			h.change(h.rng.IntN(len(h.ids)))
		}
		h.snapshot()
		whole := openForTest(t, h.dir)
		h.wantSame(h.answers(openForTest(t, h.dir)), h.answersFromAll(whole))
		for _, s := range whole.Sessions()[:30] {
			a := openForTest(t, h.dir)
			alone := a.Session(s.Client, s.ID)
			h.wantSame([]string{fullLine(a, alone)}, []string{fullLine(whole, s)})
			if !slices.Contains(a.Sessions(), alone) || a.SessionOf(alone.Files[0]) != alone {
				t.Fatalf("session %s was assembled twice", s.ID)
			}
		}
	}
}

func TestResolveFindsEverySessionThatMatches(t *testing.T) {
	t.Parallel()
	h := newBusyHome(t, 100)
	sessions := openForTest(t, h.dir).Sessions()
	for _, typed := range []string{"abcd", "ABCD1", "00000001", "s2", "nAME 3", strings.ToLower(h.ids[1])} {
		want := 0
		for _, s := range sessions {
			if strings.HasPrefix(strings.ToLower(s.ID), strings.ToLower(typed)) || strings.EqualFold(s.Name, typed) {
				want++
			}
		}
		got := 0
		_, err := openForTest(t, h.dir).Resolve(typed)
		if ambiguous, ok := errors.AsType[*archive.AmbiguousError](err); ok {
			got = len(ambiguous.Candidates)
		} else if err == nil {
			got = 1
		}
		if got != want {
			t.Errorf("%q matches %d sessions, want %d", typed, got, want)
		}
	}
}

// flipCatalog damages the catalog's file at one of n places that are spread over sound, its content.
func (h *busyHome) flipCatalog(sound []byte, i, n int) {
	damaged := slices.Clone(sound)
	damaged[len(sound)*(2*i+1)/(2*n)] ^= 4
	h.must(os.WriteFile(h.catalogPath(), damaged, 0o600))
}

func TestADamagedCatalogGivesTheSameAnswers(t *testing.T) {
	t.Parallel()
	const places = 8
	h := newBusyHome(t, 200)
	want := h.answersFromAll(openForTest(t, h.dir))
	sound, err := os.ReadFile(h.catalogPath())
	h.must(err)
	for i := range places {
		h.flipCatalog(sound, i, places)
		h.wantSame(h.answers(openForTest(t, h.dir)), want)
	}
	for i := range places {
		sound, err = os.ReadFile(h.catalogPath())
		if err == nil {
			h.flipCatalog(sound, i, places)
		}
		for range 20 {
			h.change(h.rng.IntN(len(h.ids)))
		}
		h.snapshot()
	}
	got := h.answers(openForTest(t, h.dir))
	h.must(os.RemoveAll(h.catalogPath()))
	h.wantSame(got, h.answersFromAll(openForTest(t, h.dir)))
}

func TestACatalogThatCannotBeMadeAgainIsAnError(t *testing.T) {
	t.Parallel()
	h := newBusyHome(t, 200)
	sound, err := os.ReadFile(h.catalogPath())
	h.must(err)
	a := openForTest(t, h.dir)
	h.flipCatalog(sound, 1, 4)
	h.must(os.RemoveAll(filepath.Join(h.dir, "store")))
	a.Files()
	if _, err := a.Resolve(h.ids[0]); a.Err() == nil || !errors.Is(err, a.Err()) || a.Close() == nil {
		t.Errorf("Err is %v, and Resolve gives %v", a.Err(), err)
	}
}
