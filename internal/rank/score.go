package rank

import (
	"cmp"
	"iter"
	"math"
	"slices"

	"scrollback/internal/parallel"
	"scrollback/internal/postings"
)

// A document's score has two halves of equal weight, each scaled so that the
// best document gets 1. One is the BM25 of the whole document, for the keywords and
// for each pair of neighbouring keywords in one passage. The other is the BM25 of its best passage.
const (
	saturation  = 1.2  // BM25's k1: how soon a repeated word stops counting
	lengthShare = 0.75 // BM25's b: how much a long text is held back
	pairWeight  = 0.4
	minorWeight = 0.5 // of a word in a command or an error
)

// rarity is BM25's inverse document frequency of a term that some of all texts have.
func rarity(some, all int) float64 {
	return math.Log(1 + (float64(all-some)+0.5)/(float64(some)+0.5))
}

// strength is BM25's weight for a term that a text has count times. The text's length is relative to the mean.
func strength(count, length float64) float64 {
	return count * (saturation + 1) / (count + saturation*(1-lengthShare+lengthShare*length))
}

// A located passage is one that a query has matched.
type located struct {
	source *source
	postings.Entry
	score float64
}

// A match is a document that has some of the keywords.
type match struct {
	*document
	counts     []float64   // of each keyword, and then of each pair
	topScore   float64     // of any one passage
	best       located     // the passage to show, which is the title only if no other matches
	candidates [][]located // for each phrase, the passages that have all its words
	score      float64
}

// score returns the documents that match, the best first and, between equals, the newer.
func score(q *parsedQuery, documents []*document) []*match {
	var terms float64
	var passages, matching int
	for _, d := range documents {
		terms += d.length
		passages += d.passages
	}
	for _, k := range q.keywords {
		k.weight = rarity(k.passages, passages)
		matching += k.passages
	}
	countShare := func(share []*document) []*match {
		c := counter{parsedQuery: q, meanLength: terms / float64(passages), family: -1}
		c.matching = float64(min(matching, passages)) / float64(max(1, passages))
		return c.countAll(share)
	}
	matches := slices.Concat(slices.Collect(parallel.Map(shares(documents), countShare))...)
	addScores(matches, len(q.keywords), len(documents), terms/float64(len(documents)))

	lacksPhrase := func(m *match) bool {
		return slices.ContainsFunc(m.candidates, func(passages []located) bool { return len(passages) == 0 })
	}
	matches = slices.DeleteFunc(matches, lacksPhrase)
	slices.SortStableFunc(matches, func(a, b *match) int {
		return cmp.Or(cmp.Compare(b.score, a.score), b.session.Ended.Compare(a.session.Ended))
	})
	return matches
}

// shares divides documents into a few runs for each core, and keeps every family in one run.
func shares(documents []*document) iter.Seq[[]*document] {
	const runsPerCore = 4
	size := len(documents)/(runsPerCore*parallel.Workers()) + 1
	return func(yield func([]*document) bool) {
		for rest := documents; len(rest) > 0; {
			end := min(size, len(rest))
			for end < len(rest) && rest[end].family == rest[end-1].family {
				end++
			}
			if !yield(rest[:end]) {
				return
			}
			rest = rest[end:]
		}
	}
}

// addScores gives each match its score, given how many keywords and documents there are, and the documents' mean length.
func addScores(matches []*match, keywords, documents int, meanLength float64) {
	if len(matches) == 0 {
		return
	}
	having := make([]int, len(matches[0].counts))
	for _, m := range matches {
		for i, count := range m.counts {
			if count > 0 {
				having[i]++
			}
		}
	}
	var topDocument, topPassage float64
	for _, m := range matches {
		var forKeywords, forPairs float64
		for i, count := range m.counts {
			part := rarity(having[i], documents) * strength(count, m.length/meanLength)
			if i < keywords {
				forKeywords += part
			} else {
				forPairs += part
			}
		}
		m.score = forKeywords + pairWeight*forPairs
		topDocument = max(topDocument, forKeywords)
		topPassage = max(topPassage, m.topScore)
	}
	for _, m := range matches {
		m.score = m.score/topDocument + m.topScore/topPassage
	}
}

