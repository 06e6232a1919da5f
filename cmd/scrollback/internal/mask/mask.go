// Package mask hides secrets of well-known shapes. It cannot know a password
// that has no shape, so masked text still needs a look before it is shared.
package mask

import (
	"regexp"
	"strings"
	"sync"

	"scrollback/cmd/scrollback/internal/term"
)

// Masked stands where a secret was.
const Masked = "[masked]"

// A shape is a kind of secret.
type shape struct {
	start   string // literal, so that text without it costs one scan
	pattern *regexp.Regexp
	// alone is for a start so short that it also occurs inside ordinary words.
	alone bool
}

var shapes = sync.OnceValue(func() []shape {
	// The pattern's first group is hidden, or else all of it.
	of := func(start, rest string) shape {
		return shape{start: start, pattern: regexp.MustCompile(regexp.QuoteMeta(start) + rest)}
	}
	// A title can end in an ellipsis in the middle of a token.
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

// Text returns text without control characters, and with Masked in place of
// each token, private key and URL's password.
func Text(text string) string {
	// Colour codes go first, since one may lie inside a token.
	text = privateKeys(term.Safe(text))
	for _, s := range shapes() {
		if strings.Contains(text, s.start) {
			text = s.hide(text)
		}
	}
	return text
}

func (s shape) hide(text string) string {
	var out strings.Builder
	kept := 0
	for _, match := range s.pattern.FindAllStringSubmatchIndex(text, -1) {
		from, to := match[len(match)-2], match[len(match)-1]
		if !s.alone || !endsInWord(text[:from]) {
			out.Grow(len(text) - kept)
			out.WriteString(text[kept:from])
			out.WriteString(Masked)
			kept = to
		}
	}
	if kept == 0 {
		return text
	}
	out.WriteString(text[kept:])
	return out.String()
}

// endsInWord does not take the n of an escaped \n, or the 0 of %20, for a word.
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

// privateKeys hides all between a key's first and last lines. Where only one
// of those is there, as in the output of head or tail, it hides the base64 beside it.
func privateKeys(text string) string {
	const longestKey = 16 << 10
	if !strings.Contains(text, "PRIVATE KEY") {
		return text
	}
	var out strings.Builder
	between := func(stretch string, begun, ended bool) {
		switch {
		case begun && ended && len(stretch) <= longestKey:
			stretch = Masked + strings.Repeat("\n", strings.Count(stretch, "\n")) // lines keep their numbers
		case begun || ended:
			stretch = keyLine().ReplaceAllLiteralString(stretch, Masked)
		}
		out.WriteString(stretch)
	}
	at, begun := 0, false
	for _, match := range keyArmour().FindAllStringSubmatchIndex(text, -1) {
		ends := text[match[2]:match[3]] == "END"
		between(text[at:match[0]], begun, ends)
		out.WriteString(text[match[0]:match[1]])
		at, begun = match[1], !ends
	}
	between(text[at:], begun, false)
	return out.String()
}
