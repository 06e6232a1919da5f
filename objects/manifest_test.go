package objects

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"github.com/dgraph-io/badger/v4"
)

// manifestDraft is where durable.Replace writes first.
const manifestDraft = badger.ManifestFilename + ".tmp"

func manifestOf(t *testing.T, s *Store) (manifest badger.Manifest, data []byte) {
	t.Helper()
	path := filepath.Join(s.dir, badger.ManifestFilename)
	manifest, err := readManifest(path)
	must(t, err)
	data, err = os.ReadFile(path)
	must(t, err)
	return manifest, data
}

func TestLongManifest(t *testing.T) {
	t.Parallel()
	rng, original, want := rand.New(rand.NewPCG(7, 0)), newStore(t), map[ID][]byte{}
	var long []byte
	for manifest := (badger.Manifest{}); manifest.Deletions < shortenAt; manifest, long = manifestOf(t, original) {
		content := noise(rng, 100)
		want[put(t, original, content)] = content
	}
	aged := func(t *testing.T) *Store {
		s := At(t.TempDir())
		must(t, os.CopyFS(s.dir, os.DirFS(original.dir)))
		t.Cleanup(func() { _ = s.Flush() })
		return s
	}
	wantShortened := func(t *testing.T, s *Store) {
		t.Helper()
		put(t, s, []byte("the next batch"))
		if manifest, data := manifestOf(t, s); manifest.Deletions > 0 || len(data) > 100 || present(t, filepath.Join(s.dir, manifestDraft)) {
			t.Fatalf("the MANIFEST has %d deletions in %d bytes, or its draft is left", manifest.Deletions, len(data))
		}
		wantContent(t, s, want)
	}

	t.Run("is shortened by a writer, and compactions go on from there", func(t *testing.T) {
		s := aged(t)
		wantContent(t, s, want)
		if _, data := manifestOf(t, s); !bytes.Equal(data, long) {
			t.Fatal("a reader changed the MANIFEST")
		}
		wantShortened(t, s)
		later := map[ID][]byte{}
		for range compactAt + 1 {
			content := noise(rng, 100)
			later[put(t, s, content)] = content
		}
		wantContent(t, s, want)
		wantContent(t, s, later)
		must(t, s.CheckFiles())
	})
	t.Run("outlives a draft that a kill left", func(t *testing.T) {
		s := aged(t)
		must(t, os.WriteFile(filepath.Join(s.dir, manifestDraft), long[:len(long)/2], 0o600))
		wantContent(t, s, want)
		wantShortened(t, s)
	})
	t.Run("waits for the recovery from a kill", func(t *testing.T) {
		s := aged(t)
		must(t, os.WriteFile(filepath.Join(s.dir, openMarker), nil, 0o600))
		wantContent(t, s, want)
		if _, data := manifestOf(t, s); !bytes.Equal(data, long) {
			t.Fatal("the recovery changed the MANIFEST")
		}
		wantShortened(t, s)
	})
	t.Run("is left alone if it misses a table", func(t *testing.T) {
		s := aged(t)
		must(t, os.WriteFile(filepath.Join(s.dir, "999999.sst"), []byte("unlisted"), 0o600))
		_, err := s.Put([]Object{encode(t, s, []byte("refused"))})
		if _, data := manifestOf(t, s); !errors.Is(err, ErrBroken) || !bytes.Equal(data, long) {
			t.Fatalf("got %v, and a MANIFEST of %d bytes that had %d", err, len(data), len(long))
		}
	})
}
