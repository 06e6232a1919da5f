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
	common  *rand.Zipf
	words   []string
	records int
}

func newGenerator() *generator {
	g := &generator{rng: rand.New(rand.NewPCG(1, 0)), words: strings.Fields("the to a of and in is it for return if func")}
	syllables := strings.Fields("ba co de fi gu ka lo me ni or pa qui re st tu ver wa ing tion er al _")
	for len(g.words) < 20_000 {
		word := syllables[g.rng.IntN(len(syllables)-1)]
		for range 1 + g.rng.IntN(3) {
			word += syllables[g.rng.IntN(len(syllables))]
		}
		g.words = append(g.words, word)
	}
	g.common = rand.NewZipf(g.rng, 1.3, 2, uint64(len(g.words)-1))
	return g
}

// text returns about size bytes as a JSON string.
func (g *generator) text(size int) []byte {
	var text strings.Builder
	for text.Len() < size {
		text.WriteString(g.words[g.common.Uint64()])
		text.WriteByte("        \n."[g.rng.IntN(10)])
	}
	return must(json.Marshal(text.String()))
}

func (g *generator) record(session, role, content, rest string) []byte {
	g.records++
	return fmt.Appendf(nil, `{"parentUuid":"%032x","cwd":"/src/bench","sessionId":%q,"version":"2.1.0","gitBranch":"main","type":%q,"message":{"id":"msg_%x","role":%[3]q,"content":%[5]s},"uuid":"%032x","timestamp":%q%s}`+"\n",
		g.records-1, session, role, g.rng.Uint64(), content, g.records, time.Unix(1767225600+10*int64(g.records), 0).UTC().Format(time.RFC3339), rest)
}

func (g *generator) prompt(session, text string) []byte {
	return g.record(session, "user", string(must(json.Marshal(text))), "")
}

// transcript returns one turn after another, until there are about size bytes.
func (g *generator) transcript(session string, size int) (lines []byte) {
	for step := 0; len(lines) < size; step++ {
		if step%8 == 0 {
			lines = append(lines, g.record(session, "user", string(g.text(150)), "")...)
		}
		output := g.text(min(size/4, 200+g.rng.IntN(5000)))
		lines = append(lines, g.record(session, "assistant", fmt.Sprintf(`[{"type":"text","text":%s},{"type":"tool_use","name":"Read","input":{"file_path":"/src/bench/%s.go"}}]`,
			g.text(300), g.words[g.rng.IntN(500)]), "")...)
		lines = append(lines, g.record(session, "user", fmt.Sprintf(`[{"type":"tool_result","content":%s}]`, output), fmt.Sprintf(`,"toolUseResult":{"content":%s}`, output))...)
	}
	return lines
}

// corpus writes a heavy user's history: 72 projects, 196 sessions and 1,226 subagents, about 1.2 GB.
func (g *generator) corpus(dir string) {
	size := func(mean float64) int { return int(mean * math.Exp(g.rng.NormFloat64()-0.5)) }
	for i := range 196 + 1226 {
		n := i % 196
		session := fmt.Sprintf("%08x-0000-4000-8000-000000000000", uint32(n+1)*0x9e3779b9)
		path, mean := filepath.Join(dir, "projects", fmt.Sprint("-src-project", n%72), session), 3.2e6
		if i >= 196 {
			path, mean = filepath.Join(path, "subagents", fmt.Sprintf("agent-a%x", g.rng.Uint64())), 0.44e6
		}
		writeFile(path+".jsonl", g.transcript(session, size(mean)))
	}
}
