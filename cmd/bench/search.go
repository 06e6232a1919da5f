package main

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
)

// search returns the task for a command that exits with 1 if it finds nothing.
func search(command string) task { return task{command: command, mayExitOne: true} }

// measureSearches adds the rows for grep, search, blame and cat.
func (b *bench) measureSearches(g *generator) {
	if b.begins("rare") {
		phrases := b.drawRarePhrases()
		b.plant(g, "rare", phrases)
		b.measureRare("phrase", phrases, "")
		b.measureRare("phrase", phrases, " -i")
	}
	if b.begins("short") {
		words := slices.DeleteFunc(strings.Fields(shortWords), func(word string) bool { return !b.isRare(word) })
		b.plant(g, "short", words)
		b.measureRare("word of four or five letters", words, " -il")
	}
	if b.withPeers && b.begins("search") {
		b.measureRankedSearch()
	}
	if b.begins("blame") {
		path := quote(b.mostTouchedFile())
		ripgrep := peer{"`rg -lF`", search("rg -lF " + path + " " + b.transcripts())}
		b.compare("`blame` on the most touched file", 20, task{command: "scrollback blame " + path}, ripgrep)
	}
	if b.withPeers && b.begins("cat") {
		path := quote(b.mostTouchedFile())
		ripgrep := peer{"`rg -lF`", search("rg -lF " + path + " " + b.transcripts())}
		b.compare("`cat` on the most touched file", 20, task{command: "scrollback cat " + path}, ripgrep)
	}
	if b.begins("common") {
		dump := task{command: quote("sh", "-c", "restic dump latest / | rg -ac the")}
		restic := peer{"`restic dump` piped to `rg -c`", dump}
		b.compare("`grep -c the`", slowRuns, search("scrollback grep -c the"), restic)
	}
	if b.begins("noliteral") {
		pattern := quote(`\b\d{3}-\d{2}-\d{4}\b`)
		ripgrep := peer{"`rg`", search("rg " + pattern + " " + b.transcripts())}
		b.compare("`grep` for a pattern with no literal", slowRuns, search("scrollback grep "+pattern), ripgrep)
	}
}

// shortWords are real words, so that their parts are as common as those of any. Those that the corpus has are passed over.
const shortWords = "otter stern mango tulip heron crate lemur onion plumb scone tenor whisk kiwi yurt newt harp plum wasp moth oboe"

// measureRare times a search for each of some rare phrases, and adds the median and the 90th percentile.
func (b *bench) measureRare(kind string, phrases []string, flags string) {
	grep := func(phrase string) task { return task{command: "scrollback grep -F" + flags + " " + quote(phrase)} }
	var ours, theirs []float64
	var beside string
	for _, phrase := range phrases {
		ripgrep := task{command: "rg -F" + flags + " " + quote(phrase) + " " + b.transcripts() + " extra"}
		r := b.timeBeside(5, grep(phrase), peer{"`rg" + flags + "`", ripgrep})
		ours = append(ours, r.ours)
		theirs = append(theirs, r.theirs)
		beside = r.beside
	}
	work := "`grep" + flags + "` for a rare " + kind
	b.rows = append(b.rows, row{
		work:   fmt.Sprintf("%s, median of %d", work, len(phrases)),
		ours:   median(ours),
		beside: beside,
		theirs: median(theirs),
		memory: b.memoryOf(grep(phrases[0])),
	}, row{
		work:   work + ", p90",
		ours:   percentile90(ours),
		beside: beside,
		theirs: percentile90(theirs),
	})
}

// drawRarePhrases makes up 20 rare phrases.
func (b *bench) drawRarePhrases() (phrases []string) {
	rng := rand.New(rand.NewPCG(1, 0))
	words := b.corpusWords()
	for len(phrases) < 20 {
		if phrase := drawPhrase(rng, words); len(phrase) <= 35 && b.isRare(phrase) {
			phrases = append(phrases, phrase)
		}
	}
	return phrases
}

// plant archives each phrase in one to three new transcripts, whose ids start with prefix.
func (b *bench) plant(g *generator, prefix string, phrases []string) {
	for n, phrase := range phrases {
		for i := range 1 + n%3 {
			session := fmt.Sprint(prefix, "-", n, "-", i)
			transcript := slices.Concat(g.transcript(session, 200e3), g.prompt(session, phrase))
			for _, w := range b.builds() {
				writeFile(w.path("extra/projects/-bench", session+".jsonl"), transcript)
			}
		}
	}
	for _, w := range b.builds() {
		w.addExtraSource()
		w.shell("scrollback snapshot")
	}
}

// corpusWords returns the words of some of the corpus's messages, each as often as it occurs.
func (b *bench) corpusWords() []string {
	text := b.current.shell("scrollback grep -m 20 --in prompt,reply,tool-input ' ' | cut -d: -f4- | head -c 4000000")
	return regexp.MustCompile(`\b[A-Za-z][A-Za-z_]{1,19}\b`).FindAllString(text, -1)
}

// drawPhrase joins random words until they reach a random length of 10 to 31 characters.
func drawPhrase(rng *rand.Rand, words []string) string {
	phrase := words[rng.IntN(len(words))]
	length := 10 + rng.IntN(22)
	for len(phrase) < length {
		phrase += " " + words[rng.IntN(len(words))]
	}
	return phrase
}

// isRare reports whether at most one transcript has a phrase.
func (b *bench) isRare(phrase string) bool {
	names := b.current.shell("scrollback grep -l -i -F " + quote(phrase) + " | head -n 2")
	return strings.Count(names, "\n") <= 1
}

// mostTouchedFile returns the path that the most tool calls name.
func (b *bench) mostTouchedFile() string {
	touches := map[string]int{}
	for line := range strings.Lines(b.current.shell("scrollback blame --json /")) {
		var touch struct {
			Path string `json:"path"`
		}
		check(json.Unmarshal([]byte(line), &touch))
		touches[touch.Path]++
	}
	paths := slices.Sorted(maps.Keys(touches)) // sorted, so that a tie always ends the same way
	return slices.MaxFunc(paths, func(a, b string) int { return touches[a] - touches[b] })
}
