package main

import (
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"strings"
	"sync/atomic"
	"testing"
)

func TestABadDownloadIsRefused(t *testing.T) {
	h := newGitHost(t)
	p := h.founder()
	other := h.newPeer("other")
	other.env = []string{"SCROLLBACK_PASSPHRASE=not the passphrase"}
	other.wantIn(other.run(1, "clone", h.url), "wrong passphrase")
	if _, err := os.Stat(other.inArchive("store")); err == nil {
		t.Fatal("a failed clone left an archive")
	}
	other.env = nil
	other.run(0, "clone", h.url)

	content := p.talk("second", 600_000)
	p.backUp()
	for _, spoil := range []func([]byte) []byte{
		func(answer []byte) []byte { answer[len(answer)/2] ^= 1; return answer },
		func(answer []byte) []byte { return answer[:len(answer)/2] },
		func(answer []byte) []byte { return answer[:len(answer)-30] },
	} {
		mend := h.onPost("upload-pack", func(w http.ResponseWriter, r *http.Request, git http.Handler) {
			answer := httptest.NewRecorder()
			git.ServeHTTP(answer, r)
			_, _ = w.Write(spoil(answer.Body.Bytes()))
		})
		other.wantIn(other.run(1, "pull"), "damaged or cut short")
		other.wantIn(other.run(0, "remote", "show"), "failed", "damaged or cut short")
		other.run(1, "show", "second")
		mend()
	}
	other.run(0, "pull")
	other.wantArchived("second", content)
	if show := other.run(0, "remote", "show"); strings.Contains(show, "failed") {
		t.Fatal(show)
	}
}

// forge returns a commit with the tree, parent and message of like, except as edit changes its text.
func (h *gitHost) forge(like string, edit func(string) string) string {
	return h.gitWith(edit(h.git("cat-file", "commit", like)+"\n"), "hash-object", "-w", "-t", "commit", "--stdin")
}

func TestWhoeverLacksThePassphraseCannotAlterTheRemote(t *testing.T) {
	h := newGitHost(t)
	p := h.founder()
	content := p.talk("first", 2000)
	p.backUp()
	follower := h.clone("follower")
	content += p.talk("first", 2000)[len(content):]
	p.backUp()
	const root = "refs/heads/scrollback"
	branch := h.branches()[0]
	tip, rootTip := h.git("rev-parse", branch), h.git("rev-parse", root)

	// The intruder's own backup, without encryption, has a session and a tombstone.
	h.git("init", "--quiet", "--bare", h.path("theirs.git"))
	intruder := h.newPeer("intruder")
	intruder.talk("planted", 1000)
	intruder.talk("first", 1000)
	intruder.run(0, "remote", "add", "--no-encryption", h.path("theirs.git"))
	intruder.run(0, "snapshot")
	intruder.run(0, "forget", "--yes", "first")
	intruder.run(0, "push")
	h.git("fetch", "--quiet", h.path("theirs.git"), "refs/heads/scrollback:refs/theirs/root", "refs/heads/machine/*:refs/theirs/machine/*")
	theirs := h.git("for-each-ref", "--format=%(objectname)", "refs/theirs/machine/")

	tree := h.git("rev-parse", tip+"^{tree}")
	part := strings.Fields(h.git("ls-tree", tree))
	spoilt := h.gitWith(h.git("cat-file", "blob", part[2])[:300], "hash-object", "-w", "--stdin")
	spoilt = h.gitWith(fmt.Sprintf("100644 blob %s\t%s\n", spoilt, part[3]), "mktree")
	replace := func(old, with string) func(string) string {
		return func(text string) string { return strings.Replace(text, old, with, 1) }
	}
	for _, attack := range []struct{ name, ref, to, want string }{
		{"truncated bundle", branch, h.forge(tip, replace(tree, spoilt)), "not signed"},
		{"raised count", branch, h.forge(tip+"~2", replace("count 1", "count 9")), "not signed"},
		{"ordinary commit", branch, h.git("commit-tree", "-p", tip, "-m", "hello", tree), "did not write"},
		{"planted branch", "refs/heads/machine/0123", theirs, "not signed"},
		{"replayed branch", "refs/heads/machine/0123", tip, "not signed"},
		{"rollback", branch, tip + "~2", "rolled back from push"},
		{"deleted branch", branch, "", "is gone"},
		{"encryption off", root, "refs/theirs/root", "not signed"},
		{"newer format", root, h.forge(rootTip, replace("format 1", "format 3")), "upgrade scrollback"},
	} {
		if attack.to == "" {
			h.git("update-ref", "-d", attack.ref)
		} else {
			h.git("update-ref", attack.ref, attack.to)
		}
		t.Log(attack.name)
		before := h.git("for-each-ref")
		follower.talk("own", 100)
		follower.run(0, "snapshot")
		follower.wantIn(follower.run(1, "push"), attack.want)
		if h.git("for-each-ref") != before {
			t.Fatal("the push changed a remote that it could not trust")
		}
		if want := map[string]string{"deleted branch": "is gone", "encryption off": "not encrypted", "newer format": "upgrade"}[attack.name]; want != "" {
			fresh := h.newPeer("fresh")
			fresh.wantIn(fresh.run(1, "clone", h.url), want)
		}
		h.gitWith(fmt.Sprintf("update %s %s\nupdate %s %s\ndelete refs/heads/machine/0123\n", branch, tip, root, rootTip), "update-ref", "--stdin")
	}
	follower.run(0, "push")
	follower.wantArchived("first", content)
	follower.run(1, "show", "planted")

	// A host that went back to an old backup of its own is filled up again.
	h.git("update-ref", branch, tip+"~1")
	p.wantIn(p.run(1, "push"), "rolled back", "remote remove")
	p.run(0, "remote", "remove")
	h.git("update-ref", root, rootTip)
	p.run(0, "remote", "add", h.url)
	p.wantIn(p.run(0, "push"), "pushed 1 commit")
	h.clone("fresh").wantArchived("first", content)
}

