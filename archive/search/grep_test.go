package search_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"scrollback/archive"
	"scrollback/archive/search"
	"scrollback/snapshot"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

var words = strings.Fields(`retry Retry RETRY budget invoice exporter_v2 Straße ſtraße \u212aelvin kelvin ΣΟΦΟΣ σοφος ข้อความ 한글검색 🚀 "quoted" back\slash <tag> 555-12-3456 a.b* x`)

type generator struct {
	*rand.Rand
	records int
}

func (g *generator) word() string {
	if g.IntN(4) == 0 {
		return fmt.Sprintf("rare%04d", g.IntN(3000))
	}
	return strings.ReplaceAll(words[g.IntN(len(words))], `\u212a`, "\u212a")
}

func (g *generator) text() string {
	text := "say"
	for range g.IntN(12) {
		text += []string{" ", " ", " ", "", "\n", "\r\n", "\t"}[g.IntN(7)] + g.word()
	}
	return text
}

// A block is a message's content as the naive search reads it.
type block struct {
	Type     string            `json:"type"`
	Text     string            `json:"text,omitempty"`
	Thinking string            `json:"thinking,omitempty"`
	Content  string            `json:"content,omitempty"`
	Input    map[string]string `json:"input,omitempty"`
}

type record struct {
	Type    string `json:"type"`
	UUID    string `json:"uuid"`
	Padding string `json:"signature"`
	Message struct {
		Content []block `json:"content"`
	} `json:"message"`
}

// padding spreads records over chunks, and matches queries where no search should look.
const padding = "retry budget "

func (g *generator) lines(n int) (lines []string) {
	for range n {
		g.records++
		r := record{Type: "assistant", UUID: fmt.Sprint("r", g.records), Padding: strings.Repeat(padding, g.IntN(2)*g.IntN(2500))}
		b := []block{{Type: "text", Text: g.text()}, {Type: "thinking", Thinking: g.text()}, {Type: "tool_use", Input: map[string]string{"command": g.text()}}, {Type: "tool_result", Content: g.text()}}[g.IntN(4)]
		if b.Type == "tool_result" || b.Type == "text" && g.IntN(2) == 0 {
			r.Type = "user"
		}
		r.Message.Content = []block{b}
		line, _ := json.Marshal(r)
		head, message, _ := strings.Cut(string(line), `"message"`)
		lines = append(lines, head+`"message"`+strings.ReplaceAll(message, "budget", []string{"budget", `b\u0075dget`}[g.IntN(2)]))
	}
	return lines
}

func (g *generator) pattern(depth int) string {
	literal := regexp.QuoteMeta(g.word())
	if depth == 0 {
		return literal
	}
	a, b := g.pattern(depth-1), g.pattern(g.IntN(depth))
	return []string{
		literal, a + " " + b, a + b, "(" + a + "|" + b + ")", a + ".*" + b, "(?:" + a + ")?" + b, "(?:" + a + ")+ ", "^" + a, a + "$",
		`\b` + a + `\b`, a + `[ \t]` + b, "(?i:" + a + ") " + b, `rare\d{2}[0-3]5`, `\d{3}-\d{2}`, "(?:" + a + "){0,2}" + b, "[^a-z]" + a,
	}[g.IntN(16)]
}

// naive decodes every record of every version with encoding/json, and scans each line of its text.
func naive(t *testing.T, history map[string][][]string, re *regexp.Regexp) (hits []string) {
	for path, versions := range history {
		seen := map[string]bool{}
		for _, line := range slices.Concat(versions...) {
			if seen[line] {
				continue
			}
			seen[line] = true
			var r record
			must(t, json.Unmarshal([]byte(line), &r))
			b := r.Message.Content[0]
			kind := map[string]string{"usertext": "prompt", "assistanttext": "reply", "assistantthinking": "thinking", "assistanttool_use": "tool-input", "usertool_result": "tool-output"}[r.Type+b.Type]
			for text := range strings.SplitSeq(b.Text+b.Thinking+b.Content+b.Input["command"], "\n") {
				if text = strings.TrimSuffix(text, "\r"); re.MatchString(text) {
					hits = append(hits, fmt.Sprintf("%s %s %q", path, kind, text))
				}
			}
		}
	}
	slices.Sort(hits)
	return hits
}

