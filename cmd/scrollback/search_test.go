package main

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"testing"
	"time"

	"scrollback/archive"
	"scrollback/internal/postings"
)

var searchSeeds = flag.Int("search-seeds", 1, "how many random histories the word index is tested with")

// chat appends some turns to a session. Their words come from a small stock, and one is the session's own.
func (m *machine) chat(session string, turns int) {
	stock := strings.Fields("cache cached retry retryBudget budget invoice export exports timeout the a of 数据库 lock_file")
	var lines strings.Builder
	for range turns {
		m.records++
		said := []string{"only" + session}
		for range 1 + m.rng.IntN(30) {
			said = append(said, stock[m.rng.IntN(1+m.rng.IntN(len(stock)))], fmt.Sprint("w", m.rng.IntN(5000)))
		}
		const format = `{"type":%q,"uuid":"r%d","padding":%q,"message":{"content":%q}}` + "\n"
		padding := strings.Repeat(".", m.rng.IntN(20_000)) // so that a session has several blocks
		fmt.Fprintf(&lines, format, []string{"user", "assistant"}[m.rng.IntN(2)], m.records, padding, strings.Join(said, " "))
	}
	m.add(session, lines.String())
}

// wantFreshResults fails unless a search gives what it does after the word index has been deleted.
// It then puts the index back as it was, so that the next steps meet all that has gathered in it.
func (p *peer) wantFreshResults(query ...string) (results string) {
	p.Helper()
	path := p.inArchive("cache/words")
	args := append([]string{"search", "--json", "-n", "0"}, query...)
	p.run(0, "log", "--all") // which catches up after a kill
	grown, readErr := os.ReadFile(path)
	results, _, status := p.try(args...)
	p.must(os.RemoveAll(path))
	fresh, stderr, freshStatus := p.try(args...)
	if results != fresh || status != freshStatus || status > 1 {
		p.Fatalf("%q gives, with status %d:\n%s\nand afresh, with status %d:\n%s%s", query, status, results, freshStatus, fresh, stderr)
	}
	if readErr == nil {
		p.must(os.WriteFile(path, grown, 0o600))
	}
	return results
}

// wantNotIndexed fails if the word index has a term, in any block, or if a copy of it was left behind.
func (p *peer) wantNotIndexed(term string) {
	p.Helper()
	index := postings.Open(p.inArchive("cache/words"))
	defer index.Close()
	found, err := index.Lookup([]string{term})
	p.must(err)
	if _, err := os.Stat(p.inArchive("cache/words.tmp")); len(found) > 0 || err == nil {
		p.Fatalf("the index still has %q, or has an unfinished copy", term)
	}
}

func TestSearchResultsEqualThoseOfAFreshIndex(t *testing.T) {
	for seed := range uint64(*searchSeeds) {
		t.Run(fmt.Sprint("seed-", seed), func(t *testing.T) { testRandomHistory(t, seed) })
	}
}

func testRandomHistory(t *testing.T, seed uint64) {
	host := newGitHost(t)
	peers := []*peer{host.founder("--no-encryption")}
	peers = append(peers, host.clone("desk", "--no-encryption"))
	rng := rand.New(rand.NewPCG(seed, 0))
	for _, p := range peers {
		p.rng = rng
		p.lendGit()
	}
	queries := [][]string{{"cache", "retry"}, {"invoce", "exporting", "w17"}, {`"the cache"`, "lock"}, {"the", "of"}, {"数据"}}
	sessions := []string{"s0", "s1", "s2", "s3"}
	usual := map[string]time.Duration{}
	rows := 0
	for step := range 24 {
		p := peers[rng.IntN(len(peers))]
		session := sessions[rng.IntN(len(sessions))]
		switch step % 6 {
		case 0, 1: // a session grows
			p.chat(session, 1+rng.IntN(60))
			p.killSometime(usual, "snapshot")
		case 2: // it is forked, or rewritten without its first line
			p.chat(session, 2)
			p.run(0, "snapshot")
			content := p.add(session, "")
			if rng.IntN(2) == 0 {
				session = fmt.Sprint("fork", step)
			} else {
				_, content, _ = strings.Cut(content, "\n")
			}
			p.must(os.WriteFile(p.transcript(session), []byte(content), 0o600))
			p.chat(session, 3)
			p.killSometime(usual, "snapshot")
		case 3:
			p.run(0, "push")
		case 4:
			p = peers[step/6%2]
			peers[1-step/6%2].run(0, "push")
			p.killSometime(usual, "pull")
		case 5: // one that has no fork is forgotten
			session = fmt.Sprint("doomed", step)
			p.chat(session, 5)
			p.run(0, "snapshot")
			p.killSometime(usual, "forget", "--yes", session)
			p.run(0, "snapshot") // which finishes any forgetting that was begun
			if _, _, status := p.try("show", session); status == 0 {
				p.run(0, "forget", "--yes", session)
			}
			p.wantNotIndexed("only" + session)
		}
		rows += strings.Count(p.wantFreshResults(queries[rng.IntN(len(queries))]...), "\n")
	}
	if rows < 24 {
		t.Errorf("the searches gave only %d rows in all", rows)
	}
}

func TestSearchNamesWhatItCannotCover(t *testing.T) {
	m := newMachine(t)
	const record = `{"type":"user","uuid":"%s","message":{"content":"%s"}}` + "\n"
	m.add("pasted", fmt.Sprintf(record, "p", "walrus "+strings.Repeat("filler ", postings.LongestPassage/7)+"narwhal"))
	m.expect(0, "snapshot")
	m.wantIn(m.expect(0, "search", "walrus"), "pasted:1\t", "pasted.jsonl: a part is too long to rank")
	m.wantIn(m.expect(1, "search", "narwhal"), "pasted:1:prompt:")
	m.wantIn(m.expect(2, "search", strings.Repeat("word ", 500)), "a few words are enough")
}

func TestSearchQuotesPassagesBeforeAndInALineOfSeveralChunks(t *testing.T) {
	m := newMachine(t)
	const record = `{"type":"user","uuid":"%s","padding":"%s","message":{"content":"%s"}}` + "\n"
	m.add("long", fmt.Sprintf(record, "a", "", "feed the walrus")+
		fmt.Sprintf(record, "b", strings.Repeat("x", 3<<20), "groom the narwhal")+
		fmt.Sprintf(record, "c", "", "count the puffins"))
	m.expect(0, "snapshot")
	for word, passage := range map[string]string{"walrus": "feed the", "narwhal": "groom the", "puffins": "count the"} {
		m.wantIn(m.expect(0, "search", "--json", word), passage+" "+word+`","`)
	}
}

func TestSearchWorksBesideAWriterWithoutItsIndex(t *testing.T) {
	m := newMachine(t)
	m.chat("first", 3)
	m.expect(0, "snapshot")
	m.must(os.Remove(m.inArchive("cache/words")))
	writer, err := archive.Lock(m.inArchive(""))
	m.must(err)
	m.wantIn(m.expect(0, "search", "onlyfirst"), "first:")
	if _, err := os.Stat(m.inArchive("cache/words")); err == nil {
		t.Error("the index was written without the writer lock")
	}
	m.must(writer.Close())
}
