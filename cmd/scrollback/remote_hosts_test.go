package main

import (
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/creack/pty"
	"github.com/tidwall/sjson"
)

// onEveryRequest has fault handle all requests that have the password.
func (h *gitHost) onEveryRequest(fault func(w http.ResponseWriter, r *http.Request, git http.Handler)) {
	h.fault.Store(&fault)
}

// editState sets a field of remote/state.json, and removes the copy that would undo the edit.
func (p *peer) editState(field string, value any) {
	p.Helper()
	state, err := os.ReadFile(p.inArchive("remote/state.json"))
	p.must(err)
	encoded, err := json.Marshal(value)
	p.must(err)
	state, err = sjson.SetRawBytes(state, field, encoded)
	p.must(err)
	p.must(os.WriteFile(p.inArchive("remote/state.json"), state, 0o600))
	p.must(os.Remove(p.inArchive("remote/state.copy")))
}

func TestAddRefusesAHostThatTakesNoPushBeforeItAsksForAPassphrase(t *testing.T) {
	h := newGitHost(t)
	p := h.newPeer("laptop")
	p.must(os.RemoveAll(p.path(".local")))
	p.env = []string{"SCROLLBACK_PASSPHRASE="}
	refused := func(why ...string) {
		t.Helper()
		p.wantIn(p.run(1, "remote", "add", h.url), why...)
		if _, err := os.Stat(p.path(".local")); err == nil || h.git("for-each-ref") != "" {
			t.Fatalf("something was left behind after %q", why)
		}
	}
	h.git("config", "receive.advertiseAtomic", "false")
	refused("atomic")
	h.git("config", "receive.advertiseAtomic", "true")
	h.onPost("receive-pack", func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		http.Error(w, "Authorize "+testPassword+" for \x1b[2Jsingle sign-on.", http.StatusForbidden)
	})
	refused("HTTP 403", "the server said: Authorize *** for [2Jsingle sign-on.")
	h.fault.Store(nil)
	refused("a passphrase is needed")

	p.env = nil
	h.write("r.git/hooks/pre-receive", "#!/bin/sh\necho 'archived repository' >&2\nexit 1\n")
	h.must(os.Chmod(h.path("r.git/hooks/pre-receive"), 0o700))
	refused("archived repository")
	h.must(os.Remove(h.path("r.git/hooks/pre-receive")))

	// A backup that can only be read can still be cloned.
	h.founder("--no-encryption")
	h.git("config", "http.receivepack", "false")
	p.wantIn(p.run(1, "remote", "add", "--no-encryption", h.url), "HTTP 403")
	p.run(0, "clone", "--no-encryption", h.url)
}

func TestAStaleCredentialIsErasedOnlyWhenSomeoneCanGiveAnother(t *testing.T) {
	h := newGitHost(t)
	p := h.founder("--no-encryption")
	stale := strings.Replace(h.url, "//", "//ada:expired-token@", 1) + "\n"
	p.write(".git-credentials", stale)
	stored := func() string {
		data, err := os.ReadFile(p.path(".git-credentials"))
		p.must(err)
		return string(data)
	}
	p.wantIn(p.run(1, "pull"), "refused the login", "git's credential helper")
	p.wantIn(stored(), "expired-token")

	terminal, err := pty.Start(p.command("pull"))
	p.must(err)
	defer terminal.Close()
	var screen strings.Builder
	for _, step := range [][2]string{{"Username", "ada"}, {"Password", testPassword}} {
		for !strings.Contains(screen.String(), step[0]) {
			if _, err := io.CopyN(&screen, terminal, 1); err != nil {
				t.Fatalf("no prompt for %s:\n%s", step[0], &screen)
			}
		}
		_, err = io.WriteString(terminal, step[1]+"\n")
		p.must(err)
	}
	_, _ = io.Copy(&screen, terminal) // it ends with EIO
	p.wantIn(screen.String(), "up to date")
	if got := stored(); strings.Contains(got, "expired-token") || !strings.Contains(got, testPassword) {
		t.Fatalf("the helper has %q", got)
	}
}

func TestARedirectUsesTheLoginOfTheServerThatItLeadsTo(t *testing.T) {
	h := newGitHost(t)
	h.founder("--no-encryption")
	old := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch name, rest, _ := strings.Cut(r.URL.RequestURI()[1:], "/"); name {
		case "renamed.git":
			http.Redirect(w, r, "/moved.git/"+rest, http.StatusMovedPermanently)
		case "moved.git":
			http.Redirect(w, r, h.url+"/"+rest, http.StatusMovedPermanently)
		case "loop.git":
			http.Redirect(w, r, r.URL.RequestURI(), http.StatusFound)
		default:
			http.Redirect(w, r, "/sign-in?ticket="+testPassword, http.StatusFound)
		}
	}))
	defer old.Close()

	p := h.newPeer("other")
	p.run(0, "clone", "--no-encryption", old.URL+"/renamed.git")
	p.talk("other", 100)
	p.wantIn(p.backUp(), "pushed 1 commit")

	// The token would be accepted, but is meant for the first server.
	p = h.newPeer("third")
	p.write(".gitconfig", "")
	p.env = []string{"SCROLLBACK_GIT_TOKEN=" + testPassword}
	p.wantIn(p.run(1, "clone", old.URL+"/moved.git"), "has moved to "+h.url, "wants a login")
	p.wantIn(p.run(1, "clone", old.URL+"/private.git"), "redirects to "+old.URL+"/sign-in,")
	p.wantIn(p.run(1, "clone", old.URL+"/loop.git"), "redirects to "+old.URL+"/loop.git")
}

