package main

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"
)

// newLocalHost returns a host whose peers reach the repository by its path.
func newLocalHost(t *testing.T) *gitHost {
	h := newGitHost(t)
	h.url = h.path("r.git")
	return h
}

// pushThree pushes the sessions early, middle and late, each in a bundle of its own, and returns their contents.
func (p *peer) pushThree() map[string]string {
	contents := map[string]string{}
	for _, session := range []string{"early", "middle", "late"} {
		contents[session] = p.talk(session, 3000)
		p.run(0, "push")
	}
	return contents
}

// edit rewrites a file of the repository, or deletes it if change returns nil.
func (h *gitHost) edit(path string, change func([]byte) []byte) {
	h.Helper()
	data, err := os.ReadFile(path)
	h.must(err)
	h.must(os.Remove(path))
	if data = change(data); data != nil {
		h.must(os.WriteFile(path, data, 0o600))
	}
}

func (h *gitHost) loosePath(object string) string {
	hash := h.git("rev-parse", object)
	return h.path("r.git/objects", hash[:2], hash[2:])
}

func (h *gitHost) firstBlob(commit string) string {
	return strings.Fields(h.git("ls-tree", "--format=%(objectname)", commit))[0]
}

// pack moves all objects into one pack, without deltas, and returns its path.
func (h *gitHost) pack() string {
	h.git("repack", "-adf", "--window=0")
	packs, err := filepath.Glob(h.path("r.git/objects/pack/*.pack"))
	h.must(err)
	return packs[0]
}

func flipMiddleBit(data []byte) []byte {
	data[len(data)/2] ^= 1
	return data
}

func cutInHalf(data []byte) []byte { return data[:len(data)/2] }
func emptied(data []byte) []byte   { return data[:0] }
func deleted([]byte) []byte        { return nil }

// flipInPack packs the repository, and flips a bit in the middle of an object.
func (h *gitHost) flipInPack(object string) {
	hash := h.git("rev-parse", object)
	pack := h.pack()
	for line := range strings.Lines(h.git("verify-pack", "-v", pack)) {
		if fields := strings.Fields(line); fields[0] == hash {
			size, _ := strconv.Atoi(fields[3])
			offset, _ := strconv.Atoi(fields[4])
			h.edit(pack, func(data []byte) []byte {
				flipMiddleBit(data[offset : offset+size])
				return data
			})
			return
		}
	}
	h.Fatalf("%s is not in the pack", object)
}

// wantSound fails unless git itself can read all of the repository, as earlier releases need it to.
func (h *gitHost) wantSound() {
	h.Helper()
	h.git("fsck", "--strict", "--full")
	h.git("clone", "--quiet", "--mirror", "--no-local", ".", filepath.Join(h.TempDir(), "mirror.git"))
}

