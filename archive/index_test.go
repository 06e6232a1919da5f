package archive_test

import (
	"bytes"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"scrollback/archive"
	"scrollback/archive/internal/index"
)

func TestAnIndexOfAnotherVersionIsRebuiltAlone(t *testing.T) {
	dir := archiveOf(t, clientFiles{"claude/projects/-shop/a.jsonl": claudePrompt("a1", 1, "count the stock", "")})
	want, err := os.ReadFile(index.Path(dir))
	if err != nil || len(want) == 0 {
		t.Fatalf("the index has %d bytes: %v", len(want), err)
	}
	archive.OutdateIndex(t, dir)
	if len(archive.Peek(dir)) != 1 {
		t.Fatal("the catalog went out of date with the index")
	}
	w, err := archive.Lock(dir)
	if err != nil {
		t.Fatal(err)
	}
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	if got, err := os.ReadFile(index.Path(dir)); err != nil || !bytes.Equal(got, want) {
		t.Errorf("a writer with nothing to add did not rebuild the index: %v", err)
	}
}

func TestLongBlocksAreIndexedAsTheyAreFromTheStore(t *testing.T) {
	t.Parallel()
	var text strings.Builder
	for i, size := range []int{10, 1200 << 10, 2200 << 10, 600 << 10, 3300 << 10, 1100 << 10} {
		padding := fmt.Sprintf(`,"padding":"%s"`, strings.Repeat(fmt.Sprint(i), size))
		text.WriteString(claudePrompt(fmt.Sprint("a", i), 1, fmt.Sprint("count crate ", i, i, i, i), padding))
	}
	dir := archiveOf(t, clientFiles{
		"claude/projects/-shop/a.jsonl": text.String(),
		"claude/projects/-shop/b.jsonl": strings.Replace(text.String(), `11"}`, `12"}`, 1), // its first long block is partly new
	})
	entries := func() map[index.Key]string {
		all := map[index.Key]string{}
		for entry := range index.Entries(index.Path(dir)) {
			all[entry.Key] = string(entry.AppendTo(nil))
		}
		return all
	}
	fresh := entries()
	if err := os.RemoveAll(filepath.Dir(index.Path(dir))); err != nil {
		t.Fatal(err)
	}
	openForTest(t, dir)
	if rebuilt := entries(); len(fresh) != 6 || !maps.Equal(fresh, rebuilt) {
		t.Errorf("the snapshot made %d entries, which differ from the %d made from the store", len(fresh), len(rebuilt))
	}
}

func TestARebuiltIndexHasEveryFileOfALargeCatalog(t *testing.T) {
	t.Parallel()
	const sessions = 2100 // the catalog is walked in batches, and this makes two
	files := clientFiles{}
	for i := range sessions {
		files[fmt.Sprintf("claude/projects/-shop/s%d.jsonl", i)] = claudePrompt(fmt.Sprint("a", i), 1, "count the stock", "")
	}
	dir := archiveOf(t, files)
	archive.OutdateIndex(t, dir)
	w, err := archive.Lock(dir)
	if err != nil {
		t.Fatal(err)
	}
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	keys := map[index.Key]bool{}
	for entry := range index.Entries(index.Path(dir)) {
		keys[entry.Key] = true
	}
	if len(keys) != sessions {
		t.Errorf("the index has %d of %d transcripts", len(keys), sessions)
	}
}
