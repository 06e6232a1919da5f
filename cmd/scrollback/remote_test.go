package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/tidwall/gjson"
)

const (
	testPassphrase = "five words nobody would guess"
	testPassword   = "s3cret-t0ken"
)

// A gitHost is `git http-backend` on loopback, behind a password.
type gitHost struct {
	*machine // the server's own
	url      string
	received atomic.Int64 // bytes in requests
	sent     atomic.Int64 // bytes in answers
	largest  atomic.Int64 // request
	// fault, if set, handles the requests that have the password.
	fault atomic.Pointer[func(w http.ResponseWriter, r *http.Request, git http.Handler)]
	agent atomic.Value // the string by which the server names itself
	peers uint64
}

func newGitHost(t *testing.T) *gitHost {
	h := &gitHost{machine: newMachine(t)}
	h.git("init", "--quiet", "--bare", ".")
	program, err := exec.LookPath("git")
	h.must(err)
	h.agent.Store("git/2")
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		backend := &cgi.Handler{Path: program, Args: []string{"http-backend"}, Stderr: io.Discard, Env: []string{
			"HOME=" + h.home, "GIT_PROJECT_ROOT=" + h.home, "GIT_HTTP_EXPORT_ALL=1", "REMOTE_USER=ada",
			"GIT_USER_AGENT=" + h.agent.Load().(string),
		}}
		h.received.Add(r.ContentLength)
		h.largest.Store(max(h.largest.Load(), r.ContentLength))
		if _, password, _ := r.BasicAuth(); password != testPassword {
			http.Error(w, "not "+password, http.StatusUnauthorized)
		} else if fault := h.fault.Load(); fault != nil {
			(*fault)(w, r, backend)
		} else {
			backend.ServeHTTP(countingWriter{w, &h.sent}, r)
		}
	}))
	t.Cleanup(server.Close)
	h.url = server.URL + "/r.git"
	return h
}

type countingWriter struct {
	http.ResponseWriter
	total *atomic.Int64
}

func (w countingWriter) Write(p []byte) (int, error) {
	w.total.Add(int64(len(p)))
	return w.ResponseWriter.Write(p)
}

// onPost has fault handle the POSTs to one of git's services, until the returned function is called.
func (h *gitHost) onPost(service string, fault func(w http.ResponseWriter, r *http.Request, git http.Handler)) (mend func()) {
	route := func(w http.ResponseWriter, r *http.Request, git http.Handler) {
		if strings.HasSuffix(r.URL.Path, service) {
			fault(w, r, git)
		} else {
			git.ServeHTTP(w, r)
		}
	}
	h.fault.Store(&route)
	return func() { h.fault.Store(nil) }
}

// git runs in the served repository.
func (h *gitHost) git(args ...string) string { return h.gitWith("", args...) }

func (h *gitHost) gitWith(input string, args ...string) string {
	h.Helper()
	h.must(os.MkdirAll(h.path("r.git"), 0o700))
	cmd := exec.Command("git", append([]string{"-c", "user.name=x", "-c", "user.email=x@invalid"}, args...)...)
	cmd.Dir, cmd.Env, cmd.Stdin = h.path("r.git"), []string{"HOME=" + h.home, "PATH=" + os.Getenv("PATH")}, strings.NewReader(input)
	stdout, stderr, status := outcomeOf(cmd)
	if status != 0 {
		h.Fatalf("git %q: %s", args, stderr)
	}
	return strings.TrimSuffix(stdout, "\n")
}

func (h *gitHost) branches() []string {
	return strings.Fields(h.git("for-each-ref", "--format=%(refname)", "refs/heads/machine/"))
}

// A peer is a machine that has git, and a credential helper that knows the host's password.
type peer struct {
	*machine
	env []string
}

func (h *gitHost) newPeer(name string) *peer {
	h.peers++
	p := &peer{machine: &machine{T: h.T, home: h.TempDir(), rng: rand.New(rand.NewPCG(h.peers, 1)), records: int(h.peers) * 1e6}}
	p.write(".local/share/scrollback/config.toml", fmt.Sprintf("host = %q\n", name))
	p.write(".gitconfig", "[credential]\nhelper = store\n")
	p.write(".git-credentials", strings.Replace(h.url, "//", "//ada:"+testPassword+"@", 1)+"\n")
	return p
}

// founder starts a backup, with flags, and pushes one small session to it.
func (h *gitHost) founder(flags ...string) *peer {
	p := h.newPeer("attic-laptop")
	p.talk("first", 2000)
	p.run(0, append([]string{"remote", "add", h.url}, flags...)...)
	p.backUp()
	return p
}

