package main

import (
	"encoding/json"
	"log"
	"os"
	"slices"
	"strings"
	"time"
)

// unpackRanking unpacks the labelled set, and returns its directory. That is a
// home with a .claude, and queries.tsv, whose lines have a query and the ids of the sessions that answer it.
func (b *bench) unpackRanking() string {
	dir := b.current.path("ranking")
	if _, err := os.Stat(dir); err != nil {
		b.current.shell("mkdir ranking && zstd -dc --long=27 " + quote(b.ranking) + " | tar -x -C ranking")
	}
	return dir
}

// measureRanking adds how often search puts a right session first, and among the first five.
func (b *bench) measureRanking() {
	if b.ranking == "" {
		log.Print("no RANKING, so the rows on the quality of search are left out")
		return
	}
	home := b.unpackRanking()
	b.current.shell(quote("scrollback", "snapshot", "--archive", "ranked", "--claude-dir", home+"/.claude"))
	var queries, first, amongFive float64
	for line := range strings.Lines(string(must(os.ReadFile(home + "/queries.tsv")))) {
		fields := strings.Split(strings.TrimSpace(line), "\t")
		right := strings.FieldsFunc(fields[1], func(r rune) bool { return r == ',' || r == ' ' })
		at := slices.IndexFunc(b.firstFive(fields[0]), func(id string) bool { return slices.Contains(right, id) })
		queries++
		if at == 0 {
			first++
		}
		if at >= 0 {
			amongFive++
		}
	}
	b.rows = append(b.rows,
		row{work: "Queries for which `search` puts the right session first", unit: inItems, ours: first, beside: "all", theirs: queries},
		row{work: "The same, among the first five", unit: inItems, ours: amongFive, beside: "all", theirs: queries},
	)
}

// firstFive returns the ids of the sessions that rank best for a query.
func (b *bench) firstFive(query string) (ids []string) {
	command := append(strings.Fields("scrollback search --archive ranked --json -n 5 --"), strings.Fields(query)...)
	for line := range strings.Lines(b.current.shell(quote(command...) + " || test $? = 1")) {
		var hit struct {
			Session string `json:"session"`
		}
		check(json.Unmarshal([]byte(line), &hit))
		ids = append(ids, hit.Session)
	}
	return ids
}

// commonWords is the query that has the most postings.
const commonWords = "the and to of is"

// measureRankedSearch adds the time of search on the corpus, and the size of the word index.
// Ripgrep's side is its least work: reading every byte for a text that is nowhere.
func (b *bench) measureRankedSearch() {
	ripgrep := peer{"`rg -i`", search("rg -i 'a text that is nowhere' " + b.transcripts())}
	for _, query := range []string{"retry budget invoice", "file test error code run", "funcxion retrun", commonWords} {
		b.compare("`search "+query+"`", 20, task{command: "scrollback search " + query}, ripgrep)
	}
	index := must(os.Stat(b.current.path("archive", "cache", "words"))).Size()
	raw := leadingNumber(b.current.shell("find " + b.transcripts() + " -type f -exec cat {} + | wc -c"))
	b.addSizeRow("Size of the word index", index, "a hundredth of the transcripts", raw/100)
	rebuild := task{command: "scrollback search " + commonWords, prepare: "rm archive/cache/words"}
	b.runOnce("The same search, when the word index has been deleted", rebuild)
}

// measureLarge adds the memory that the largest verbs take on ten times the corpus.
func (b *bench) measureLarge() {
	if b.large == "" {
		log.Print("no LARGE, so the rows on ten times the corpus are left out")
		return
	}
	at := " " + quote("--archive", "large", "--claude-dir", b.large)
	b.runOnce("Ten times the corpus: first snapshot", task{command: "scrollback snapshot" + at})
	searching := task{command: "scrollback search " + commonWords + at}
	b.runOnce("Ten times the corpus: `search "+commonWords+"`", searching)
	searching.prepare = "rm large/cache/words"
	b.runOnce("The same search, when the word index has been deleted", searching)
	b.current.shell("rm -rf large")
}

// runOnce adds a row with the time and the memory of one run of a task.
func (b *bench) runOnce(work string, t task) {
	b.current.prepareFor(t)
	t.prepare = ""
	start := time.Now()
	memory := b.current.peakMemory(t)
	b.rows = append(b.rows, row{work: work, ours: time.Since(start).Seconds(), memory: memory})
}
