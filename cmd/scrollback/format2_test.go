package main

import (
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"scrollback/archive"
	"scrollback/objects"
)

// format1Release is the commit of the last release that knows only format 1.
const format1Release = "002cedd"

// buildFormat1Release builds that release from the project's history, and returns the program's path.
func buildFormat1Release(t *testing.T) string {
	t.Helper()
	dir := t.TempDir()
	for _, args := range [][]string{
		{"git", "-C", "../..", "archive", "--output", filepath.Join(dir, "source.tar"), format1Release},
		{"tar", "-C", dir, "-xf", filepath.Join(dir, "source.tar")},
		{"go", "build", "-C", dir, "-buildvcs=false", "-trimpath", "-o", "released", "./cmd/scrollback"},
	} {
		if output, err := exec.CommandContext(t.Context(), args[0], args[1:]...).CombinedOutput(); err != nil {
			t.Fatalf("%q: %v (a shallow clone needs `git fetch --unshallow`)\n%s", args, err, output)
		}
	}
	return filepath.Join(dir, "released")
}

// A laterRelease makes the commits of a machine that knows a client which this release lacks.
type laterRelease struct {
	machine string
	seq     int
	objects map[objects.ID][]byte
}

func (r *laterRelease) Shared(objects.ID) bool { return false }

func (r *laterRelease) Object(id objects.ID) (objects.Object, error) {
	return objects.Encode(id, r.objects[id])
}

func (r *laterRelease) keep(content string) objects.ID {
	if r.objects == nil {
		r.objects = map[objects.ID][]byte{}
	}
	id := objects.Sum([]byte(content))
	r.objects[id] = []byte(content)
	return id
}

// commit puts a commit with these JSON fields into p's archive.
func (r *laterRelease) commit(p *peer, fields string) {
	p.Helper()
	r.seq++
	id := r.keep(fmt.Sprintf(`{"format":2,"machine":%q,"seq":%d,"host":"later","time":%q,%s}`,
		r.machine, r.seq, time.Now().UTC().Format(time.RFC3339Nano), fields))
	p.must(archive.Adopt(p.inArchive(""), []objects.ID{id}, r, new(archive.Adoption), func(int, int) error { return nil }))
}

// archive commits a version of a session's transcript, whose key is not its path.
func (r *laterRelease) archive(p *peer, session, line string) {
	p.Helper()
	list := r.keep(fmt.Sprintf("%s %d 1\n", r.keep(line+"\n"), len(line)+1))
	r.commit(p, fmt.Sprintf(`"changes":[{"client":"later","dir":"/d","path":"src/%s.log","key":"*/%[1]s.log","session":%[1]q,"content":"%s","size":%d}]`,
		session, list, len(line)+1))
}

func (p *peer) wantFormat(format int) {
	p.Helper()
	got, err := os.ReadFile(p.inArchive("format"))
	p.must(err)
	p.wantIn(string(got), fmt.Sprintf("format %d\n", format))
}

func TestForgetHoldsForAClientThatThisReleaseLacks(t *testing.T) {
	h := newGitHost(t)
	a := h.founder("--no-encryption")
	b := h.clone("b", "--no-encryption")
	desk, laptop := &laterRelease{machine: "aa"}, &laterRelease{machine: "bb"}
	desk.archive(a, "one", "to be forgotten")
	desk.archive(a, "two", "to be kept")
	a.wantFormat(2)
	a.wantIn(a.run(0, "push"), "the remote now has format 2")
	b.wantIn(b.run(0, "pull"), "the archive now has format 2")
	b.run(0, "grep", "--raw", "to be forgotten")

	desk.commit(a, `"tombstones":[{"id":"01","client":"later","session":"one"}],`+
		`"removal":{"files":[{"client":"later","key":"*/one.log"}],"through":{"aa":2}}`)
	a.run(0, "push")
	// The removal does not reach this version, which only the tombstone keeps out.
	laptop.archive(b, "one", "to be forgotten, and continued")
	b.run(0, "push")
	for _, p := range []*peer{b, h.clone("c", "--no-encryption")} {
		p.run(1, "grep", "--raw", "to be forgotten")
		p.run(0, "grep", "--raw", "to be kept")
		p.run(0, "verify")
		if _, err := objects.At(p.inArchive("")).Get(objects.Sum([]byte("to be forgotten\n")), nil); err == nil {
			t.Error("the store still has the forgotten chunk")
		}
	}
}

