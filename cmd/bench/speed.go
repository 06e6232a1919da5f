package main

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"regexp"
	"slices"
	"strings"
)

// The corpus is only read. What must change, or hold known phrases, is in a second, small source.
func (b *bench) measureSpeed() {
	if !slices.ContainsFunc(strings.Fields("import idle turn hook rare blame common noliteral restore memory"), b.only.MatchString) {
		return
	}
	g := newGenerator()
	if b.corpus == "" {
		b.corpus = b.path("corpus")
		g.corpus(b.corpus)
	}
	b.env = append(b.env, "CLAUDE_CONFIG_DIR="+b.corpus)
	files := quote(b.corpus + "/projects")
	backup := timing{"restic backup -q " + files, "rm -rf restic; restic init -q; sync"}
	if b.wants("import") {
		b.compare("First snapshot", timing{"scrollback snapshot", "rm -rf archive; sync"}, "`restic backup`", backup, 3, 1.25)
	} else if !b.alone && (b.only.MatchString("common") || b.only.MatchString("restore")) {
		b.sh(backup.prepare + "; " + backup.command)
	}
	b.sh("scrollback snapshot; touch now; sync")
	if b.wants("restore") {
		const empty = "rm -rf restored; sync"
		b.compare("`restore --all`", timing{"scrollback restore --all --to restored", empty},
			"`restic restore`", timing{"restic restore -q latest --target restored", empty}, 3, 1)
		b.sh(empty)
	}
	b.measureSnapshots(g, timing{command: "find " + files + " -newer now"})
	b.measureSearches(g, files)
	if b.wants("memory") {
		b.measureMemory()
	}
}

// measureGrowth does it all again on the large corpus, beside the times already taken.
func (b *bench) measureGrowth() {
	b.sh("rm -rf archive restic extra turns")
	large := *b
	large.corpus, large.alone, large.rows = b.large, true, nil
	large.measureSpeed()
	for i, r := range large.rows {
		grown := row{work: "Ten times: " + r.work, ours: r.ours, memory: r.memory}
		if small := b.rows[i]; r.seconds > 0 {
			grown.beside, grown.theirs, grown.ratio, grown.target = "the corpus", small.ours, r.seconds/small.seconds, 12
		}
		b.rows = append(b.rows, grown)
	}
}

func (b *bench) addSource() {
	writeFile(b.path("archive", "config.toml"), fmt.Appendf(nil, "[[source]]\ndir = %q\n", b.path("extra")))
}

func (b *bench) measureSnapshots(g *generator, find timing) {
	const beside = "`find -newer`"
	if b.wants("idle") {
		b.compare("Snapshot with nothing new", timing{command: "scrollback snapshot"}, beside, find, 40, 3)
		b.compare("`log --all`", timing{command: "scrollback log --all"}, beside, find, 40, 3)
	}
	if b.wants("turn") {
		const runs = 30
		b.addSource()
		session := b.path("extra/projects/-bench/long.jsonl")
		writeFile(session, g.transcript("long", 20e6))
		for i := range runs + 2 {
			writeFile(b.path("turns", fmt.Sprint(i)), g.transcript("long", 20e3))
		}
		b.sh("scrollback snapshot")
		b.compare("Snapshot after one turn in a 20 MB session",
			timing{"scrollback snapshot", `t=turns/$(ls turns | head -n 1); cat $t >>` + quote(session) + `; rm $t`}, beside, find, runs, 8)
	}
	if b.wants("hook") {
		// The pause, which find gets too, lets the last run's detached worker go back to sleep.
		find.prepare = "sleep 0.4"
		b.compare("`snapshot --hook`, until it returns", timing{"scrollback snapshot --hook", find.prepare}, beside, find, 40, 1.5)
		b.sh("sleep 9") // for the last worker to end
	}
}