func (h *gitHost) clone(name string, flags ...string) *peer {
	h.Helper()
	p := h.newPeer(name)
	p.run(0, append([]string{"clone", h.url}, flags...)...)
	p.run(0, "verify")
	return p
}

func (m *machine) write(name, content string) {
	m.Helper()
	m.must(os.MkdirAll(filepath.Dir(m.path(name)), 0o700))
	m.must(os.WriteFile(m.path(name), []byte(content), 0o600))
}

// oddName returns a file name that is not UTF-8, unless the disk refuses those, as APFS does.
func (m *machine) oddName() string {
	const name = "caf\xe9.md"
	if err := os.WriteFile(filepath.Join(m.TempDir(), name), nil, 0o600); errors.Is(err, syscall.EILSEQ) {
		return "café.md"
	}
	return name
}

func (p *peer) command(args ...string) *exec.Cmd {
	cmd := p.machine.command(args...)
	cmd.Env = append(append(cmd.Env, "PATH="+os.Getenv("PATH"), "SCROLLBACK_PASSPHRASE="+testPassphrase, "GIT_CONFIG_NOSYSTEM=1"), p.env...)
	return cmd
}

// run is expect, and also fails if a secret is printed.
func (p *peer) run(status int, args ...string) string {
	p.Helper()
	stdout, stderr, got := outcomeOf(p.command(args...))
	output := stdout + stderr
	if got != status || strings.Contains(output, testPassword) || strings.Contains(output, testPassphrase) || strings.Contains(output, "AGE-SECRET") {
		p.Fatalf("%q: exit status %d, want %d and no secret\n%.3000s", args, got, status, output)
	}
	return output
}

func (p *peer) backUp() string {
	p.Helper()
	p.run(0, "snapshot")
	return p.run(0, "push")
}

// wantVersions fails unless each of contents is some version of the session.
func (p *peer) wantVersions(session string, contents ...string) {
	p.Helper()
	have := map[string]bool{}
	for line := range strings.Lines(p.run(0, "versions", "--json", session)) {
		stdout, _, _ := p.try("show", "--raw", "--at", gjson.Get(line, "version").Str, session)
		have[stdout] = true
	}
	for i, content := range contents {
		if !have[content] {
			p.Fatalf("content %d is none of the %d versions of %s", i, len(have), session)
		}
	}
}

func (h *gitHost) pushTogether(peers ...*peer) {
	var group sync.WaitGroup
	for _, p := range peers {
		p.run(0, "snapshot")
	}
	for _, p := range peers {
		group.Go(func() {
			if _, stderr, status := outcomeOf(p.command("push")); status != 0 {
				h.Error(stderr)
			}
		})
	}
	group.Wait()
}

func TestACloneRestoresALostMachineAndTheHostLearnsNothing(t *testing.T) {
	h := newGitHost(t)
	lost := h.founder()
	lost.add("c0ffee-session", `{"type":"user","uuid":"u","cwd":"/src/orchard","message":{"content":"prune the quince"}}`+"\n")
	lost.talk("c0ffee-session", 1500_000)
	lost.write(".claude/plans/"+lost.oddName(), "a name that is not UTF-8")
	lost.write(".claude/plans/empty.md", "")
	lost.backUp()
	lost.talk("c0ffee-session", 3000)
	lost.run(0, "snapshot")
	lost.wantIn(lost.run(0, "remote", "show"), "not pushed  1 commit")
	lost.wantIn(lost.run(0, "push"), "pushed 1 commit")
	lost.wantIn(lost.run(0, "remote", "show"), "not pushed  0 commits")
	want, err := readTree(lost.path(".claude"))
	lost.must(err)
	lost.must(os.RemoveAll(lost.home))

	fresh := h.clone("new-laptop")
	fresh.run(0, "restore", "--all")
	if got, err := readTree(fresh.path(".claude")); err != nil || len(got) != 4 || treeDifference(want, got) != "" {
		t.Fatalf("%d files, of which %q differs: %v", len(got), treeDifference(want, got), err)
	}
	if info, err := os.Stat(fresh.inArchive("remote/state.json")); err != nil || info.Mode().Perm() != 0o600 {
		t.Fatalf("the key is not owner-only: %v", err)
	}
	h.git("fsck", "--strict", "--full")
	everything := h.git("cat-file", "--batch-all-objects", "--batch") + h.git("for-each-ref")
	for _, private := range []string{"quince", "orchard", "c0ffee-session", "attic-laptop", ".claude", "projects", "AGE-SECRET", "\x28\xb5\x2f\xfd\x00"} {
		if strings.Contains(everything, private) {
			t.Errorf("the host can read %q", private)
		}
	}
}

