// Package mask hides secrets of well-known shapes. It cannot know a password
// that has no shape, so masked text still needs a look before it is shared.
package mask

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// Masked stands where a secret was.
const Masked = "[masked]"

// A shape is a kind of secret.
type shape struct {
	start   string // literal, so that text without it costs one scan
	pattern *regexp.Regexp
	// alone requires that the secret does not continue a word. It is set where start is so short
	// that ordinary words contain it.
	alone bool
}

// shapes returns the known kinds of secret. They are compiled on first use, to keep start-up fast.
var shapes = sync.OnceValue(func() []shape {
	// of makes a shape. The secret is the pattern's group if it has one, or else the whole match.
	of := func(start, rest string) shape {
		return shape{start: start, pattern: regexp.MustCompile(regexp.QuoteMeta(start) + rest)}
	}
	// token makes a shape of a prefix and at least so many characters of a class. It also matches
	// a token that an ellipsis cuts short, as happens in a title.
	token := func(start, kind, class, least string) shape {
		return of(start, kind+"(?:"+class+"{"+least+",}|"+class+"{4,}…)")
	}
	alone := func(s shape) shape {
		s.alone = true
		return s
	}
	const alnum, word = `[A-Za-z0-9]`, `[\w-]`
	return []shape{
		token("sk-", `(?:ant|proj|svcacct|admin|or)-`, word, "20"), // Anthropic, OpenAI, OpenRouter
		alone(token("sk-", "", alnum, "20")),
		token("sk_", `(?:live|test)_`, alnum, "16"), // Stripe
		token("rk_", `(?:live|test)_`, alnum, "16"),
		token("whsec_", "", alnum, "24"),
		token("gh", `[pousr]_`, alnum, "30"),
		token("github_pat_", "", `\w`, "30"),
		token("glpat-", "", word, "20"),
		token("xox", `[abeprs]-`, word, "10"), // Slack
		token("xapp-", `\d-`, word, "10"),
		of("hooks.slack.com/services/", `([\w/]{20,})`),
		token("AKIA", "", `[A-Z0-9]`, "16"), // Amazon
		alone(token("ASIA", "", `[A-Z0-9]`, "16")),
		of("secret_access_key", `["']?\s*[=:]\s*["']?([\w/+]{40})`),
		of("SECRET_ACCESS_KEY", `["']?\s*[=:]\s*["']?([\w/+]{40})`),
		token("AIza", "", word, "35"), // Google
		token("ya29.", "", word, "20"),
		token("GOCSPX-", "", word, "20"),
		token("npm_", "", alnum, "36"),
		token("pypi-AgE", "", word, "30"),
		alone(token("hf_", "", alnum, "30")),
		token("dckr_pat_", "", word, "20"),
		token("dop_v1_", "", alnum, "40"),
		alone(of("SG.", word+`{20,}\.`+word+`{20,}`)),
		token("AGE-SECRET-KEY-1", "", alnum, "50"),
		of("eyJ", word+`{8,}(?:\.eyJ`+word+`*(?:\.`+word+`*)?|…)`), // JSON web tokens
		of("Bearer ", `([\w.~+/-]{20,}=*)`),
		of("uthorization: Basic ", `([A-Za-z0-9+/]{8,}=*)`),
		of("://", `[^\s:/@"'<>\[]*:([^\s/"<>]+)@`),
		of("://", `[^\s:/@"'<>\[]*:([^\s/"<>@]+)…$`),
	}
})

// A Span is where a secret lies in a text: text[Start:End].
type Span struct{ Start, End int }

// Find returns the spans of the tokens, private keys and URLs' passwords in text. They are in order
// and do not overlap. A colour code can split a token, so drop those first from a terminal's output.
func Find(text string) []Span {
	spans := findPrivateKeys(text)
	for _, s := range shapes() {
		if strings.Contains(text, s.start) {
			spans = append(spans, s.find(text)...)
		}
	}
	return merge(spans)
}

// Text returns text with Masked in place of each secret that Find finds. The line feeds within a
// secret stay, so that the lines after it keep their numbers.
func Text(text string) string {
	spans := Find(text)
	if len(spans) == 0 {
		return text
	}
	var out strings.Builder
	out.Grow(len(text))
	copied := 0
	for _, span := range spans {
		out.WriteString(text[copied:span.Start])
		out.WriteString(Masked)
		out.WriteString(strings.Repeat("\n", strings.Count(text[span.Start:span.End], "\n")))
		copied = span.End
	}
	out.WriteString(text[copied:])
	return out.String()
}

// merge sorts spans, and joins those that overlap.
func merge(spans []Span) []Span {
	slices.SortFunc(spans, func(a, b Span) int { return cmp.Compare(a.Start, b.Start) })
	var merged []Span
	for _, span := range spans {
		last := len(merged) - 1
		if last >= 0 && span.Start < merged[last].End {
			merged[last].End = max(merged[last].End, span.End)
		} else {
			merged = append(merged, span)
		}
	}
	return merged
}

// find returns the spans of the secrets in text that have this shape.
func (s shape) find(text string) []Span {
	var spans []Span
	for _, match := range s.pattern.FindAllStringSubmatchIndex(text, -1) {
		span := Span{Start: match[len(match)-2], End: match[len(match)-1]}
		if !s.alone || !endsInWord(text[:span.Start]) {
			spans = append(spans, span)
		}
	}
	return spans
}

// endsInWord reports whether text ends in an ASCII letter or digit. The n of an escaped \n and the
// 0 of %20 do not count.
func endsInWord(text string) bool {
	n := len(text)
	if n == 0 || n >= 2 && text[n-2] == '\\' || n >= 3 && text[n-3] == '%' {
		return false
	}
	c := text[n-1]
	return c >= '0' && c <= '9' || c >= 'a' && c <= 'z' || c >= 'A' && c <= 'Z'
}

var (
	keyArmour = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`-----(BEGIN|END) [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----`)
	})
	keyLine = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`[A-Za-z0-9+/]{40,}=*`) })
)

// findPrivateKeys returns the spans between each key's BEGIN and END lines. Where only one of those
// lines is there, as in the output of head or tail, it returns the runs of base64 beside it.
func findPrivateKeys(text string) []Span {
	const longestKey = 16 << 10
	if !strings.Contains(text, "PRIVATE KEY") {
		return nil
	}
	var spans []Span
	add := func(stretch Span, afterBegin, beforeEnd bool) {
		switch {
		case afterBegin && beforeEnd && stretch.End-stretch.Start <= longestKey:
			spans = append(spans, stretch)
		case afterBegin || beforeEnd:
			for _, run := range keyLine().FindAllStringIndex(text[stretch.Start:stretch.End], -1) {
				spans = append(spans, Span{Start: stretch.Start + run[0], End: stretch.Start + run[1]})
			}
		}
	}
	start := 0
	afterBegin := false
	for _, match := range keyArmour().FindAllStringSubmatchIndex(text, -1) {
		isEnd := text[match[2]:match[3]] == "END"
		add(Span{Start: start, End: match[0]}, afterBegin, isEnd)
		start = match[1]
		afterBegin = !isEnd
	}
	add(Span{Start: start, End: len(text)}, afterBegin, false)
	return spans
}
