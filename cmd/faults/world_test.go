//go:build faults && linux

package faults

import (
	"bytes"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// The sessions of a world.
const (
	liveSession   = "aaaaaaaa-0000-4000-8000-000000000001" // it grows
	goneSession   = "bbbbbbbb-0000-4000-8000-000000000002" // the client deletes it, so the archive has the only copy
	secretSession = "cccccccc-0000-4000-8000-000000000003" // it is forgotten
	newSession    = "dddddddd-0000-4000-8000-000000000004" // it begins just before the run under test
)

// secretPrompt is in the secret session's transcript, its title and the prompt history.
const secretPrompt = "the password is correct-horse-battery"

// A world is the setting of one scenario: two machines and a remote, all in one
// directory. Its methods play the client and the user, and end the test if they fail.
type world struct {
	t       *testing.T
	rng     *rand.Rand
	here    machine // where the run under test happens
	other   machine
	remote  string
	written tree   // the last content of each file that a client wrote, and that was not forgotten
	secret  []byte // a side file of the secret session; being random, it is stored uncompressed
	records int
}

func newWorld(t *testing.T, dir string, round uint64) *world {
	scratch := scratchDir(t)
	w := &world{
		t:       t,
		rng:     rand.New(rand.NewPCG(*seed, round)),
		here:    machine{home: filepath.Join(dir, "home"), scratch: scratch},
		other:   machine{home: filepath.Join(dir, "other"), scratch: scratch},
		remote:  filepath.Join(dir, "remote.git"),
		written: tree{},
	}
	must(t, os.Mkdir(w.here.home, 0o700))
	must(t, os.Mkdir(w.other.home, 0o700))
	return w
}

// run runs scrollback on a machine.
func (w *world) run(m machine, args ...string) {
	w.t.Helper()
	must(w.t, m.run(args...))
}

// state returns what a snapshot, taken now, should be able to restore.
func (w *world) state() tree { return maps.Clone(w.written) }

func transcriptPath(session string) string { return "projects/-src/" + session + ".jsonl" }

// appendTo appends to a file in a machine's client directory.
func (w *world) appendTo(m machine, path, text string) {
	full := filepath.Join(m.clientDir(), path)
	must(w.t, os.MkdirAll(filepath.Dir(full), 0o700))
	file, err := os.OpenFile(full, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	must(w.t, err)
	_, err = file.WriteString(text)
	must(w.t, err)
	must(w.t, file.Close())
	if path != "history.jsonl" { // which is archived, but never restored
		w.written[path] += text
	}
}

// turn adds a prompt and a reply of a few kilobytes to a session.
func (w *world) turn(m machine, session, prompt string) {
	const record = `{"type":%q,"uuid":"r%d","sessionId":%q,"cwd":"/src","message":{"role":%[1]q,"content":%[4]q}}` + "\n"
	reply := fmt.Sprintf("%x", w.randomBytes(500+w.rng.IntN(4000)))
	w.records += 2
	w.appendTo(m, transcriptPath(session), fmt.Sprintf(record, "user", w.records-1, session, prompt))
	w.appendTo(m, transcriptPath(session), fmt.Sprintf(record, "assistant", w.records, session, reply))
	w.appendTo(m, "history.jsonl", fmt.Sprintf(`{"display":%q,"project":"/src","sessionId":%q}`+"\n", prompt, session))
}

func (w *world) randomBytes(size int) []byte {
	data := make([]byte, size)
	for i := range data {
		data[i] = byte(w.rng.Uint32())
	}
	return data
}

// writeSessions gives a machine its first three sessions. One has a side file that
// is large enough for the store to write a value log as well as a table.
func (w *world) writeSessions(m machine) {
	w.turn(m, liveSession, "add coupon codes")
	w.turn(m, goneSession, "why does the export time out?")
	w.appendTo(m, "projects/-src/"+goneSession+"/tool-results/large.txt", string(w.randomBytes(530<<10)))
	w.turn(m, secretSession, secretPrompt)
	w.secret = w.randomBytes(3000)
	w.appendTo(m, "projects/-src/"+secretSession+"/tool-results/secret.txt", string(w.secret))
}

// useForAWhile leaves a machine with an hourly run, a few snapshots, and a session that only its archive has.
func (w *world) useForAWhile(m machine) {
	w.writeSessions(m)
	w.run(m, "install", "--no-hooks")
	must(w.t, os.Remove(filepath.Join(m.clientDir(), transcriptPath(goneSession))))
	must(w.t, os.RemoveAll(filepath.Join(m.clientDir(), "projects/-src", goneSession)))
	for range 1 + w.rng.IntN(2) {
		w.turn(m, liveSession, "go on")
		w.run(m, "snapshot")
	}
}

// workOn adds a turn to one session and begins another.
func (w *world) workOn(m machine) {
	w.turn(m, liveSession, "now the tests")
	w.turn(m, newSession, "something else")
}

// dropSecret takes the secret session out of what should restore.
func (w *world) dropSecret() {
	maps.DeleteFunc(w.written, func(path, _ string) bool { return strings.Contains(path, secretSession) })
}

// holdsSecret reports whether data has the secret prompt, or either end of the secret side file.
// It looks for both ends because a file on the remote is cut into parts.
func (w *world) holdsSecret(data []byte) bool {
	const probe = 32
	return bytes.Contains(data, []byte(secretPrompt)) ||
		bytes.Contains(data, w.secret[:probe]) ||
		bytes.Contains(data, w.secret[len(w.secret)-probe:])
}

// checkSecretGone returns an error if any file in this machine's archive holds a byte of the secret session.
func (w *world) checkSecretGone() error {
	files, err := readTree(w.here.archiveDir())
	if err != nil {
		return err
	}
	for path, content := range files {
		if w.holdsSecret([]byte(content)) {
			return fmt.Errorf("forgotten bytes are in the archive's %s", path)
		}
	}
	return nil
}

// checkSecretGoneFromRemote returns an error if a branch of the remote, which must not be encrypted, holds any.
func (w *world) checkSecretGoneFromRemote() error {
	const script = `git -C "$0" rev-list --objects --all --no-object-names | git -C "$0" cat-file --batch`
	reachable, err := w.other.output("sh", "-c", script, w.remote)
	if err != nil {
		return err
	}
	if w.holdsSecret(reachable) {
		return fmt.Errorf("forgotten bytes are on a branch of %s", w.remote)
	}
	return nil
}

// checkClone returns an error unless a new machine can clone the remote, which
// must not be encrypted, and restore each file as it is in one of the trees.
func (w *world) checkClone(allowed ...tree) error {
	fresh := machine{home: filepath.Join(w.here.scratch, "fresh"), scratch: w.here.scratch}
	if err := os.RemoveAll(fresh.home); err != nil {
		return err
	}
	if err := os.Mkdir(fresh.home, 0o700); err != nil {
		return err
	}
	if err := fresh.run("clone", "--no-encryption", w.remote); err != nil {
		return err
	}
	return fresh.checkRestores(allowed...)
}
