package rank

import (
	"cmp"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"scrollback/archive"
	"scrollback/archive/transcript"
	"scrollback/internal/words"
)

// An Excerpt is the part of a hit's best passage that has the most of the query.
type Excerpt struct {
	File    *archive.File    // nil only for the title of a session that has no file to show
	Version *archive.Version // the file's Best, unless only an older one has the passage
	Line    int              // of the file, from 1
	Kind    transcript.Kind  // Other for a title
	Time    time.Time        // of the record, or else of the session

	Text  string   // one line, but not yet safe to print
	Marks [][2]int // the byte offsets at which the query's words start and end in Text
}

// Excerpt reads about size bytes of a hit's best passage. Mask, if set, is applied
// to the whole passage first. After an error, the Excerpt still says where the passage is.
// It is safe for concurrent use.
func (r *Ranking) Excerpt(hit *Hit, size int, mask func(string) string) (Excerpt, error) {
	s := hit.best.source
	read, err := r.read(s, []located{hit.best})
	passage := read[hit.best.Hash]
	e := Excerpt{
		File: s.file, Version: s.version, Line: hit.best.Line,
		Kind: passage.Kind, Time: cmp.Or(passage.time, hit.Session.Ended),
	}
	if s.title != "" {
		e.Kind = transcript.Other
		e.File = archive.Target{Session: hit.Session}.File()
		if e.File != nil {
			e.Version = e.File.Best()
		}
	} else {
		e.Line += s.block().LinesBefore
	}
	text := passage.Text
	if mask != nil {
		text = mask(text)
	}
	text = strings.Join(strings.Fields(words.Normalize(text)), " ")
	found := r.occurrences(text)
	from, to := r.densest(found, size)
	start, end := widen(text, from, to, size)
	e.cut(text, start, end, found)
	return e, err
}

// An occurrence is a word of a text that has a keyword.
type occurrence struct {
	words.Word
	keyword int
}

// occurrences lists, in order, each keyword that each word of text has.
func (r *Ranking) occurrences(text string) (found []occurrence) {
	keywordsOf := map[string][]int{}
	for word := range words.Split(text) {
		numbers, known := keywordsOf[word.In(text)]
		if !known {
			for _, term := range words.Terms(word.In(text)) {
				for i, k := range r.keywords {
					if k.terms[term] {
						numbers = append(numbers, i)
					}
				}
			}
			keywordsOf[word.In(text)] = numbers
		}
		for _, number := range numbers {
			found = append(found, occurrence{word, number})
		}
	}
	return found
}

// densest returns the offsets of the shortest stretch, of at most size bytes, whose different keywords weigh the most.
func (r *Ranking) densest(found []occurrence, size int) (from, to int) {
	inStretch := make([]int, len(r.keywords))
	var topWeight float64
	first := 0
	for last, added := range found {
		inStretch[added.keyword]++
		for first < last && (inStretch[found[first].keyword] > 1 || added.End-found[first].Start > size) {
			inStretch[found[first].keyword]--
			first++
		}
		var weight float64
		for i, count := range inStretch {
			if count > 0 {
				weight += r.keywords[i].weight
			}
		}
		if weight > topWeight || weight == topWeight && added.End-found[first].Start < to-from {
			topWeight = weight
			from, to = found[first].Start, added.End
		}
	}
	return from, to
}

// widen returns a stretch of text grown to about size bytes. What leads to it
// gets a third of the spare room, or more if little follows it.
func widen(text string, from, to, size int) (start, end int) {
	spare := max(0, size-(to-from))
	start = max(0, min(from-spare/3, len(text)-size))
	end = min(len(text), max(to, start+size))
	return nearestBreak(text, start, from), nearestBreak(text, end, to)
}

// nearestBreak moves an offset of text towards limit until it cuts no
// character in two, and on to a space if there is one near.
func nearestBreak(text string, offset, limit int) int {
	const near = 20
	step := cmp.Compare(limit, offset)
	for offset != limit && offset < len(text) && !utf8.RuneStart(text[offset]) {
		offset += step
	}
	if offset == 0 || offset == len(text) {
		return offset
	}
	for at := offset; at != limit && (at-offset)*step < near; at += step {
		if text[at] == ' ' {
			return at
		}
	}
	return offset
}

// cut sets Text to a stretch of text, with an ellipsis for what is left out at either end, and marks what was found in it.
func (e *Excerpt) cut(text string, start, end int, found []occurrence) {
	start = end - len(strings.TrimLeftFunc(text[start:end], unicode.IsSpace))
	if start > 0 {
		e.Text = "…"
	}
	shift := len(e.Text) - start
	e.Text += strings.TrimRightFunc(text[start:end], unicode.IsSpace)
	if end < len(text) {
		e.Text += "…"
	}
	for _, o := range found {
		if o.Start < start || o.End > end {
			continue
		}
		if last := len(e.Marks) - 1; last >= 0 && o.Start+shift <= e.Marks[last][1] {
			e.Marks[last][1] = o.End + shift
		} else {
			e.Marks = append(e.Marks, [2]int{o.Start + shift, o.End + shift})
		}
	}
}

// Marked returns Text with each stretch passed through plain or, if it is marked, through marked.
func (e *Excerpt) Marked(plain, marked func(string) string) string {
	var out strings.Builder
	at := 0
	for _, mark := range e.Marks {
		out.WriteString(plain(e.Text[at:mark[0]]))
		out.WriteString(marked(e.Text[mark[0]:mark[1]]))
		at = mark[1]
	}
	out.WriteString(plain(e.Text[at:]))
	return out.String()
}