func grep(t *testing.T, dir string, q search.Query) (hits []string) {
	a, err := archive.Open(dir)
	must(t, err)
	gaps, err := search.Grep(t.Context(), a, q, func(hit *search.Hit) bool {
		hits = append(hits, fmt.Sprintf("%s %s %q", hit.Version.Path, hit.Kind, hit.Text))
		return true
	})
	must(t, err)
	must(t, a.Close())
	if len(gaps) > 0 {
		t.Fatal(gaps)
	}
	slices.Sort(hits)
	return hits
}

func TestGrepAgreesWithANaiveScanWithAndWithoutTheIndex(t *testing.T) {
	g := generator{Rand: rand.New(rand.NewPCG(1, 0))}
	source, dir := t.TempDir(), filepath.Join(t.TempDir(), "archive")
	history := map[string][][]string{}
	for round := range 5 {
		for i := range 6 {
			path := fmt.Sprintf([]string{"projects/-a/s%d.jsonl", "projects/-a/s0/subagents/agent-%d.jsonl"}[i%2], i)
			var lines []string
			if round > 0 {
				lines = history[path][round-1]
			}
			switch cut := g.IntN(len(lines) + 1); g.IntN(6) {
			case 0:
				lines = lines[:cut]
			case 1:
				lines = slices.Concat(lines[cut:], g.lines(3))
			default:
				lines = slices.Concat(lines, g.lines(g.IntN(1+40/(i+1))))
			}
			history[path] = append(history[path], lines)
			must(t, os.MkdirAll(filepath.Dir(filepath.Join(source, path)), 0o700))
			must(t, os.WriteFile(filepath.Join(source, path), []byte(strings.Join(lines, "\n")+"\n"), 0o600))
		}
		_, err := snapshot.Take(t.Context(), dir, snapshot.Options{Sources: []archive.Source{{Client: "claude", Dir: source}}})
		must(t, err)
	}
	for path := range history { // the naive scan need not wade through what no search reads
		for _, lines := range history[path] {
			for i, line := range lines {
				lines[i] = strings.ReplaceAll(line, strings.Repeat(padding, 10), "")
			}
		}
	}
	queries, matched := map[*search.Query][]string{}, 0
	for range 120 {
		q := search.Query{Patterns: []string{g.pattern(g.IntN(3))}, IgnoreCase: g.IntN(3) == 0}
		if g.IntN(5) == 0 {
			q.Patterns = append(q.Patterns, g.pattern(1))
		}
		expression := "(?:" + strings.Join(q.Patterns, ")|(?:") + ")"
		if q.IgnoreCase {
			expression = "(?i)" + expression
		}
		if queries[&q] = naive(t, history, regexp.MustCompile(expression)); len(queries[&q]) > 0 {
			matched++
		}
	}
	if matched < 50 || matched > 110 {
		t.Fatalf("%d of the queries match something, which tests too little", matched)
	}
	for _, literal := range append([]string{"retry budget", "budget\tx"}, words...) { // these take a path of their own
		queries[&search.Query{Patterns: []string{literal}, Fixed: true}] = naive(t, history, regexp.MustCompile(regexp.QuoteMeta(literal)))
	}
	index := filepath.Join(dir, "cache", "index")
	for _, state := range []string{"sound", "damaged", "missing"} {
		for q := range maps.Keys(queries) {
			if got := grep(t, dir, *q); !slices.Equal(got, queries[q]) {
				t.Fatalf("%+v with a %s index: got %d hits, want %d\n%q\n%q", *q, state, len(got), len(queries[q]), got, queries[q])
			}
		}
		if data, err := os.ReadFile(index); state == "sound" {
			must(t, err)
			clear(data[len(data)/3 : len(data)/2])
			must(t, os.WriteFile(index, data, 0o600))
		} else {
			must(t, os.RemoveAll(index))
		}
	}
}
