package main

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"time"
)

// A generator makes seeded transcripts in Claude Code's format, of made-up words.
type generator struct {
	rng     *rand.Rand
	words   []string   // the most common first
	rank    *rand.Zipf // draws an index into words, as often as in real prose
	records int        // how many it has made; it numbers and dates the next
}

func newGenerator() *generator {
	rng := rand.New(rand.NewPCG(1, 0))
	words := strings.Fields("the to a of and in is it for return if func")
	syllables := strings.Fields("ba co de fi gu ka lo me ni or pa qui re st tu ver wa ing tion er al _")
	for len(words) < 20_000 {
		word := syllables[rng.IntN(len(syllables)-1)] // any but the underscore
		for range 1 + rng.IntN(3) {
			word += syllables[rng.IntN(len(syllables))]
		}
		words = append(words, word)
	}
	return &generator{rng: rng, words: words, rank: rand.NewZipf(rng, 1.3, 2, uint64(len(words)-1))}
}

// text returns about size bytes of words, as a JSON string.
func (g *generator) text(size int) string {
	const separators = "        \n." // mostly spaces
	var text strings.Builder
	for text.Len() < size {
		text.WriteString(g.words[g.rank.Uint64()])
		text.WriteByte(separators[g.rng.IntN(len(separators))])
	}
	return jsonString(text.String())
}

func jsonString(text string) string { return string(must(json.Marshal(text))) }

// record returns one line of a transcript. Content is JSON, and moreFields is empty or begins with a comma.
func (g *generator) record(session, role, content, moreFields string) []byte {
	const format = `{"parentUuid":"%032x","cwd":"/src/bench","sessionId":%q,"version":"2.1.0","gitBranch":"main",` +
		`"type":%q,"message":%s,"uuid":"%032x","timestamp":%q%s}` + "\n"
	g.records++
	message := fmt.Sprintf(`{"id":"msg_%x","role":%q,"content":%s}`, g.rng.Uint64(), role, content)
	timestamp := time.Date(2026, 1, 1, 0, 0, 10*g.records, 0, time.UTC).Format(time.RFC3339)
	return fmt.Appendf(nil, format, g.records-1, session, role, message, g.records, timestamp, moreFields)
}

// prompt returns the record of a prompt that a person typed.
func (g *generator) prompt(session, text string) []byte {
	return g.record(session, "user", jsonString(text), "")
}

// transcript returns about size bytes of records: a prompt, eight tool calls with their results, and so on.
func (g *generator) transcript(session string, size int) []byte {
	const (
		callFormat = `[{"type":"text","text":%s},` +
			`{"type":"tool_use","name":"Read","input":{"file_path":"/src/bench/%s.go"}}]`
		resultFormat = `[{"type":"tool_result","content":%s}]`
		// Claude Code writes each tool's output a second time.
		copyFormat = `,"toolUseResult":{"content":%s}`
	)
	var lines []byte
	for step := 0; len(lines) < size; step++ {
		if step%8 == 0 {
			lines = append(lines, g.record(session, "user", g.text(150), "")...)
		}
		output := g.text(min(size/4, 200+g.rng.IntN(5000)))
		call := fmt.Sprintf(callFormat, g.text(300), g.words[g.rng.IntN(500)])
		lines = append(lines, g.record(session, "assistant", call, "")...)
		result := fmt.Sprintf(resultFormat, output)
		lines = append(lines, g.record(session, "user", result, fmt.Sprintf(copyFormat, output))...)
	}
	return lines
}

// writeCorpus writes a heavy user's history, of about 1.2 GB, as a config directory.
func (g *generator) writeCorpus(dir string) {
	const (
		projects     = 72
		sessions     = 196
		subagents    = 1226
		sessionSize  = 3.2e6 // on average
		subagentSize = 0.44e6
	)
	for i := range sessions + subagents {
		n := i % sessions
		session := sessionID(n)
		path := filepath.Join(dir, "projects", fmt.Sprint("-src-project", n%projects), session)
		mean := sessionSize
		if i >= sessions {
			path = filepath.Join(path, "subagents", fmt.Sprintf("agent-a%x", g.rng.Uint64()))
			mean = subagentSize
		}
		size := mean * math.Exp(g.rng.NormFloat64()-0.5) // log-normal, with that mean
		writeFile(path+".jsonl", g.transcript(session, int(size)))
	}
}
