package postings

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"scrollback/archive/transcript"
)

// A model is the texts of the blocks that an index should have, one for each line.
type model map[Key][]string

func (m model) addTo(b *Builder, key Key) {
	var collected Collector
	for i, text := range m[key] {
		collected.Add(&transcript.Record{Line: i + 1, Events: []transcript.Event{{Kind: transcript.Prompt, Text: text}}}, 0)
	}
	b.Add(key, &collected)
}

// randomTerm returns a word that is its own term. Low numbers are common.
func randomTerm(rng *rand.Rand) string { return fmt.Sprint("w", rng.IntN(1+rng.IntN(3000))) }

// appendRandom appends a segment of new blocks to the file at path.
func (m model) appendRandom(t *testing.T, rng *rand.Rand, path string) {
	var b Builder
	for range 1 + rng.IntN(4) {
		key := Key(binary.LittleEndian.AppendUint64(make([]byte, 8), rng.Uint64()))
		m[key] = nil
		for range rng.IntN(30) {
			var text strings.Builder
			for range 1 + rng.IntN(40) {
				text.WriteString(randomTerm(rng) + " ")
			}
			m[key] = append(m[key], text.String())
		}
		m.addTo(&b, key)
	}
	if err := Append(path, b.Finish()); err != nil {
		t.Fatal(err)
	}
}

// check compares what the index says of some terms and a prefix with the model, for each block that it has.
func (m model) check(t *testing.T, rng *rand.Rand, ix *Index) (blocks int) {
	t.Helper()
	terms := []string{"a", "zzz"}
	for range 30 {
		terms = append(terms, randomTerm(rng))
	}
	prefix := fmt.Sprint("w", 10+rng.IntN(90))
	found, err := ix.Lookup(terms)
	longer, prefixErr := ix.LookupPrefix(prefix)
	if err != nil || prefixErr != nil {
		t.Fatal(err, prefixErr)
	}
	maps.Copy(found, longer)
	for key, texts := range m {
		block := ix.Block(key)
		if block == nil {
			continue
		}
		blocks++
		got, want := map[string]uint32{}, map[string]uint32{}
		for i, text := range texts {
			for word := range strings.FieldsSeq(text) {
				if slices.Contains(terms, word) || strings.HasPrefix(word, prefix) {
					want[fmt.Sprint(word, " on line ", i+1)]++
				}
			}
		}
		entries := block.AppendEntries(nil)
		for term, postings := range found {
			for _, p := range block.In(postings) {
				got[fmt.Sprint(term, " on line ", entries[p.Passage-block.First].Line)] = p.Count
			}
		}
		if !maps.Equal(got, want) {
			t.Fatalf("got %v, want %v", got, want)
		}
	}
	return blocks
}

func TestAppendingAndCompactingKeepJustTheLiveBlocks(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 0))
	path := filepath.Join(t.TempDir(), "words")
	m := model{}
	for range 25 {
		m.appendRandom(t, rng, path)
		if rng.IntN(3) == 0 {
			live := map[Key]bool{}
			for _, key := range slices.SortedFunc(maps.Keys(m), func(a, b Key) int { return bytes.Compare(a[:], b[:]) }) {
				live[key] = rng.IntN(4) > 0
			}
			maps.DeleteFunc(m, func(key Key, _ []string) bool { return !live[key] })
			ix := Open(path)
			if err := ix.Compact(path, live); err != nil || Overgrown(path, 0) {
				t.Fatalf("it is still overgrown, or: %v", err)
			}
			ix.Close()
		}
		ix := Open(path)
		if found := m.check(t, rng, ix); found != len(m) || len(ix.blocks) != len(m) {
			t.Fatalf("it has %d blocks, and %d of the %d that it should", len(ix.blocks), found, len(m))
		}
		ix.Close()
	}
}

func TestDamageLosesBlocksAndChangesNone(t *testing.T) {
	rng := rand.New(rand.NewPCG(2, 0))
	path := filepath.Join(t.TempDir(), "words")
	m := model{}
	for range 3 {
		m.appendRandom(t, rng, path)
	}
	sound, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	for try := range 3 * headerSize {
		damaged := slices.Clone(sound)
		switch at := rng.IntN(len(sound)); try % 3 {
		case 0:
			damaged[try/3] ^= 1 << rng.IntN(8)
		case 1:
			damaged[at] ^= 1 << rng.IntN(8)
		case 2:
			damaged = damaged[:at]
		}
		ix := &Index{blocks: map[Key]*Block{}}
		ix.Add(damaged)
		if m.check(t, rng, ix) == len(m) {
			t.Fatalf("damage %d went unnoticed", try)
		}
	}
}

// FuzzSegment gives any pages and table a sound header, so that the decoders see them.
func FuzzSegment(f *testing.F) {
	var b Builder
	model{{1}: {"one two two", "three"}}.addTo(&b, Key{1})
	seed := b.Finish()
	h, _ := readHeader(bytes.NewReader(seed), 0, int64(len(seed)))
	f.Add(seed[headerSize:][:h.PagesSize], seed[headerSize:][h.PagesSize:])
	f.Fuzz(func(t *testing.T, pages, table []byte) {
		body := slices.Concat(pages, table)
		h := header{Version, crc32.Checksum(body, castagnoli()), uint64(len(pages)), uint64(len(table))}
		start, _ := binary.Append(nil, binary.LittleEndian, h)
		ix := &Index{blocks: map[Key]*Block{}}
		ix.Add(append(start, body...))
		found, _ := ix.LookupPrefix("")
		for _, block := range ix.blocks {
			entries := block.AppendEntries(nil)
			for _, postings := range found {
				for _, p := range block.In(postings) {
					if p.Passage-block.First >= uint32(len(entries)) {
						t.Fatalf("passage %d is not one of the block's", p.Passage)
					}
				}
			}
		}
	})
}
