package rank

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"scrollback/archive/search"
	"scrollback/internal/postings"
	"scrollback/internal/words"
	"scrollback/objects"
)

// A phrase is some words that must occur together. The index has no positions,
// so it tells only which passages have all the words, and those must be read.
type phrase struct {
	text       string
	plain      string // see words.Plain
	candidates []postings.Posting
}

// addPhrase adds a quoted piece of the query, which has these words.
func (p *parser) addPhrase(text string, typed []typedWord) error {
	added := phrase{text: strings.TrimSpace(text), plain: words.Plain(text)}
	for i, word := range typed {
		k, err := p.lookUp(word)
		if err != nil {
			return err
		}
		if i == 0 {
			added.candidates = k.postings
		} else {
			added.candidates = intersection(added.candidates, k.postings)
		}
	}
	p.phrases = append(p.phrases, added)
	return nil
}

// intersection returns those postings of a whose passages are in b too.
func intersection(a, b []postings.Posting) (both []postings.Posting) {
	for _, p := range a {
		for len(b) > 0 && b[0].Passage < p.Passage {
			b = b[1:]
		}
		if len(b) > 0 && b[0].Passage == p.Passage {
			both = append(both, p)
		}
	}
	return both
}

// confirmPhrases reports whether a match has every phrase. It makes the best passage with the first phrase the match's best.
func (r *Ranking) confirmPhrases(ctx context.Context, m *match, phrases []phrase) (bool, error) {
	for i, p := range slices.Backward(phrases) {
		holder, err := r.findPhrase(ctx, p, m.candidates[i])
		if err != nil || holder.source == nil {
			return false, err
		}
		m.best = holder
	}
	return true, nil
}

// findPhrase returns a passage among candidates that has the phrase, or one with no
// source. It reads each block at most once, starting with that of the best candidate.
func (r *Ranking) findPhrase(ctx context.Context, p phrase, candidates []located) (located, error) {
	slices.SortStableFunc(candidates, func(a, b located) int {
		return cmp.Or(cmp.Compare(a.source.title, b.source.title), cmp.Compare(b.score, a.score)) // a title comes last
	})
	inSource := map[*source][]located{}
	for _, c := range candidates {
		inSource[c.source] = append(inSource[c.source], c)
	}
	for _, c := range candidates {
		group := inSource[c.source]
		if len(group) == 0 {
			continue
		}
		delete(inSource, c.source)
		read, err := r.read(c.source, group)
		if errors.Is(err, objects.ErrDamaged) {
			r.Gaps = append(r.Gaps, search.Gap{File: c.source.file, Err: err})
		} else if err := cmp.Or(err, ctx.Err()); err != nil {
			return located{}, err
		}
		for _, each := range group {
			if strings.Contains(words.Plain(words.Normalize(read[each.Hash].Text)), p.plain) {
				return each, nil
			}
		}
	}
	return located{}, nil
}
