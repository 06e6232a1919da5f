package search_test

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"

	"scrollback/archive"
	"scrollback/archive/search"
	"scrollback/archive/transcript"
	"scrollback/snapshot"
)

// archiveFile returns an archive of one client's file.
func archiveFile(t *testing.T, client, path string, content []byte) *archive.Archive {
	t.Helper()
	source := archive.Source{Client: client, Dir: t.TempDir()}
	dir := filepath.Join(t.TempDir(), "archive")
	must(t, os.MkdirAll(filepath.Dir(filepath.Join(source.Dir, path)), 0o700))
	must(t, os.WriteFile(filepath.Join(source.Dir, path), content, 0o600))
	_, err := snapshot.Take(t.Context(), dir, snapshot.Options{Sources: []archive.Source{source}})
	must(t, err)
	a, err := archive.Open(dir)
	must(t, err)
	t.Cleanup(func() { must(t, a.Close()) })
	return a
}

func TestACompressedRolloutIsSearchedToItsEnd(t *testing.T) {
	const (
		path = "sessions/2026/03/01/rollout-2026-03-01T10-00-00-019c0001-aaaa-7000-8000-00000000000a.jsonl.zst"
		item = `{"timestamp":"2026-03-01T10:00:00Z","type":"response_item","payload":` +
			`{"type":"message","id":"m%d","role":"assistant","content":[{"text":"%s"}]}}` + "\n"
	)
	var compressed bytes.Buffer
	encoder, err := zstd.NewWriter(&compressed, zstd.WithEncoderLevel(zstd.SpeedFastest))
	must(t, err)
	// The hits lie at the start, after many runs of lines, and past a line that is too long to read.
	texts := []string{"hazel first"}
	texts = append(texts, slices.Repeat([]string{strings.Repeat("filler ", 15_000)}, 100)...)
	texts = append(texts, "hazel middle", strings.Repeat("x", transcript.MaxLine), "hazel last")
	for i, text := range texts {
		_, err := fmt.Fprintf(encoder, item, i, text)
		must(t, err)
	}
	must(t, encoder.Close())
	a := archiveFile(t, "codex", path, compressed.Bytes())

	for _, raw := range []bool{false, true} {
		var lines []int
		q := search.Query{Patterns: []string{"hazel"}, Raw: raw}
		gaps, err := search.Grep(t.Context(), a, q, func(hit *search.Hit) bool {
			lines = append(lines, hit.Line)
			return true
		})
		must(t, err)
		if want := []int{1, 102, 104}; !slices.Equal(lines, want) {
			t.Errorf("raw=%v: hits on lines %v, want %v", raw, lines, want)
		}
		if len(gaps) != 1 || !errors.Is(gaps[0].Err, search.ErrOversized) {
			t.Errorf("raw=%v: gaps %v, want the one long line", raw, gaps)
		}
	}
}
