package main

import (
	"encoding/json"
	"strings"
	"time"
)

// measureMemory runs the verbs that no other row covers, on the largest session.
func (b *bench) measureMemory() {
	id := quote(b.largestSession())
	var peak int64
	var worst string
	for _, verb := range []string{
		"verify", "status", "snapshot --rehash", "grep --raw -c the", "blame /", "versions ID", "show ID", "show --raw ID", "show --outline ID", "brief ID",
		"export ID --format html --out exported", "restore ID --repair --to exported", "verify --repair",
	} {
		if used := b.peakMemory(timing{command: "scrollback " + strings.Replace(verb, "ID", id, 1)}); used > peak {
			peak, worst = used, verb
		}
	}
	b.rows = append(b.rows, row{work: "The most memory of the other verbs: `" + worst + "`", memory: peak})

	// The clone is made early, so that deriving the key is no part of what is measured.
	b.sh("scrollback remote add backup.git && scrollback clone backup.git --archive cloned")
	for _, step := range []struct{ work, verb string }{
		{"First `push`, to a local path", "push"},
		{"First `pull`, as in `clone`", "pull --archive cloned"},
		{"`forget` of the largest session", "forget --yes " + id},
		{"The next `push`", "push"},
		{"The next `pull` on another machine", "pull --archive cloned"},
	} {
		start := time.Now()
		memory := b.peakMemory(timing{command: "scrollback " + step.verb})
		b.rows = append(b.rows, row{work: step.work, ours: duration(time.Since(start).Seconds()), memory: memory})
	}
	b.sh("rm -rf exported backup.git cloned")
}

func (b *bench) largestSession() string {
	type session struct {
		ID    string
		Bytes int64
	}
	var largest session
	for line := range strings.Lines(b.sh("scrollback log --all --json")) {
		var s session
		if check(json.Unmarshal([]byte(line), &s)); s.Bytes > largest.Bytes {
			largest = s
		}
	}
	return largest.ID
}
