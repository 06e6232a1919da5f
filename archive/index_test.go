package archive_test

import (
	"bytes"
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