func TestTwoMachinesPushAtOnceTakeTurnsAndDiverge(t *testing.T) {
	h := newGitHost(t)
	a, b := h.newPeer("a"), h.newPeer("b")
	a.run(0, "remote", "add", h.url)
	b.run(0, "remote", "add", h.url)
	a.talk("shared", 600_000)
	own := b.talk("own", 5000)
	h.pushTogether(a, b)

	var latest string
	for _, p := range []*peer{b, a, b} {
		p.run(0, "pull")
		p.run(0, "restore", "shared")
		if next := p.talk("shared", 3000); !strings.HasPrefix(next, latest) {
			t.Fatal("a turn did not start from the other machine's")
		} else {
			latest = next
		}
		p.backUp()
	}
	a.run(0, "pull")
	a.run(0, "restore", "shared")
	a.wantArchived("shared", latest)

	left, right := a.talk("shared", 3000), b.talk("shared", 4000)
	h.pushTogether(a, b)
	for _, p := range []*peer{a, b, h.clone("c")} {
		p.run(0, "pull")
		p.run(0, "verify")
		p.wantVersions("shared", latest, left, right)
		p.wantArchived("own", own)
		if log := p.run(0, "log", "--all", "--json"); strings.Count(log, "\n") != 2 {
			t.Fatalf("want two sessions:\n%s", log)
		}
	}
	h.git("fsck", "--strict")
}

func TestACopiedArchiveKeepsItsOriginalsCommits(t *testing.T) {
	for name, originalDies := range map[string]bool{"the original dies": true, "both push": false} {
		t.Run(name, func(t *testing.T) {
			h := newGitHost(t)
			original := h.founder("--no-encryption")
			unpushed := original.talk("unpushed", 3000)
			original.run(0, "snapshot")
			copied := h.newPeer("copy")
			h.must(os.RemoveAll(copied.inArchive("")))
			h.must(os.CopyFS(copied.inArchive(""), os.DirFS(original.inArchive(""))))
			ofCopy, ofOriginal := copied.talk("of-copy", 3000), original.talk("of-original", 3000)
			if originalDies {
				copied.backUp()
			} else {
				h.pushTogether(original, copied)
			}
			fresh := h.clone("fresh", "--no-encryption")
			fresh.wantArchived("unpushed", unpushed)
			if fresh.wantArchived("of-copy", ofCopy); !originalDies {
				fresh.wantArchived("of-original", ofOriginal)
			}
		})
	}
}

func TestAMachineThatWasRolledBackLosesNothing(t *testing.T) {
	h := newGitHost(t)
	p := h.founder("--no-encryption")
	image, err := readTree(p.home)
	h.must(err)
	undone := p.talk("first", 3000)
	p.backUp()
	// The archive's directory keeps its inode, as in a disk image.
	for _, name := range []string{"store", "cache", "remote"} {
		h.must(os.RemoveAll(p.inArchive(name)))
	}
	for name, content := range image {
		p.write(name, content)
	}
	redone := p.talk("first", 4000)
	p.run(0, "snapshot")
	p.talk("regretted", 1000)
	p.run(0, "snapshot")
	p.run(0, "forget", "--yes", "regretted")
	later := p.talk("later", 1000)
	p.wantIn(p.backUp(), "rolled back or cloned", "4 commits")
	later += p.talk("later", 1000)[len(later):]
	p.backUp()
	p.wantIn(p.run(0, "remote", "show"), "not pushed  0 commits")
	for _, each := range []*peer{p, h.clone("fresh", "--no-encryption")} {
		each.run(0, "verify")
		each.wantVersions("first", undone, redone)
		each.wantArchived("later", later)
		each.run(1, "show", "regretted")
	}
}

func TestATurnCostsLittleMoreThanItsBytes(t *testing.T) {
	h := newGitHost(t)
	p := h.founder("--no-encryption")
	p.talk("long", 2000_000)
	p.backUp()
	other := h.clone("other", "--no-encryption")
	for range 3 {
		p.talk("long", 3000)
		stored := gjson.Get(p.run(0, "snapshot", "--json"), "bytes_stored").Int()
		h.received.Store(0)
		h.sent.Store(0)
		p.run(0, "push")
		other.run(0, "pull")
		if up, down := h.received.Load(), h.sent.Load(); min(up, down) < stored/2 || max(up, down) > stored+4<<10 {
			t.Fatalf("a turn of %d bytes took %d up and %d down", stored, up, down)
		}
	}
	if state, err := readTree(p.inArchive("remote")); err != nil || len(state["ledger"])+len(state["state.json"]) > 8<<10 || len(state) != 3 {
		t.Fatalf("%d files are left beside the archive: %v", len(state), err)
	}
}