func cutConnection(w http.ResponseWriter) {
	if conn, _, err := http.NewResponseController(w).Hijack(); err == nil {
		_ = conn.Close()
	}
}

func TestAPushThatWasCutGoesOn(t *testing.T) {
	h := newGitHost(t)
	h.git("config", "core.compression", "0")
	h.git("config", "pack.window", "0")
	p := h.founder("--no-encryption")
	noise := make([]byte, 22<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	p.write(".claude/projects/-src/first/tool-results/noise.bin", string(noise))
	p.run(0, "snapshot")

	var posts atomic.Int32
	mend := h.onPost("receive-pack", func(w http.ResponseWriter, r *http.Request, git http.Handler) {
		if posts.Add(1) == 1 {
			git.ServeHTTP(w, r)
			return
		}
		r.ContentLength /= 2 // http-backend spins for ever on a body that is shorter than announced
		r.Body = io.NopCloser(io.LimitReader(r.Body, r.ContentLength))
		git.ServeHTTP(httptest.NewRecorder(), r)
		cutConnection(w)
	})
	p.wantIn(p.run(1, "push"), "the push broke off")
	p.wantIn(p.run(0, "remote", "show"), "not pushed  1 commit", "broke off")
	fresh := h.clone("fresh", "--no-encryption")

	// This time the server takes it all, and only its answer is lost.
	h.received.Store(0)
	h.onPost("receive-pack", func(w http.ResponseWriter, r *http.Request, git http.Handler) {
		git.ServeHTTP(httptest.NewRecorder(), r)
		cutConnection(w)
	})
	p.wantIn(p.run(1, "push"), "the push broke off")
	mend()
	p.wantIn(p.run(0, "push"), "up to date")
	if again, largest := h.received.Load(), h.largest.Load(); again > 8<<20 || largest > 17<<20 {
		t.Fatalf("going on took %d bytes, and the largest request %d", again, largest)
	}
	fresh.run(0, "pull")
	fresh.run(0, "restore", "--all")
	if got, err := os.ReadFile(fresh.path(".claude/projects/-src/first/tool-results/noise.bin")); err != nil || string(got) != string(noise) {
		t.Fatalf("the file differs: %v", err)
	}
}

func TestARejectedPushAndASilentServerAreReported(t *testing.T) {
	h := newGitHost(t)
	p := h.founder("--no-encryption")
	p.talk("first", 2000)
	p.run(0, "snapshot")
	hook := h.path("r.git/hooks/pre-receive")
	h.write("r.git/hooks/pre-receive", "#!/bin/sh\necho 'over quota' >&2\nexit 1\n")
	h.must(os.Chmod(hook, 0o700))
	p.wantIn(p.run(1, "push"), "rejected", "over quota")
	h.must(os.Remove(hook))
	// A pull that works does not hide that nothing is being backed up.
	p.run(0, "pull")
	p.wantIn(p.run(0, "remote", "show"), "over quota")

	p.env = []string{"SCROLLBACK_TIMEOUT=1s"}
	for _, step := range []string{"info/refs", "receive-pack"} {
		h.onPost(step, func(_ http.ResponseWriter, r *http.Request, _ http.Handler) {
			_, _ = io.Copy(io.Discard, r.Body)
			<-r.Context().Done()
		})
		p.wantIn(p.run(1, "push"), "no answer for 1s")
	}
	h.onPost("info/refs", func(_ http.ResponseWriter, r *http.Request, _ http.Handler) { <-r.Context().Done() })
	p.wantIn(p.run(0, "resume", "--print", "first"), "going on without", "claude --resume first")
	content := p.talk("first", 2000)
	p.wantIn(p.run(0, "snapshot", "--push"), "no answer for 1s")
	p.wantArchived("first", content)
	p.wantIn(p.run(0, "remote", "show"), "not pushed  2 commits")
	h.fault.Store(nil)
	p.env = nil
	p.run(0, "push")
	h.clone("fresh", "--no-encryption").wantArchived("first", content)
}

func TestEachKindOfLoginWorksAndNoneIsShown(t *testing.T) {
	h := newGitHost(t)
	h.founder("--no-encryption")
	target, err := url.Parse(h.url)
	h.must(err)
	secure := httptest.NewUnstartedServer(httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: target.Host}))
	secure.Config.ErrorLog = log.New(io.Discard, "", 0)
	secure.StartTLS()
	defer secure.Close()
	h.write("ca.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: secure.Certificate().Raw})))
	withLogin := func(login string) string { return strings.Replace(h.url, "//", "//"+login+"@", 1) }
	token := "SCROLLBACK_GIT_TOKEN=" + testPassword
	for _, c := range []struct{ url, env, config, failure string }{
		{url: withLogin("ada:" + testPassword)},
		{url: h.url, env: token},
		{url: secure.URL + "/r.git", env: token, config: "[http]\nsslCAInfo = " + h.path("ca.pem")},
		{url: "hub:r.git", config: fmt.Sprintf("[url %q]\ninsteadOf = hub:r.git", withLogin("ada:"+testPassword))},
		{url: secure.URL + "/r.git", env: token, failure: "certificate"},
		{url: h.url, failure: "git has none stored"},
		{url: withLogin(testPassword), failure: "git has none stored"},
		{url: withLogin("ada:wrong-" + testPassword), failure: "refused the login"},
		{url: withLogin("ada:"+testPassword) + "-missing", failure: "no such repository"},
		{url: withLogin("ada:" + testPassword + "/x"), failure: "malformed"},
	} {
		p := h.newPeer("other")
		p.write(".gitconfig", c.config)
		if p.env = strings.Fields(c.env); c.failure != "" {
			p.wantIn(p.run(1, "clone", "--no-encryption", c.url), c.failure)
			continue
		}
		p.run(0, "clone", "--no-encryption", c.url)
		p.talk("other", 100)
		p.backUp()
		p.run(0, "remote", "show", "--json")
	}
}