func TestTheFormat1ReleaseSharesARemoteUntilThatNeedsFormat2(t *testing.T) {
	released := buildFormat1Release(t)
	for name, needFormat2 := range map[string]func(*peer){
		"a newer client": func(p *peer) { (&laterRelease{machine: "aa"}).archive(p, "one", "text") },
		"a redaction":    func(p *peer) { p.wantIn(p.redact(0, "tangerine-4711-kite"), "the archive now has format 2") },
	} {
		t.Run(name, func(t *testing.T) {
			h := newGitHost(t)
			current := h.founder("--no-encryption")
			old := h.newPeer("old")
			old.program = released
			old.run(0, "clone", h.url, "--no-encryption")
			fromOld := old.add("from-old", `{"type":"user","uuid":"o","message":{"content":"it is tangerine-4711-kite"}}`+"\n")
			old.backUp()
			fromCurrent := current.talk("from-current", 500)
			current.backUp()
			old.run(0, "pull")
			old.wantArchived("from-current", fromCurrent)
			current.wantArchived("from-old", fromOld)
			current.wantFormat(1)

			needFormat2(current)
			current.wantFormat(2)
			current.wantIn(current.run(0, "push"), "the remote now has format 2")
			old.talk("from-old", 500)
			old.run(0, "snapshot")
			old.wantRefusal(h.path("r.git"), "push")
			old.wantRefusal(h.path("r.git"), "pull")
			old.wantRefusal(current.inArchive(""), "--archive", current.inArchive(""), "snapshot")

			old.program = ""
			if output := old.run(0, "push"); strings.Contains(output, "the remote now has") {
				t.Errorf("the step was taken twice:\n%s", output)
			}
			old.wantFormat(2)
			fresh := h.clone("fresh", "--no-encryption")
			if name == "a redaction" {
				h.wantNowhere("tangerine-4711-kite", old, fresh)
			}
		})
	}
}

// wantRefusal runs a command that must ask for an upgrade, and change no file in dir.
func (p *peer) wantRefusal(dir string, args ...string) {
	p.Helper()
	before, err := readTree(dir)
	p.must(err)
	p.wantIn(p.run(1, args...), "has format 2, and this release knows only up to 1")
	after, err := readTree(dir)
	p.must(err)
	if !maps.Equal(before, after) {
		p.Fatalf("%q changed %s", args, treeDifference(before, after))
	}
}

func TestFormat2IsStillRead(t *testing.T) {
	frozen, err := filepath.Abs("../../testdata/format-2")
	if err != nil {
		t.Fatal(err)
	}
	for name, open := range map[string]func(*gitHost) *peer{
		"archive": func(h *gitHost) *peer {
			p := h.newPeer("new")
			p.must(os.RemoveAll(p.inArchive("")))
			p.must(os.CopyFS(p.inArchive(""), os.DirFS(frozen+"/archive")))
			return p
		},
		"remote": func(h *gitHost) *peer {
			h.git("fetch", "--quiet", frozen+"/remote.bundle", "refs/heads/*:refs/heads/*")
			p := h.clone("new", "--no-encryption")
			p.wantIn(p.run(0, "push"), "up to date")
			return p
		},
	} {
		t.Run(name, func(t *testing.T) {
			p := open(newGitHost(t))
			p.run(0, "verify")
			p.run(0, "restore", "--all")
			for _, dir := range []string{"claude", "qwen"} {
				want, _ := readTree(filepath.Join(frozen, "want", dir))
				if got, err := readTree(p.path("." + dir)); err != nil || len(got) == 0 || treeDifference(want, got) != "" {
					t.Fatalf("of %s's %d files, %q differs: %v", dir, len(got), treeDifference(want, got), err)
				}
			}
			before, err := os.ReadFile(frozen + "/session-before.jsonl")
			p.must(err)
			p.wantVersions("aaaaaaaa", string(before))
			// The rules still hold.
			again := p.say("again", leaked+" and "+otherLeaked)
			p.run(0, "snapshot")
			p.wantArchived("again", redacted(again, leaked, otherLeaked))
		})
	}
}
