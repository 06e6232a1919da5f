package rank

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"scrollback/internal/parallel"
	"scrollback/internal/postings"
	"scrollback/internal/words"
)

// longestQuery is the most characters in a query. Each word that occurs nowhere costs a thousand lookups.
const longestQuery = 2000

// A keyword is one term of a query, or the terms that stand in for it.
type keyword struct {
	terms    map[string]bool
	postings []postings.Posting // of all its terms together
	passages int                // how many of the selected documents' passages have it
	weight   float64            // how rare it is among those
}

// A parsedQuery is a query in the index's terms.
type parsedQuery struct {
	keywords []*keyword
	pairs    [][2]int // of keywords that were typed next to each other
	phrases  []phrase

	corrected, unknown []string // see Ranking
}

// A typedWord is one word of a query.
type typedWord struct {
	text     string
	terms    []string // never none
	unspaced bool
	quoted   bool
	prefix   bool // it stands for every word that starts with it
}

func (w typedWord) isCommon() bool { return !w.prefix && words.IsCommon(words.Fold(w.text)) }

// A parser turns one query into keywords.
type parser struct {
	parsedQuery
	index     *postings.Index
	documents []*document
	numbers   map[string]int // of the keywords, by the term that was typed
	previous  int            // the number of the last keyword that was typed, or -1
}

// parse finds the keywords and phrases of q, and their postings. Whether a word occurs is judged by documents.
func (r *Ranker) parse(q Query, documents []*document) (*parsedQuery, error) {
	if utf8.RuneCountInString(q.Text) > longestQuery {
		return nil, fmt.Errorf("the query has over %d characters; a few words are enough", longestQuery)
	}
	p := parser{index: r.index, documents: documents, numbers: map[string]int{}, previous: -1}
	var typed []typedWord
	pieces := splitAtQuotes(words.Normalize(q.Text))
	for i, piece := range pieces {
		quoted := i%2 == 1
		inPiece := wordsIn(piece, quoted, q.Unfinished && i == len(pieces)-1)
		typed = append(typed, inPiece...)
		if quoted && len(inPiece) > 0 {
			if err := p.addPhrase(piece, inPiece); err != nil {
				return nil, err
			}
		}
	}
	if len(typed) == 0 {
		return nil, ErrNoWords
	}
	if telling := slices.DeleteFunc(slices.Clone(typed), typedWord.isCommon); len(telling) > 0 {
		typed = telling
	}
	for found := range parallel.Map(slices.Values(typed), p.find) {
		if err := p.addWord(found); err != nil {
			return nil, err
		}
	}
	return &p.parsedQuery, nil
}

// splitAtQuotes divides text so that every second piece is a quotation. A quote that is never closed starts none.
func splitAtQuotes(text string) []string {
	pieces := strings.Split(strings.NewReplacer("“", `"`, "”", `"`).Replace(text), `"`)
	if last := len(pieces) - 1; last%2 == 1 {
		return append(pieces[:last-1], pieces[last-1]+" "+pieces[last])
	}
	return pieces
}

// wordsIn lists the words of one piece of a query. If unfinished is set, a word that ends the piece is a prefix.
func wordsIn(piece string, quoted, unfinished bool) (typed []typedWord) {
	previousEnd := 0
	for word := range words.Split(piece) {
		if word.End == previousEnd {
			continue // it is the second half of the last pair of characters
		}
		previousEnd = word.End
		w := typedWord{text: word.In(piece), terms: words.Terms(word.In(piece)), unspaced: word.Unspaced, quoted: quoted}
		if word.Unspaced {
			w.prefix = strings.Count(words.Plain(w.text), " ") == 2 // one character is the start of many pairs
		} else {
			w.prefix = unfinished && word.End == len(piece)
		}
		if len(w.terms) > 0 {
			typed = append(typed, w)
		}
	}
	return typed
}

// A foundWord is a word of the query with its own keyword, or with the reason why that could not be looked up.
type foundWord struct {
	typedWord
	own *keyword
	err error
}

