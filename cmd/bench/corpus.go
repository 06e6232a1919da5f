package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"
)

// measureCorpus adds the rows of time and memory on the corpus.
func (b *bench) measureCorpus() {
	g := newGenerator()
	if b.corpus == "" {
		b.corpus = b.current.path("corpus")
		g.writeCorpus(b.corpus)
	}
	for _, w := range b.builds() {
		w.corpus = b.corpus
	}
	b.current.shell("find " + b.transcripts() + " -type f -exec cat {} + >/dev/null") // to warm the cache

	b.measureImport()
	if b.begins("restore") {
		b.measureRestore()
	}
	find := peer{"`find -newer`", task{command: "find " + b.transcripts() + " -newer imported"}}
	if b.begins("idle") {
		b.compare("Snapshot with nothing new", 200, task{command: "scrollback snapshot"}, find)
		b.compare("`log --all`", 200, task{command: "scrollback log --all"}, find)
	}
	if b.begins("turn") {
		b.measureTurn(g, find)
	}
	if b.begins("hook") {
		b.measureHook(find)
	}
	b.measureSearches(g)
	if b.earlier == nil && b.begins("memory") {
		b.measureOtherVerbs()
	}
	if b.withPeers && b.begins("secrets") {
		b.measureSecrets()
	}
	if b.begins("remote") {
		b.measureRemote()
	}
}

// transcripts returns the corpus's directory of transcripts, quoted for a shell.
func (b *bench) transcripts() string { return quote(b.corpus + "/projects") }

// measureImport times the first snapshot, if that part is selected. In any case it
// leaves what the later parts need: the archives, and restic's repository.
func (b *bench) measureImport() {
	backup := task{command: "restic backup -q " + b.transcripts(), prepare: "rm -rf restic; restic init -q; sync"}
	if b.begins("import") {
		first := task{command: "scrollback snapshot", prepare: "rm -rf archive; sync"}
		b.compare("First snapshot", slowRuns, first, peer{"`restic backup`", backup})
	} else if b.withPeers && b.selects("common", "restore") {
		b.current.shell(backup.prepare + "; " + backup.command)
	}
	b.forEachBuild("scrollback snapshot && touch imported && sync")
}

func (b *bench) measureRestore() {
	const empty = "rm -rf restored; sync"
	ours := task{command: "scrollback restore --all --to restored", prepare: empty}
	theirs := task{command: "restic restore -q latest --target restored", prepare: empty}
	b.compare("`restore --all`", slowRuns, ours, peer{"`restic restore`", theirs})
	b.forEachBuild(empty)
}

// measureTurn times the snapshot that follows one turn of a long session.
func (b *bench) measureTurn(g *generator, find peer) {
	const runs = 30
	const session = "extra/projects/-bench/long.jsonl"
	start := g.transcript("long", 20e6)
	for _, w := range b.builds() {
		w.addExtraSource()
		writeFile(w.path(session), start)
	}
	for i := range runs + 2 { // one more to warm up, and one for the memory
		turn := g.transcript("long", 20e3)
		for _, w := range b.builds() {
			writeFile(w.path("turns", fmt.Sprintf("%02d", i)), turn)
		}
	}
	b.forEachBuild("scrollback snapshot")
	const appendNextTurn = `turn=turns/$(ls turns | head -n 1); cat $turn >>` + session + `; rm $turn`
	ours := task{command: "scrollback snapshot", prepare: appendNextTurn}
	b.compare("Snapshot after one turn in a 20 MB session", runs, ours, find)
}

// measureHook times how long the client waits for its hook.
func (b *bench) measureHook(find peer) {
	// The pause lets the last run's detached worker go back to sleep. To be fair, find gets it too.
	const pause = "sleep 0.4"
	find.task.prepare = pause
	b.compare("`snapshot --hook`, until it returns", 100, task{command: "scrollback snapshot --hook", prepare: pause}, find)
	time.Sleep(9 * time.Second) // for the last worker to end
}

