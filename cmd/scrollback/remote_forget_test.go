package main

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"filippo.io/age"
	"github.com/tidwall/gjson"

	"scrollback/objects"
)

const plantedSecret = "hunter2-is-the-password"

func secretRecord(id string) string {
	return fmt.Sprintf(`{"type":"user","uuid":%q,"message":{"content":"%s"}}`+"\n", id, plantedSecret)
}

// A bundled is an entry of a bundle, read without the product's reader.
type bundled struct {
	objects.Object
	kind, bundle string
}

// entries returns all that a branch leads to, decrypted with p's key.
func (h *gitHost) entries(p *peer) (entries []bundled) {
	state, err := os.ReadFile(p.inArchive("remote/state.json"))
	h.must(err)
	for _, commit := range strings.Fields(h.git("rev-list", "--branches=machine/*")) {
		var data []byte
		for _, blob := range strings.Fields(h.git("ls-tree", "--format=%(objectname)", commit)) {
			_, part, _ := strings.Cut(h.gitWith(blob, "cat-file", "--batch"), "\n")
			data = append(data, part...)
		}
		if identity, err := age.ParseX25519Identity(gjson.GetBytes(state, "key").Str); err == nil && len(data) > 0 {
			plain, err := age.Decrypt(bytes.NewReader(data), identity)
			h.must(err)
			data, err = io.ReadAll(plain)
			h.must(err)
		}
		for len(data) > 0 {
			line, rest, _ := bytes.Cut(data, []byte("\n"))
			var id string
			var size int
			e := bundled{bundle: commit}
			_, err := fmt.Sscan(string(line), &e.kind, &id, &size)
			h.must(err)
			h.must(e.ID.UnmarshalText([]byte(id)))
			e.Encoded, data = rest[:size], rest[size:]
			entries = append(entries, e)
		}
	}
	return entries
}

// decodable returns the content of every entry that the others suffice to decode.
func decodable(entries []bundled) map[objects.ID][]byte {
	contents := map[objects.ID][]byte{}
	for before := -1; len(contents) > before; {
		before = len(contents)
		for _, e := range entries {
			if content, err := e.Decode(func(base objects.ID) ([]byte, error) { return contents[base], nil }); err == nil {
				contents[e.ID] = content
			}
		}
	}
	return contents
}

// holdingSecret returns the objects on the remote that have the secret.
func (h *gitHost) holdingSecret(p *peer) (ids []objects.ID) {
	for id, content := range decodable(h.entries(p)) {
		if bytes.Contains(content, []byte(plantedSecret)) {
			ids = append(ids, id)
		}
	}
	return ids
}

// wantForgotten also fails if an object that had the secret is still there, decodable or not.
func (h *gitHost) wantForgotten(had []objects.ID, peers ...*peer) {
	h.Helper()
	if left := h.holdingSecret(peers[0]); len(had) == 0 || len(left) > 0 {
		h.Fatalf("%d objects had the secret, and %d still do", len(had), len(left))
	}
	entries := h.entries(peers[0])
	for _, id := range had {
		for _, e := range entries {
			if e.ID == id {
				h.Fatalf("object %s is still on the remote", id.Short())
			}
		}
		for _, p := range peers {
			if _, err := p.store().Get(id, nil); err == nil {
				h.Fatalf("object %s is still in an archive", id.Short())
			}
		}
	}
	for _, p := range peers {
		p.run(1, "grep", "--raw", plantedSecret)
		p.run(0, "verify")
	}
	h.git("fsck", "--strict")
}

