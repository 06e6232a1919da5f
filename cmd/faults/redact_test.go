//go:build faults && linux

package faults

import (
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"

	"github.com/tidwall/gjson"
)

// A leak is a token that is in a world's sessions, and is to be redacted.
type leak struct {
	*world
	token, id     string
	before, after tree // what should restore
}

// plantLeak puts a token in two versions of a transcript, in the prompt history, and
// in a side file that only the archive has. That file is random, and so is stored uncompressed.
func plantLeak(w *world, m machine) leak {
	l := leak{world: w, token: "gh" + "p_" + hex.EncodeToString(w.randomBytes(18))}
	w.turn(m, liveSession, "use "+l.token)
	side := "projects/-src/" + liveSession + "/tool-results/leak.txt"
	w.appendTo(m, side, string(w.randomBytes(3000))+"\n"+l.token+"\n")
	w.run(m, "snapshot")
	must(w.t, os.Remove(filepath.Join(m.clientDir(), side)))
	w.turn(m, liveSession, "go on")
	w.run(m, "snapshot")

	listing, _ := m.command(w.t.Context(), programPath(), "secrets", "--json").Output() // its status is 3
	l.id = gjson.GetBytes(listing, `..#(kind=="github-token").id`).Str
	l.before, l.after = w.state(), tree{}
	for path, content := range l.before {
		l.after[path] = strings.ReplaceAll(content, l.token, "[redacted]"+strings.Repeat("*", len(l.token)-len("[redacted]")))
	}
	return l
}

// checkGoneFrom returns an error if any file below dir holds the token.
func (l leak) checkGoneFrom(dir string) error {
	files, err := readTree(dir)
	for path, content := range files {
		if strings.Contains(content, l.token) {
			return fmt.Errorf("the redacted token is in %s", filepath.Join(dir, path))
		}
	}
	return err
}

// job returns a run after which this machine's archive must be clean.
func (l leak) job(args ...string) job {
	if l.id == "" || l.checkGoneFrom(l.here.archiveDir()) == nil {
		l.t.Fatal("the token is not found even before it is redacted")
	}
	j := archivingJob(l.world, l.before, l.after, args...)
	j.checkDone = func() error { return errors.Join(l.checkGoneFrom(l.here.archiveDir()), l.here.checkRestores(l.after)) }
	return j
}

func prepareRedact(w *world) job {
	w.useForAWhile(w.here)
	l := plantLeak(w, w.here)
	j := l.job("redact", "--yes", l.id)
	checkArchive := j.checkDone
	j.checkDone = func() error { return errors.Join(l.checkGoneFrom(w.here.clientDir()), checkArchive()) }
	// Either the next snapshot finishes the redaction, or the finding is still there and can be redacted.
	j.rerun = func() error {
		if err := w.here.run("snapshot"); err != nil {
			return err
		}
		restored, err := w.here.restoreAll()
		switch {
		case err != nil:
			return err
		case maps.Equal(restored, l.after):
			err = w.here.run("redact", "--yes", "--reapply") // for a client's file that the run has named as not cleaned
		default:
			err = w.here.run(j.args...)
		}
		return errors.Join(err, w.here.run("snapshot"))
	}
	return j
}

func preparePullRedaction(w *world) job {
	shareRemote(w)
	l := plantLeak(w, w.other)
	w.run(w.other, "push")
	w.run(w.here, "pull")
	w.run(w.other, "redact", "--yes", l.id)
	w.run(w.other, "push")
	return l.job("pull")
}