// find looks up a whole word. It changes nothing, so it can run for several at once.
func (p *parser) find(word typedWord) foundWord {
	own, err := p.lookUp(word)
	return foundWord{word, own, err}
}

// addWord adds the keywords of one word: its own, and those of its parts.
func (p *parser) addWord(word foundWord) error {
	own, err := word.own, word.err
	if err == nil && own.passages == 0 && !word.quoted && !word.unspaced {
		own, err = p.correct(word.typedWord)
	}
	if err != nil {
		return err
	}
	p.addKeyword(word.terms[0], own)
	for _, part := range word.terms[1:] {
		if words.IsCommon(part) {
			continue
		}
		found, err := p.index.Lookup([]string{part})
		if err != nil {
			return err
		}
		p.addKeyword(part, p.keywordOf(found))
	}
	return nil
}

// lookUp returns the keyword of a whole word.
func (p *parser) lookUp(word typedWord) (*keyword, error) {
	found, err := p.index.Lookup(word.terms[:1])
	if err != nil || !word.prefix {
		return p.keywordOf(found), err
	}
	start := words.Fold(word.text)
	longer, err := p.index.LookupPrefix(start)
	if err != nil {
		return nil, err
	}
	completed, err := p.index.Lookup(stems(words.Completions(start)))
	maps.Copy(found, longer)
	maps.Copy(found, completed)
	return p.keywordOf(found), err
}

// correct returns a keyword for the words that are one slip away from one that occurs nowhere.
func (p *parser) correct(word typedWord) (*keyword, error) {
	found, err := p.index.Lookup(stems(words.Corrections(words.Fold(word.text))))
	nearby := p.keywordOf(found)
	absent := &p.unknown
	if nearby.passages > 0 {
		absent = &p.corrected
	}
	if !slices.Contains(*absent, word.text) {
		*absent = append(*absent, word.text)
	}
	return nearby, err
}

func stems(folded []string) []string {
	for i, word := range folded {
		folded[i] = words.Stem(word)
	}
	return folded
}

// keywordOf returns a keyword that stands for all the terms that were found.
func (p *parser) keywordOf(found map[string][]postings.Posting) *keyword {
	k := &keyword{terms: map[string]bool{}}
	for term := range found {
		k.terms[term] = true
	}
	k.postings = union(slices.Collect(maps.Values(found)))
	k.passages = countIn(p.documents, k.postings)
	return k
}

// addKeyword adds a keyword unless it occurs nowhere, or its term was typed before, and pairs it with the one before.
func (p *parser) addKeyword(term string, k *keyword) {
	number, known := p.numbers[term]
	if !known {
		if k.passages == 0 {
			return
		}
		number = len(p.keywords)
		p.numbers[term] = number
		p.keywords = append(p.keywords, k)
	}
	pair := [2]int{min(p.previous, number), max(p.previous, number)}
	if p.previous >= 0 && p.previous != number && !slices.Contains(p.pairs, pair) {
		p.pairs = append(p.pairs, pair)
	}
	p.previous = number
}

// union merges lists of postings, and adds up the counts of a passage that is in several.
func union(lists [][]postings.Posting) []postings.Posting {
	switch len(lists) {
	case 0:
		return nil
	case 1:
		return lists[0]
	}
	a, b := union(lists[:len(lists)/2]), union(lists[len(lists)/2:])
	merged := make([]postings.Posting, 0, len(a)+len(b))
	for len(a) > 0 && len(b) > 0 {
		switch cmp.Compare(a[0].Passage, b[0].Passage) {
		case -1:
			merged = append(merged, a[0])
			a = a[1:]
		case 1:
			merged = append(merged, b[0])
			b = b[1:]
		default:
			merged = append(merged, postings.Posting{Passage: a[0].Passage, Count: a[0].Count + b[0].Count})
			a, b = a[1:], b[1:]
		}
	}
	return append(append(merged, a...), b...)
}