func TestOneDamagedBundleCostsOnlyItselfAndIsRepaired(t *testing.T) {
	for _, c := range []struct {
		session, object string
		change          func([]byte) []byte // nil flips a bit in a pack
		encrypted       bool
	}{
		{session: "middle", object: "blob", change: flipMiddleBit},
		{session: "middle", object: "blob", change: deleted},
		{session: "middle", object: "blob"},
		{session: "middle", object: "tree", change: cutInHalf},
		{session: "middle", object: "commit", change: deleted},
		{session: "middle", object: "commit"},
		{session: "late", object: "blob", change: cutInHalf, encrypted: true},
		{session: "late", object: "tree"},
		{session: "late", object: "commit", change: emptied},
	} {
		t.Run(c.session+" "+c.object, func(t *testing.T) {
			h := newLocalHost(t)
			var flags []string
			if !c.encrypted {
				flags = []string{"--no-encryption"}
			}
			p := h.founder(flags...)
			contents := p.pushThree()
			p.wantIn(p.run(0, "verify", "--remote"), "ok: 4 commits")
			commit := h.branches()[0] + map[string]string{"middle": "~1"}[c.session]
			object := map[string]string{"commit": commit, "tree": commit + "^{tree}", "blob": h.firstBlob(commit)}[c.object]
			if c.change == nil {
				h.flipInPack(object)
			} else {
				h.edit(h.loosePath(object), c.change)
			}

			p.wantIn(p.run(1, "verify", "--remote"), "damaged: session "+c.session)
			report := p.run(1, "verify", "--remote", "--json")
			if got := gjson.Get(report, "damaged.#.session").Raw; got != `["`+c.session+`"]` {
				t.Fatal(report)
			}
			p.wantIn(p.run(0, "remote", "show"), "the remote is damaged")
			fresh := h.newPeer("fresh")
			fresh.wantIn(fresh.run(3, append([]string{"clone", h.url}, flags...)...), "is damaged", "--remote --repair")
			fresh.run(1, "show", c.session)
			for session, content := range contents {
				if session != c.session {
					fresh.wantArchived(session, content)
				}
			}
			// It never had the bundle, so it must not throw away what is left of it.
			fresh.wantIn(fresh.run(1, "verify", "--remote", "--repair"), "the damage stays")

			p.wantIn(p.run(0, "verify", "--remote", "--repair"), "no damage")
			h.wantSound()
			fresh.run(0, "pull")
			fresh.wantArchived(c.session, contents[c.session])
			fresh.run(0, "verify")
			p.run(0, "forget", "--yes", "early")
			p.wantIn(p.run(0, "push"), "rewrote 1 branch")
			fresh.run(0, "verify", "--remote")
			for _, each := range []*peer{p, fresh} {
				if show := each.run(0, "remote", "show"); strings.Contains(show, "failed") {
					t.Fatal(show)
				}
			}
		})
	}
}

func TestAPullCompletesWhatRestedOnADamagedBundle(t *testing.T) {
	h := newLocalHost(t)
	p := h.founder("--no-encryption")
	p.talk("long", 1500_000)
	p.run(0, "push")
	content := p.talk("long", 3000)
	p.run(0, "push")
	h.edit(h.loosePath(h.firstBlob(h.branches()[0]+"~1")), flipMiddleBit)

	fresh := h.newPeer("fresh")
	fresh.wantIn(fresh.run(3, "clone", "--no-encryption", h.url), "lacks part of a version of projects/-src/long.jsonl")
	fresh.wantIn(fresh.run(1, "status"), "The archive is damaged")
	p.run(0, "verify", "--remote", "--repair")
	fresh.run(0, "pull")
	if status := fresh.run(1, "status"); strings.Contains(status, "damaged") { // it has no hooks
		t.Fatal(status)
	}
	fresh.wantArchived("long", content)
	fresh.run(0, "verify")
}