func TestForgettingReachesEveryBranchAndMachine(t *testing.T) {
	h := newGitHost(t)
	dead := h.founder()
	// The fork is a delta against a chunk that has the secret.
	shared := dead.talk("leaky", 60_000)
	dead.add("leaky", secretRecord("s1"))
	dead.run(0, "snapshot")
	dead.add("fork", shared)
	fork := dead.talk("fork", 1000)
	dead.backUp()
	kept := dead.talk("first", 2000)
	dead.backUp()
	alive, offline := h.clone("alive"), h.clone("offline")
	alive.run(0, "restore", "leaky")
	alive.add("leaky", secretRecord("s2"))
	alive.backUp()
	had := h.holdingSecret(alive)

	// Meanwhile another machine goes on with the session, and forks it too.
	offline.run(0, "restore", "leaky")
	offline.add("leaky", secretRecord("s3"))
	offline.add("second-fork", shared)
	secondFork := offline.talk("second-fork", 1000)
	offline.run(0, "snapshot")

	alive.run(0, "forget", "--yes", "leaky")
	h.git("config", "receive.denyNonFastForwards", "true")
	alive.wantIn(alive.run(1, "push"), "until it allows forced pushes")
	h.git("config", "receive.denyNonFastForwards", "false")
	alive.wantIn(alive.run(0, "push"), "rewrote 2 branches")
	h.wantForgotten(had, alive)

	offline.wantIn(offline.run(0, "push"), "dropped leaky")
	offline.backUp()
	alive.wantIn(alive.backUp(), "pulled")
	h.git("gc", "--quiet", "--prune=now")
	dead.wantIn(dead.run(0, "pull"), "dropped leaky")
	peers := []*peer{alive, offline, dead, h.clone("fresh")}
	h.wantForgotten(had, peers...)
	for _, p := range peers {
		p.wantArchived("fork", fork)
		p.wantArchived("second-fork", secondFork)
		p.wantArchived("first", kept)
	}

	alive.run(0, "forget", "--undo", "leaky")
	alive.backUp()
	dead.run(0, "pull")
	dead.wantArchived("leaky", alive.add("leaky", ""))
}

// Each machine in turn is held up just before a push of its own, while the other does all of its work.
func TestForgettingRacesWithAPushThatCountsOnTheForgotten(t *testing.T) {
	for _, c := range []struct {
		name          string
		forgetterLate bool
		post          int32
	}{{"a new branch is late", false, 1}, {"the removal is late", true, 1}, {"the rewrite is late", true, 2}} {
		t.Run(c.name, func(t *testing.T) {
			h := newGitHost(t)
			forgetter := h.founder("--no-encryption")
			shared := forgetter.talk("leaky", 60_000)
			forgetter.add("leaky", secretRecord("s1"))
			forgetter.backUp()
			had := h.holdingSecret(forgetter)
			other := h.clone("other", "--no-encryption")
			other.add("fork", shared)
			fork := other.talk("fork", 1000)
			other.run(0, "snapshot")
			forgetter.run(0, "forget", "--yes", "leaky")

			late, early := other, forgetter
			if c.forgetterLate {
				late, early = early, late
			}
			var posts atomic.Int32
			h.onPost("receive-pack", func(w http.ResponseWriter, r *http.Request, git http.Handler) {
				if posts.Add(1) == c.post {
					if _, stderr, status := outcomeOf(early.command("push")); status != 0 {
						t.Error(stderr)
					}
				}
				git.ServeHTTP(w, r)
			})
			late.run(0, "push")
			early.run(0, "pull")
			peers := []*peer{forgetter, other, h.clone("fresh", "--no-encryption")}
			h.wantForgotten(had, peers...)
			for _, p := range peers {
				p.wantArchived("fork", fork)
			}
		})
	}
}

func TestARewriteDoesNotMakeOthersDownloadEverything(t *testing.T) {
	h := newGitHost(t)
	p := h.founder("--no-encryption")
	for _, session := range []string{"large", "larger", "largest"} {
		p.talk(session, 600_000)
		p.backUp()
	}
	other := h.clone("other", "--no-encryption")
	p.run(0, "forget", "--yes", "first")
	p.run(0, "push")
	h.sent.Store(0)
	if other.wantIn(other.run(0, "pull"), "dropped first"); h.sent.Load() > 16<<10 {
		t.Fatalf("the pull took %d bytes", h.sent.Load())
	}
	other.run(0, "verify")
}

func TestASharedBaseIsInTwoBundles(t *testing.T) {
	h := newGitHost(t)
	p := h.founder("--no-encryption")
	shared := p.talk("parent", 60_000)
	for i := range 4 {
		p.run(0, "snapshot")
		p.add(fmt.Sprint("fork", i), shared)
		p.talk(fmt.Sprint("fork", i), 500)
	}
	p.backUp()
	base, bundles := objects.Sum([]byte(shared)), map[string]bool{}
	for _, e := range h.entries(p) {
		if e.ID == base && len(e.Bases()) == 0 {
			bundles[e.bundle] = true
		}
	}
	fresh := h.clone("fresh", "--no-encryption")
	if spared, err := fresh.store().HasSpare(base); len(bundles) != 2 || !spared {
		t.Fatalf("the base is in %d bundles, and has a spare in the clone: %v (%v)", len(bundles), spared, err)
	}
}

// store reads the peer's objects directly, and lets go before its home is removed.
func (p *peer) store() *objects.Store {
	s := objects.At(p.inArchive(""))
	p.Cleanup(func() { p.must(s.Flush()) })
	return s
}
