package search

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"sync"
	"unicode"

	"scrollback/archive/internal/index"
)

// largestFolded is the longest text that is case-folded to see whether it holds
// the required literals. Folding a longer one would double it in memory.
const largestFolded = 4 << 20

var errLineBreak = errors.New(
	"a pattern is matched within one line, so it cannot hold a line break; give each line with -e")

// A matcher finds a query's patterns in lines of text. It is safe for concurrent use.
type matcher struct {
	regexp *regexp.Regexp
	// laterWord is set in a search for whole words. Both regexps then also match what
	// surrounds a word, which is their first group. This one finds no word at the very start.
	laterWord   *regexp.Regexp
	requirement *requirement
	exact       string // the one text that matches, if that is all there is to the query
}

// compile returns the matcher for a query, or an error that says what is wrong with its patterns.
func compile(q Query) (*matcher, error) {
	if len(q.Patterns) == 0 {
		return nil, errors.New("give a pattern to search for")
	}
	ignoreCase := q.IgnoreCase || q.SmartCase && !hasCapital(q)
	var alternatives []string
	for _, pattern := range q.Patterns {
		if strings.Contains(pattern, "\n") {
			return nil, errLineBreak
		}
		if q.Fixed {
			pattern = regexp.QuoteMeta(pattern)
		}
		flags := syntax.Perl
		if ignoreCase {
			flags |= syntax.FoldCase
		}
		// Each is parsed alone, so that one's flags or open \Q cannot reach the next.
		parsed, err := syntax.Parse(pattern, flags)
		if err != nil {
			return nil, fmt.Errorf("%w; use -F to search for the text as it is", err)
		}
		alternatives = append(alternatives, "(?:"+parsed.String()+")")
	}
	expression := strings.Join(alternatives, "|")
	parsed, err := syntax.Parse(expression, syntax.Perl)
	if err != nil {
		return nil, err
	}
	m := &matcher{requirement: shapeOf(parsed.Simplify()).required()}
	caseSensitiveLiteral := parsed.Op == syntax.OpLiteral && parsed.Flags&syntax.FoldCase == 0
	if caseSensitiveLiteral && !q.Word && !strings.ContainsAny(string(parsed.Rune), "\r\n\ufffd") {
		m.exact = string(parsed.Rune)
	}
	if q.Word { // \b knows only ASCII
		const notWord = `[^\pL\pN\pM_]`
		word := `(` + expression + `)(?:$|` + notWord + `)`
		if m.laterWord, err = regexp.Compile(notWord + word); err != nil {
			return nil, err
		}
		expression = `(?:^|` + notWord + `)` + word
	}
	m.regexp, err = regexp.Compile(expression)
	return m, err
}

// regexpSyntax matches the parts of a pattern whose capitals are not text, such as \W, \p{Greek} and (?P<Name>.
var regexpSyntax = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\\[pPx]\{[^}]*\}|\\[pP].|\\x..|\\.|\(\?P?<\w*>|\(\?[a-zA-Z-]*[:)]`)
})

// hasCapital reports whether any of the query's patterns asks for a capital letter.
func hasCapital(q Query) bool {
	return slices.ContainsFunc(q.Patterns, func(pattern string) bool {
		if !q.Fixed {
			pattern = regexpSyntax().ReplaceAllString(pattern, "")
		}
		return strings.ContainsFunc(pattern, unicode.IsUpper)
	})
}

// eachLine calls found with the number, from 0, and the offset of each line of
// text that matches. It folds into scratch.
func (m *matcher) eachLine(text string, scratch *[]byte, found func(number, offset int, line string)) {
	if m.exact != "" {
		m.eachExactLine(text, found)
		return
	}
	var folded []byte
	screened := m.requirement != nil && len(text) <= largestFolded
	if screened {
		*scratch = index.Fold((*scratch)[:0], text)
		folded = *scratch
		if !m.requirement.metByText(folded) {
			return
		}
	}
	number, offset := 0, 0
	for line := range strings.Lines(text) {
		var foldedLine []byte
		foldedLine, folded, _ = bytes.Cut(folded, []byte{'\n'})
		trimmed := trimLineEnd(line)
		if (!screened || m.requirement.metByText(foldedLine)) && m.regexp.MatchString(trimmed) {
			found(number, offset, trimmed)
		}
		number++
		offset += len(line)
	}
}

// eachExactLine is eachLine for a case-sensitive literal. It jumps from match to match, with no folding and no regexp.
func (m *matcher) eachExactLine(text string, found func(number, offset int, line string)) {
	for number, done := 0, 0; ; number++ {
		at := strings.Index(text[done:], m.exact)
		if at < 0 {
			return
		}
		start := done + strings.LastIndexByte(text[done:done+at], '\n') + 1
		line, _, more := strings.Cut(text[start:], "\n")
		number += strings.Count(text[done:start], "\n")
		found(number, start, trimLineEnd(line))
		if !more {
			return
		}
		done = start + len(line) + 1
	}
}

func trimLineEnd(line string) string {
	return strings.TrimSuffix(strings.TrimSuffix(line, "\n"), "\r")
}

// spans returns where the first matches in line start and end. A limit of -1 gives all.
func (m *matcher) spans(line string, limit int) [][2]int {
	var spans [][2]int
	if m.laterWord == nil {
		for _, match := range m.regexp.FindAllStringIndex(line, limit) {
			spans = append(spans, [2]int{match[0], match[1]})
		}
		return spans
	}
	// One space can both end a word and start the next, so each search goes on from the end of the word itself.
	from := 0
	for next := m.regexp; len(spans) != limit; next = m.laterWord {
		match := next.FindStringSubmatchIndex(line[from:])
		if match == nil {
			break
		}
		spans = append(spans, [2]int{from + match[2], from + match[3]})
		from += match[3]
	}
	return spans
}