func TestRepairHealsFromTheRemote(t *testing.T) {
	h := newGitHost(t)
	p := h.founder("--no-encryption")
	p.talk("hurt", 1500_000)
	p.talk("neighbour", 300)
	p.backUp()
	log := p.storeFiles("*.vlog")[0]
	content := p.talk("hurt", 3000)
	p.backUp()
	p.must(os.RemoveAll(p.path(".claude")))
	p.flip(log, 0.95)
	p.run(1, "verify")

	// Until then, a forget must not take the only sound copy with it.
	p.run(3, "forget", "--yes", "neighbour") // it names the damaged store that it sets aside
	p.wantIn(p.run(1, "push"), "stays on the remote", "verify --repair")
	mend := h.onPost("upload-pack", func(w http.ResponseWriter, _ *http.Request, _ http.Handler) { w.WriteHeader(http.StatusBadGateway) })
	p.wantIn(p.run(1, "verify", "--repair"), "not repaired from the remote", "502")
	mend()
	p.wantIn(p.run(0, "verify", "--repair"), "damaged object")
	p.wantArchived("hurt", content)
	p.wantIn(p.run(0, "push"), "rewrote 1 branch")
	h.clone("fresh", "--no-encryption").wantArchived("hurt", content)
}

func TestARepairThatWaitsForTheRemoteStopsNoWriter(t *testing.T) {
	h := newGitHost(t)
	p := h.founder("--no-encryption")
	kept := p.talk("kept", 1500_000)
	p.backUp()
	p.talk("secret", 1500_000)
	p.add("secret", secretRecord("last"))
	p.backUp()
	p.must(os.RemoveAll(p.path(".claude")))
	logs := slices.DeleteFunc(p.storeFiles("*.vlog"), func(log string) bool { info, err := os.Stat(log); return err != nil || info.Size() < 1000 })
	for _, log := range logs {
		for _, place := range []float64{0.1, 0.5, 0.95} {
			p.flip(log, place)
		}
	}
	had := h.holdingSecret(p)
	p.wantIn(p.run(1, "verify"), "kept.jsonl", "secret.jsonl")

	asked, answer := make(chan struct{}), make(chan struct{})
	wait := sync.OnceFunc(func() { close(asked); <-answer })
	h.onPost("upload-pack", func(w http.ResponseWriter, r *http.Request, git http.Handler) {
		wait()
		git.ServeHTTP(w, r)
	})
	repair := p.command("verify", "--repair")
	p.must(repair.Start())
	<-asked
	meanwhile := p.talk("meanwhile", 2000)
	p.run(0, "snapshot")
	p.run(3, "forget", "--yes", "secret") // it names the damaged store that it sets aside
	close(answer)
	p.must(repair.Wait())

	p.wantArchived("kept", kept)
	p.wantArchived("meanwhile", meanwhile)
	p.run(0, "push")
	h.wantForgotten(had, p)
}

func TestDamageHereDoesNotEndBackups(t *testing.T) {
	h := newGitHost(t)
	p := h.founder("--no-encryption")
	hurt := p.talk("hurt", 1500_000)
	p.run(0, "snapshot")
	log := p.storeFiles("*.vlog")[0]
	sound := p.talk("sound", 3000)
	p.run(0, "snapshot")
	p.flip(log, 0.95)
	p.wantIn(p.run(3, "push"), "could not push 1 damaged object")
	other := h.newPeer("other")
	other.wantIn(other.run(3, "clone", h.url, "--no-encryption"), "lacks part of a version of projects/-src/hurt.jsonl")
	other.wantArchived("sound", sound)

	p.run(0, "verify", "--repair")
	p.run(0, "push")
	other.run(0, "verify", "--repair")
	other.wantArchived("hurt", hurt)
}

func TestARepackedRemoteIsRead(t *testing.T) {
	h := newGitHost(t)
	p := h.founder("--no-encryption")
	var content string
	for range 6 {
		content = p.talk("first", 300)
		p.backUp()
	}
	for _, offsets := range []string{"true", "false"} {
		h.git("-c", "repack.useDeltaBaseOffset="+offsets, "repack", "-adf")
		if deltas := h.git("cat-file", "--batch-all-objects", "--batch-check=%(deltabase)"); strings.Trim(deltas, "0\n") == "" {
			t.Fatal("git made no deltas")
		}
		h.clone("fresh", "--no-encryption").wantArchived("first", content)
	}
	// The ledger is only a cache.
	p.write(".local/share/scrollback/remote/ledger", string(bytes.Repeat([]byte{1}, 100)))
	p.wantIn(p.run(0, "push"), "up to date")
}