func TestASnapshotInSeveralBundlesSurvivesDamageToTheLast(t *testing.T) {
	h := newLocalHost(t)
	p := h.founder("--no-encryption")
	content := p.talk("early", 3000)
	noise := make([]byte, 17<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	p.write(".claude/projects/-src/first/tool-results/noise.bin", string(noise))
	p.wantIn(p.run(0, "push"), "pushed 1 commit")
	h.edit(h.loosePath(h.firstBlob(h.branches()[0]+"~1")), deleted)
	fresh := h.newPeer("fresh")
	fresh.wantIn(fresh.run(3, "clone", "--no-encryption", h.url), "noise.bin")
	fresh.wantArchived("early", content)
}

func TestDamageToGitsOwnFilesIsRepaired(t *testing.T) {
	for name, damage := range map[string]func(h *gitHost){
		"pack index": func(h *gitHost) { h.edit(strings.TrimSuffix(h.pack(), "pack")+"idx", cutInHalf) },
		"checksum of pack index": func(h *gitHost) {
			h.edit(strings.TrimSuffix(h.pack(), "pack")+"idx", func(data []byte) []byte { return append(data[:len(data)-1], ^data[len(data)-1]) })
		},
		"missing pack index": func(h *gitHost) { h.edit(strings.TrimSuffix(h.pack(), "pack")+"idx", deleted) },
		"end of pack":        func(h *gitHost) { h.edit(h.pack(), func(data []byte) []byte { return data[:len(data)-5] }) },
		"ref":                func(h *gitHost) { h.edit(h.path("r.git", h.branches()[0]), emptied) },
		"root's tip":         func(h *gitHost) { h.edit(h.loosePath("scrollback"), flipMiddleBit) },
		"root's first":       func(h *gitHost) { h.edit(h.loosePath("scrollback~1"), deleted) },
		"root's tree":        func(h *gitHost) { h.edit(h.loosePath("scrollback^{tree}"), flipMiddleBit) },
	} {
		t.Run(name, func(t *testing.T) {
			h := newLocalHost(t)
			p := h.founder("--no-encryption")
			content := p.talk("first", 3000)
			p.run(0, "push")
			damage(h)
			p.run(1, "verify", "--remote")
			fresh := h.newPeer("fresh")
			if name == "checksum of pack index" { // which git does not look at
				fresh.run(0, "clone", "--no-encryption", h.url)
			} else {
				fresh.run(3, "clone", "--no-encryption", h.url)
			}
			fresh.wantArchived("first", content)
			p.run(0, "verify", "--remote", "--repair")
			h.wantSound()
			fresh.run(0, "pull")
		})
	}
}

func TestARemoteThatLosesEveryObjectIsRepairedAgainAndAgain(t *testing.T) {
	h := newLocalHost(t)
	p := h.founder("--no-encryption")
	contents := p.pushThree()
	for range 2 {
		h.git("prune")
		h.edit(h.pack(), deleted)
		p.wantIn(p.run(1, "verify", "--remote"), "session early", "session late")
		p.run(0, "verify", "--remote", "--repair")
		h.clone("fresh", "--no-encryption").wantArchived("middle", contents["middle"])
	}
}

func TestADamagedKeyFileIsReplaced(t *testing.T) {
	h := newLocalHost(t)
	p := h.founder()
	key, armored := h.loosePath("scrollback:key.age"), h.loosePath("scrollback:key.age.asc")
	h.edit(key, flipMiddleBit)
	h.newPeer("fresh").run(3, "clone", h.url)
	p.env = []string{"SCROLLBACK_PASSPHRASE="}
	p.run(0, "verify", "--remote", "--repair")
	h.wantSound()

	h.edit(key, deleted)
	h.edit(armored, deleted)
	p.wantIn(h.newPeer("locked out").run(1, "clone", h.url), "key file is damaged")
	p.wantIn(p.run(1, "verify", "--remote", "--repair"), "a passphrase is needed")
	p.env = nil
	p.run(0, "verify", "--remote", "--repair")
	h.clone("later")
}

func TestPushesGoOnWhileTheRemoteIsDamaged(t *testing.T) {
	h := newLocalHost(t)
	p := h.founder("--no-encryption")
	contents := p.pushThree()
	h.edit(h.loosePath(h.branches()[0]), emptied)
	contents["later"] = p.talk("later", 3000)
	p.wantIn(p.run(3, "push"), "is damaged or missing", "pushed 2 commits")
	fresh := h.newPeer("fresh")
	fresh.run(3, "clone", "--no-encryption", h.url)
	for session, content := range contents {
		fresh.wantArchived(session, content)
	}
	p.run(0, "forget", "--yes", "early")
	p.wantIn(p.run(1, "push"), "stays on the remote while that is damaged")
	p.run(0, "verify", "--remote", "--repair")
	p.wantIn(p.run(0, "push"), "up to date")
	fresh.wantIn(fresh.run(0, "pull"), "dropped early")
	h.wantSound()
}

func TestDamageDoesNotHideARollback(t *testing.T) {
	h := newLocalHost(t)
	p := h.founder("--no-encryption")
	p.pushThree()
	branch := h.branches()[0]
	older := h.git("rev-parse", branch+"~1")
	h.edit(h.loosePath(h.firstBlob(branch+"~2")), flipMiddleBit)
	fresh := h.newPeer("fresh")
	fresh.run(3, "clone", "--no-encryption", h.url)
	h.write("r.git/"+branch, older+"\n")
	fresh.wantIn(fresh.run(1, "pull"), "rolled back")
	p.wantIn(p.run(1, "verify", "--remote", "--repair"), "rolled back")
}

func TestAFileThatCannotBeReadIsNotDamage(t *testing.T) {
	h := newLocalHost(t)
	p := h.founder("--no-encryption")
	contents := p.pushThree()
	// Unlike a file without permissions, a directory in its place stops root too.
	blob := h.loosePath(h.firstBlob(h.branches()[0]))
	h.must(os.Rename(blob, h.path("aside")))
	h.must(os.Mkdir(blob, 0o700))
	before := h.git("for-each-ref")
	fresh := h.newPeer("fresh")
	output := fresh.run(1, "clone", "--no-encryption", h.url) + p.run(1, "verify", "--remote", "--repair")
	if strings.Contains(output, "damaged") || h.git("for-each-ref") != before {
		t.Fatal(output)
	}
	h.must(os.Remove(blob))
	h.must(os.Rename(h.path("aside"), blob))
	fresh.run(0, "pull")
	fresh.wantArchived("late", contents["late"])
}

func TestALocalRepairFetchesPastADamagedBundle(t *testing.T) {
	h := newLocalHost(t)
	p := h.founder("--no-encryption")
	contents := map[string]string{}
	for _, session := range []string{"unlucky", "lucky"} {
		contents[session] = p.talk(session, 1500_000)
		p.run(0, "push")
	}
	p.must(os.RemoveAll(p.path(".claude")))
	for _, log := range p.storeFiles("*.vlog") {
		if info, err := os.Stat(log); err == nil && info.Size() > 1000 {
			p.flip(log, 0.5)
		}
	}
	p.wantIn(p.run(1, "verify"), "/unlucky.jsonl", "/lucky.jsonl")
	h.edit(h.loosePath(h.branches()[0]+"~1^{tree}"), deleted)
	p.wantIn(p.run(1, "verify", "--repair"), "/unlucky.jsonl")
	p.wantArchived("lucky", contents["lucky"])
	p.wantIn(p.run(1, "verify", "--remote", "--repair"), "lacks some of the objects too")
}

func TestVerifyRemoteSendsWhatWasNeverSentAndCountsWhatIsNotPushed(t *testing.T) {
	h := newGitHost(t)
	p := h.founder("--no-encryption")
	hurt := p.talk("hurt", 1500_000)
	p.run(0, "snapshot")
	p.flip(p.storeFiles("*.vlog")[0], 0.95)
	p.run(3, "push")
	p.wantIn(p.run(1, "verify", "--remote"), "damaged: session hurt")
	p.run(0, "verify", "--repair")
	p.run(0, "verify", "--remote", "--repair")
	h.clone("fresh", "--no-encryption").wantArchived("hurt", hurt)

	p.talk("new", 100)
	p.run(0, "snapshot")
	p.wantIn(p.run(0, "verify", "--remote"), "not pushed: 1 commit", "no damage")
	p.wantIn(p.run(0, "verify", "--remote", "--json"), `"ok":true`, `"unpushed_commits":1`)
}

func TestAnInterruptedCloneGoesOn(t *testing.T) {
	h := newGitHost(t)
	h.git("config", "core.compression", "0")
	h.git("config", "pack.window", "0")
	p := h.founder("--no-encryption")
	const bundles, each = 2, 2 << 20
	random := rand.NewChaCha8([32]byte{})
	for i := range bundles {
		noise := make([]byte, each)
		_, _ = random.Read(noise)
		p.write(fmt.Sprintf(".claude/projects/-src/first/tool-results/%d.bin", i), string(noise))
		p.run(0, "push")
	}
	h.onPost("upload-pack", func(w http.ResponseWriter, r *http.Request, git http.Handler) {
		recorder := httptest.NewRecorder()
		git.ServeHTTP(recorder, r)
		answer := recorder.Body.Bytes()
		_, _ = w.Write(answer[:min(len(answer), each*3/4)])
	})
	fresh := h.newPeer("fresh")
	fresh.wantIn(fresh.run(1, "clone", "--no-encryption", h.url), "cut short")
	fresh.wantIn(fresh.run(1, "pull"), "cut short")
	h.fault.Store(nil)
	h.sent.Store(0)
	fresh.run(0, "clone", "--no-encryption", h.url)
	if sent := h.sent.Load(); sent > each*3/4 {
		t.Fatalf("the last quarter took %d bytes", sent)
	}
	if left, err := filepath.Glob(fresh.inArchive("remote/pack-*")); len(left) > 0 || err != nil {
		t.Fatal(left, err)
	}
	fresh.run(0, "restore", "--all")
	want, err := readTree(p.path(".claude"))
	h.must(err)
	if got, err := readTree(fresh.path(".claude")); err != nil || treeDifference(want, got) != "" {
		t.Fatalf("%q differs: %v", treeDifference(want, got), err)
	}
}

func TestWhatAPowerCutLeavesStopsNoPush(t *testing.T) {
	h := newLocalHost(t)
	p := h.founder("--no-encryption")
	branch := h.branches()[0]
	tip := h.git("rev-parse", branch)
	before, err := readTree(p.inArchive("remote"))
	h.must(err)
	content := p.talk("first", 3000)
	p.run(0, "push")

	// Undo the push, but for an empty object and the lock on the ref.
	h.edit(h.loosePath(h.firstBlob(branch)), emptied)
	h.write("r.git/"+branch, tip+"\n")
	h.write("r.git/"+branch+".lock", "")
	earlier := time.Now().Add(-time.Hour)
	h.must(os.Chtimes(h.path("r.git", branch+".lock"), earlier, earlier))
	for name, data := range before {
		p.write(".local/share/scrollback/remote/"+name, data)
	}
	p.wantIn(p.run(0, "push"), "pushed 1 commit")
	h.wantSound()
	h.clone("fresh", "--no-encryption").wantArchived("first", content)

	// A repository that was only half made is finished.
	h.must(os.MkdirAll(h.path("half.git/objects/pack"), 0o700))
	p.run(0, "remote", "remove")
	p.run(0, "remote", "add", "--no-encryption", h.path("half.git"))
	p.run(0, "push")
}

func TestAPushNoticesCommitsThatTheArchiveHasLost(t *testing.T) {
	h := newLocalHost(t)
	p := h.founder("--no-encryption")
	older, err := readTree(p.inArchive(""))
	h.must(err)
	content := p.talk("second", 3000)
	p.run(0, "push")
	p.must(os.Remove(p.transcript("second")))
	for _, name := range []string{"store", "cache"} {
		h.must(os.RemoveAll(p.inArchive(name)))
	}
	for name, data := range older {
		if !strings.HasPrefix(name, "remote/") {
			p.write(".local/share/scrollback/"+name, data)
		}
	}
	p.wantIn(p.run(0, "push"), "pulled 1 commit")
	p.wantArchived("second", content)
}

func TestTheStateSurvivesDamageAndYieldsToAnEdit(t *testing.T) {
	h := newLocalHost(t)
	p := h.founder("--no-encryption")
	state := p.inArchive("remote/state.json")
	flipInURL := func(data []byte) []byte { return []byte(strings.Replace(string(data), "r.git", "s.git", 1)) }
	for _, damage := range []func([]byte) []byte{deleted, cutInHalf, flipInURL} {
		h.edit(state, damage)
		p.run(0, "pull")
	}
	h.must(os.Rename(h.url, h.path("moved.git")))
	h.edit(state, func(data []byte) []byte { return []byte(strings.Replace(string(data), "r.git", "moved.git", 1)) })
	p.run(0, "pull")
}