func (b *bench) measureSearches(g *generator, files string) {
	if b.wants("rare") {
		phrases := b.plantPhrases(g, files)
		for _, flags := range []string{"", " -i"} {
			var ours, theirs []float64
			for _, phrase := range phrases {
				our, their := b.medians(5, timing{command: "scrollback grep -F" + flags + " " + quote(phrase)},
					timing{command: "rg -F" + flags + " " + quote(phrase) + " " + files + " extra"})
				ours, theirs = append(ours, our), append(theirs, their)
			}
			ourMedian, theirMedian := median(ours), median(theirs)
			memory := b.peakMemory(timing{command: "scrollback grep -F" + flags + " " + quote(phrases[0])})
			b.rows = append(b.rows,
				row{"`grep" + flags + "` for a rare phrase, median of 20", duration(ourMedian), "`rg" + flags + "`", duration(theirMedian), ourMedian / theirMedian, 0.5, memory, ourMedian},
				row{"The same, p90", duration(ours[17]), "", duration(theirs[17]), ours[17] / theirs[17], 0, 0, 0})
		}
	}
	if b.wants("blame") {
		path := quote(b.mostTouchedFile())
		b.compare("`blame` on the most touched file", timing{command: "scrollback blame " + path},
			"`rg -lF`", timing{command: "rg -lF " + path + " " + files}, 20, 0.5)
	}
	if b.wants("common") {
		b.compare("`grep -c the`", timing{command: "scrollback grep -c the"},
			"`restic dump` piped to `rg -c`", timing{command: quote("sh", "-c", "restic dump latest / | rg -ac the")}, 3, 0.5)
	}
	if b.wants("noliteral") {
		pattern := quote(`\b\d{3}-\d{2}-\d{4}\b`)
		b.compare("`grep` for a pattern with no literal", timing{command: "scrollback grep " + pattern},
			"`rg`", timing{command: "rg " + pattern + " " + files}, 3, 1.5)
	}
}

// plantPhrases makes 20 phrases of 10 to 35 characters from the corpus's own
// words, drawn as often as they occur, and puts each in one to three transcripts.
func (b *bench) plantPhrases(g *generator, files string) (phrases []string) {
	words := regexp.MustCompile(`\b[A-Za-z][A-Za-z_]{1,19}\b`).FindAllString(b.sh("scrollback grep -m 20 --in prompt,reply,tool-input ' ' | cut -d: -f4- | head -c 4000000"), -1)
	rng := rand.New(rand.NewPCG(1, 0))
	b.addSource()
	for len(phrases) < 20 {
		phrase := words[rng.IntN(len(words))]
		for shortest := 10 + rng.IntN(22); len(phrase) < shortest; {
			phrase += " " + words[rng.IntN(len(words))]
		}
		if len(phrase) > 35 || strings.Count(b.sh("rg -liF "+quote(phrase)+" "+files+" | head"), "\n") > 1 {
			continue
		}
		for i := range 1 + rng.IntN(3) {
			session := fmt.Sprint("rare-", len(phrases), "-", i)
			writeFile(b.path("extra/projects/-bench", session+".jsonl"), slices.Concat(g.transcript(session, 200e3), g.prompt(session, phrase)))
		}
		phrases = append(phrases, phrase)
	}
	b.sh("scrollback snapshot")
	for _, phrase := range phrases {
		b.sh("scrollback grep -F " + quote(phrase)) // it fails if the phrase is not found
	}
	return phrases
}

func (b *bench) mostTouchedFile() string {
	touches := map[string]int{}
	for line := range strings.Lines(b.sh("scrollback blame --json /")) {
		var touch struct{ Path string }
		check(json.Unmarshal([]byte(line), &touch))
		touches[touch.Path]++
	}
	return slices.MaxFunc(slices.Sorted(maps.Keys(touches)), func(a, b string) int { return touches[a] - touches[b] })
}

// measureAging takes 3,000 snapshots of a turn each.
func (b *bench) measureAging() {
	const flags = " --archive aged --claude-dir aging"
	g := newGenerator()
	writeFile(b.path("aging/projects/-bench/first.jsonl"), g.prompt("first", "hello"))
	b.sh("scrollback snapshot" + flags + " && scrollback snapshot --archive young --claude-dir aging")
	for i := range 3000 {
		session := fmt.Sprint("s", i/50)
		appendFile(b.path("aging/projects/-bench", session+".jsonl"), g.transcript(session, 4000))
		b.sh("scrollback snapshot" + flags)
	}
	b.sh("scrollback verify" + flags)
	const open = "scrollback show --raw first --claude-dir aging --archive "
	last, first := b.medians(100, timing{command: open + "aged"}, timing{command: open + "young"})
	files := len(must(os.ReadDir(b.path("aged/store"))))
	b.rows = append(b.rows,
		row{"Opening the store after 3,000 snapshots", duration(last), "after the first", duration(first), last / first, 2, 0, 0},
		row{"Its files", fmt.Sprint(files), "the limit", "300", float64(files) / 300, 1, 0, 0})
}