func TestABusyServerIsWaitedFor(t *testing.T) {
	h := newGitHost(t)
	p := h.founder("--no-encryption")
	p.talk("first", 100)
	var requests atomic.Int32
	var notBefore atomic.Int64
	h.onEveryRequest(func(w http.ResponseWriter, r *http.Request, git http.Handler) {
		if time.Now().UnixNano() < notBefore.Load() {
			t.Error("a request came too soon")
		}
		if requests.Add(1)%2 == 0 {
			git.ServeHTTP(w, r)
			return
		}
		notBefore.Store(time.Now().Add(2 * time.Second).UnixNano())
		w.Header().Set("Retry-After", "2")
		w.WriteHeader(http.StatusTooManyRequests)
	})
	p.wantIn(p.backUp(), "waiting 2s", "pushed 1 commit")

	h.onEveryRequest(func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		w.Header().Set("Retry-After", "3600")
		w.WriteHeader(http.StatusTooManyRequests)
	})
	p.wantIn(p.run(1, "push"), "try again in 1h")
}

func TestRequestsShrinkUntilTheServerTakesThem(t *testing.T) {
	h := newGitHost(t)
	p := h.founder("--no-encryption")
	var limit, refusals atomic.Int64
	h.onPost("receive-pack", func(w http.ResponseWriter, r *http.Request, git http.Handler) {
		if r.ContentLength <= limit.Load() {
			git.ServeHTTP(w, r)
			return
		}
		refusals.Add(1)
		w.WriteHeader(http.StatusRequestEntityTooLarge)
	})
	random := rand.NewChaCha8([32]byte{})
	files := 0
	addNoise := func() {
		for range 6 {
			noise := make([]byte, 50<<10)
			_, _ = random.Read(noise)
			files++
			p.write(fmt.Sprintf(".claude/projects/-src/first/tool-results/%d.bin", files), string(noise))
		}
	}
	limit.Store(200 << 10)
	for _, tooLargeAtFirst := range []bool{true, false} { // the second push keeps to the size that the first found
		addNoise()
		p.wantIn(p.run(0, "push"), "pushed 1 commit")
		if n := refusals.Swap(0); n > 0 != tooLargeAtFirst {
			t.Fatalf("%d requests were too large", n)
		}
	}

	limit.Store(1000)
	addNoise()
	p.wantIn(p.run(1, "push"), "HTTP 413", "raise the limit")

	// Git has a limit of its own, which also applies over ssh.
	limit.Store(1 << 30)
	h.git("config", "receive.maxInputSize", "200k")
	p.wantIn(p.run(0, "push"), "pushed 1 commit")
	p.run(0, "verify", "--remote")
}

func TestPushesToGitHubKeepToItsRate(t *testing.T) {
	h := newGitHost(t)
	p := h.founder("--no-encryption")
	p.talk("first", 100)
	p.run(0, "snapshot")
	sixthLast := time.Now().Add(-57 * time.Second)
	p.editState("recent_pushes", slices.Repeat([]time.Time{sixthLast}, 6))
	h.agent.Store("git/github-0123456789ab")
	h.onPost("receive-pack", func(w http.ResponseWriter, r *http.Request, git http.Handler) {
		if time.Since(sixthLast) < time.Minute {
			t.Error("a seventh push came within a minute")
		}
		git.ServeHTTP(w, r)
	})
	p.wantIn(p.run(0, "push"), "pushed 1 commit")
	state, err := os.ReadFile(p.inArchive("remote/state.json"))
	p.must(err)
	var saved struct {
		Times []time.Time `json:"recent_pushes"`
	}
	p.must(json.Unmarshal(state, &saved))
	if len(saved.Times) != 6 || saved.Times[5].Sub(sixthLast) < time.Minute {
		t.Fatalf("the push was not noted: %v", saved.Times)
	}
}

func TestStatusWarnsBeforeARepositoryOutgrowsItsHost(t *testing.T) {
	h := newGitHost(t)
	p := h.founder("--no-encryption")
	status := func() string {
		stdout, _, _ := p.try("status")
		return stdout
	}
	if show := p.run(0, "remote", "show", "--json"); strings.Contains(status(), "allow") || strings.Contains(show, `"bytes":0`) {
		t.Fatalf("%s%s", status(), show)
	}
	p.editState("bytes", 3_200_000_000)
	p.wantIn(status(), "3.2 GB", "4.0 GB", "scrollback prune")
}