// measureOtherVerbs adds the highest peak of memory among the verbs that no other row covers.
func (b *bench) measureOtherVerbs() {
	verbs := []string{
		"verify", "status", "snapshot --rehash", "grep --raw -c the", "blame /", "versions ID",
		"show ID", "show --raw ID", "show --outline ID", "brief ID", "export ID --format html --out exported",
		"restore ID --repair --to exported", "verify --repair",
	}
	id := quote(b.largestSession())
	var highest row
	for _, verb := range verbs {
		used := b.current.peakMemory(task{
			command:    "scrollback " + strings.Replace(verb, "ID", id, 1),
			mayExitOne: verb == "status" || strings.HasPrefix(verb, "grep "),
		})
		if used >= highest.memory {
			highest = row{work: "The most memory of the other verbs: `" + verb + "`", memory: used}
		}
	}
	b.rows = append(b.rows, highest)
	b.current.shell("rm -rf exported")
}

// A remoteStep is a verb that changes an archive or its remote, and so cannot simply be run again.
type remoteStep struct{ work, verb string }

// stepsToForget returns the steps by which a session leaves both archives and their remote.
func stepsToForget(session string) []remoteStep {
	return []remoteStep{
		{"`forget` of a large session", "forget --yes " + quote(session)},
		{"The next `push`", "push"},
		{"The next `pull` on another machine", "pull --archive cloned"},
	}
}

// measureRemote times push, pull and forget.
func (b *bench) measureRemote() {
	// The second archive joins while the remote is empty, so that deriving the key is not measured.
	b.forEachBuild("scrollback remote add backup.git && scrollback clone backup.git --archive cloned")
	b.rows = append(b.rows,
		b.measureStep(remoteStep{"First `push`, to a local path", "push"}),
		b.measureStep(remoteStep{"First `pull`, as in `clone`", "pull --archive cloned"}))

	// What a removal costs depends on the bundles in which the session happens to lie, so several are forgotten in turn.
	const removals = 7
	var runs [3][]row
	sessions := b.largestSessions()
	for _, session := range sessions[:min(removals, len(sessions))] {
		for i, step := range stepsToForget(session) {
			runs[i] = append(runs[i], b.measureStep(step))
		}
	}
	for _, rows := range runs {
		b.rows = append(b.rows, medianRow(rows))
	}
	b.forEachBuild("rm -rf backup.git cloned")
}

// measureStep runs a step once in each build.
func (b *bench) measureStep(step remoteStep) (r row) {
	t := task{command: "scrollback " + step.verb}
	if b.earlier != nil {
		t.prepare = "sync" // so that neither build waits for what the other wrote
		r = b.timeBeside(1, t, peer{})
	} else {
		start := time.Now()
		r.memory = b.current.peakMemory(t)
		r.ours = time.Since(start).Seconds()
	}
	r.work = step.work
	return r
}

// medianRow returns a row with the median times of some runs of one task, and their highest memory.
func medianRow(runs []row) row {
	r := runs[0]
	var ours, theirs []float64
	for _, run := range runs {
		ours = append(ours, run.ours)
		theirs = append(theirs, run.theirs)
		r.memory = max(r.memory, run.memory)
	}
	r.ours, r.theirs = median(ours), median(theirs)
	return r
}

// largestSession returns the id of the session with the most bytes.
func (b *bench) largestSession() string { return b.largestSessions()[0] }

// largestSessions returns the ids of all sessions, the one with the most bytes first.
func (b *bench) largestSessions() (ids []string) {
	type session struct {
		ID    string `json:"id"`
		Bytes int64  `json:"bytes"`
	}
	var sessions []session
	for line := range strings.Lines(b.current.shell("scrollback log --all --json")) {
		var s session
		check(json.Unmarshal([]byte(line), &s))
		sessions = append(sessions, s)
	}
	slices.SortStableFunc(sessions, func(x, y session) int { return cmp.Compare(y.Bytes, x.Bytes) })
	for _, s := range sessions {
		ids = append(ids, s.ID)
	}
	return ids
}