// A counter counts the keywords in one document after another.
//
// It counts each passage once in a family. So history that a client wrote
// twice weighs no more for it, and a fork matches only by what is new in it.
type counter struct {
	*parsedQuery
	meanLength float64 // of a passage
	matching   float64 // about what share of all passages has a keyword

	family  int
	counted map[uint32]bool // the hashes of the family's passages that have matched
	room    int             // how many counted can hold without growing

	// These are of the block that is being counted.
	entries    []postings.Entry
	remaining  [][]postings.Posting // for each keyword
	candidates [][]postings.Posting // for each phrase
}

// countAll returns the matches among documents, in order.
func (c *counter) countAll(documents []*document) (matches []*match) {
	for _, d := range documents {
		if m := c.count(d); m != nil {
			matches = append(matches, m)
		}
	}
	return matches
}

// startFamily empties counted, given the family's first document. For common words a new
// map is much of the work, so it keeps the one that it has if that is of about the right size.
func (c *counter) startFamily(first *document) {
	c.family = first.family
	c.room = max(c.room, len(c.counted))
	expected := int(c.matching * float64(first.passages))
	if expected < c.room && c.room <= 16*expected {
		clear(c.counted)
		return
	}
	c.counted = make(map[uint32]bool, expected)
	c.room = expected
}

// markCounted adds a passage's hash to counted, and reports whether it is new there.
func (c *counter) markCounted(hash uint32) bool {
	before := len(c.counted)
	c.counted[hash] = true
	return len(c.counted) > before
}

// count returns what d has of the keywords, or nil if it has none.
func (c *counter) count(d *document) *match {
	if d.family != c.family {
		c.startFamily(d)
	}
	relativeMatched := len(c.counted) > 0
	m := &match{
		document:   d,
		counts:     make([]float64, len(c.keywords)+len(c.pairs)),
		candidates: make([][]located, len(c.phrases)),
	}
	for _, s := range d.sources {
		c.countSource(m, s)
	}
	// A fork's title is often its parent's with a word added.
	if m.best.source == nil || m.best.source.title != "" && relativeMatched {
		return nil
	}
	return m
}

// countSource adds to m the passages of one source that have any keyword, in order.
func (c *counter) countSource(m *match, s *source) {
	c.remaining = c.remaining[:0]
	for _, k := range c.keywords {
		c.remaining = append(c.remaining, s.indexed.In(k.postings))
	}
	passage, found := firstPassage(c.remaining)
	if !found {
		return
	}
	c.entries = s.indexed.AppendEntries(c.entries[:0])
	c.candidates = c.candidates[:0]
	for _, p := range c.phrases {
		c.candidates = append(c.candidates, s.indexed.In(p.candidates))
	}
	for ; found; passage, found = firstPassage(c.remaining) {
		entry := c.entries[passage-s.indexed.First]
		// A title counts even though it repeats the first prompt, since that names the work.
		if c.markCounted(entry.Hash) || s.title != "" {
			c.countPassage(m, passage, located{source: s, Entry: entry})
		}
		for i, list := range c.remaining {
			if startsWith(list, passage) {
				c.remaining[i] = list[1:]
			}
		}
	}
}

// countPassage adds to m a passage that is the first in some of the remaining lists.
func (c *counter) countPassage(m *match, passage uint32, at located) {
	weight := 1.0
	if at.Minor {
		weight = minorWeight
	}
	for i, list := range c.remaining {
		if startsWith(list, passage) {
			count := weight * float64(list[0].Count)
			m.counts[i] += count
			at.score += c.keywords[i].weight * strength(count, float64(at.Length)/c.meanLength)
		}
	}
	for i, pair := range c.pairs {
		if startsWith(c.remaining[pair[0]], passage) && startsWith(c.remaining[pair[1]], passage) {
			m.counts[len(c.keywords)+i] += weight
		}
	}
	m.topScore = max(m.topScore, at.score)
	if m.best.source == nil || at.score > m.best.score && at.source.title == "" {
		m.best = at
	}
	for i := range c.candidates {
		for len(c.candidates[i]) > 0 && c.candidates[i][0].Passage < passage {
			c.candidates[i] = c.candidates[i][1:]
		}
		if startsWith(c.candidates[i], passage) {
			m.candidates[i] = append(m.candidates[i], at)
		}
	}
}

func startsWith(list []postings.Posting, passage uint32) bool {
	return len(list) > 0 && list[0].Passage == passage
}

// firstPassage returns the lowest passage in any of some lists.
func firstPassage(lists [][]postings.Posting) (first uint32, found bool) {
	for _, list := range lists {
		if len(list) > 0 && (!found || list[0].Passage < first) {
			first = list[0].Passage
			found = true
		}
	}
	return first, found
}
