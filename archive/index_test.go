package archive_test

import (
	"bytes"
	"fmt"
	"os"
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
