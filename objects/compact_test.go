package objects

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/dgraph-io/badger/v4"
	"github.com/dgraph-io/badger/v4/table"

	"scrollback/objects/internal/badgerfiles"
)

// manifestDraft is where durable.Replace writes first.
const manifestDraft = badger.ManifestFilename + ".tmp"

func manifestBytes(t *testing.T, s *Store) []byte {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(s.dir, badger.ManifestFilename))
	must(t, err)
	return data
}

func TestCompaction(t *testing.T) {
	t.Parallel()
	original := newStore(t)
	want := populate(t, original)
	long := manifestBytes(t, original)

	// due returns a copy of the store, whose next write compacts.
	due := func(t *testing.T) *Store {
		s := At(t.TempDir())
		must(t, os.CopyFS(s.dir, os.DirFS(original.dir)))
		t.Cleanup(func() { _ = s.Flush() })
		return s
	}
	wantCompacted := func(t *testing.T, s *Store) {
		t.Helper()
		put(t, s, []byte("the next batch"))
		files, err := badgerfiles.Inspect(s.dir)
		must(t, err)
		if len(files.Tables) != 2 || len(manifestBytes(t, s)) > 100 || present(t, filepath.Join(s.dir, manifestDraft)) {
			t.Fatalf("%d tables are left, or a long MANIFEST, or its draft", len(files.Tables))
		}
		wantContent(t, s, want)
	}

	t.Run("is done by a writer and not by a reader", func(t *testing.T) {
		s := due(t)
		wantContent(t, s, want)
		if !bytes.Equal(manifestBytes(t, s), long) {
			t.Fatal("a reader changed the MANIFEST")
		}
		wantCompacted(t, s)
	})
	t.Run("outlives a draft that a kill left", func(t *testing.T) {
		s := due(t)
		must(t, os.WriteFile(filepath.Join(s.dir, manifestDraft), long[:len(long)/2], 0o600))
		wantContent(t, s, want)
		wantCompacted(t, s)
	})
	t.Run("waits for the recovery from a kill", func(t *testing.T) {
		s := due(t)
		must(t, os.WriteFile(filepath.Join(s.dir, badgerfiles.OpenMarker), nil, 0o600))
		wantContent(t, s, want)
		if !bytes.Equal(manifestBytes(t, s), long) {
			t.Fatal("the recovery changed the MANIFEST")
		}
		wantCompacted(t, s)
	})
	t.Run("is refused if the MANIFEST misses a table", func(t *testing.T) {
		s := due(t)
		must(t, os.WriteFile(filepath.Join(s.dir, "999999.sst"), []byte("unlisted"), 0o600))
		_, err := s.Put([]Object{encode(t, s, []byte("refused"))})
		if !errors.Is(err, ErrBroken) || !bytes.Equal(manifestBytes(t, s), long) {
			t.Fatalf("got %v, or the MANIFEST has changed", err)
		}
	})
	t.Run("loses nothing if the merged table cannot be written", func(t *testing.T) {
		s := due(t)
		files, err := badgerfiles.Inspect(s.dir)
		must(t, err)
		must(t, os.WriteFile(filepath.Join(s.dir, badgerfiles.OpenMarker), nil, 0o600))
		must(t, os.Mkdir(table.NewFilename(compactAt+1, s.dir), 0o700))
		if err := files.Compact(); !errors.Is(err, os.ErrExist) || errors.Is(err, ErrBroken) {
			t.Fatalf("got %v", err)
		}
		must(t, os.Remove(table.NewFilename(compactAt+1, s.dir)))
		wantContent(t, s, want)
		wantCompacted(t, s)
	})
}

func TestCompactionsKeepEveryObjectAndTheNewestRef(t *testing.T) {
	t.Parallel()
	rng := rand.New(rand.NewPCG(7, 0))
	s := newStore(t)
	want := map[ID][]byte{}
	for range 2*compactAt + 2 {
		content := noise(rng, bulkBatch/2) // it stays in the tables, and so fills several
		want[Sum(content)] = content
		newest := Ref{Name: "newest", ID: Sum(content)}
		_, err := s.Put([]Object{encode(t, s, content)}, newest)
		must(t, err)
		if refs, err := s.Refs(); err != nil || !slices.Equal(refs, []Ref{newest}) {
			t.Fatalf("the refs are %v, %v", refs, err)
		}
	}
	wantContent(t, s, want)
	must(t, s.CheckFiles())
	files, err := badgerfiles.Inspect(s.dir)
	must(t, err)
	if merged := len(files.Tables) - files.LevelZero; merged < 2 || files.LevelZero != 2 {
		t.Fatalf("there are %d merged tables and %d others", merged, files.LevelZero)
	}
}

func TestSmallBatchesLeaveLargeTablesAlone(t *testing.T) {
	t.Parallel()
	rng := rand.New(rand.NewPCG(8, 0))
	s := newStore(t)
	want := map[ID][]byte{}
	putNoise := func(size int) {
		content := noise(rng, size)
		want[Sum(content)] = content
		newest := Ref{Name: "newest", ID: Sum(content)}
		_, err := s.Put([]Object{encode(t, s, content)}, newest)
		must(t, err)
		if refs, err := s.Refs(); err != nil || !slices.Equal(refs, []Ref{newest}) {
			t.Fatalf("the refs are %v, %v", refs, err)
		}
	}
	putNoise(bulkBatch / 2)
	before, err := badgerfiles.Inspect(s.dir)
	must(t, err)
	for range 3 * compactAt {
		putNoise(100)
	}
	wantContent(t, s, want)
	must(t, s.CheckFiles())
	after, err := badgerfiles.Inspect(s.dir)
	must(t, err)
	if !slices.Contains(after.Tables, slices.Max(before.Tables)) || len(after.Tables) > compactAt+2 {
		t.Errorf("the tables %v have become %v", before.Tables, after.Tables)
	}
}
