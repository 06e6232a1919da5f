package objects

import (
	"errors"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"testing"

	"github.com/dgraph-io/badger/v4"

	"scrollback/objects/internal/badgerfiles"
)

func TestASalvageThatCannotReadStops(t *testing.T) {
	t.Parallel()
	s := newStore(t)
	want := populate(t, s)
	files, err := badgerfiles.List(s.dir)
	must(t, err)
	// A link to itself can be listed but not opened, even by root.
	log, hidden := files.Logs[0], filepath.Join(t.TempDir(), "log")
	must(t, os.Rename(log, hidden))
	must(t, os.Symlink(log, log))
	if err := s.CheckFiles(); !errors.Is(err, syscall.ELOOP) || errors.Is(err, ErrBroken) {
		t.Fatalf("the check gives %v", err)
	}
	if err := s.Salvage(); !errors.Is(err, syscall.ELOOP) || len(s.SetAside()) > 0 {
		t.Fatalf("the salvage gives %v, and set aside %v", err, s.SetAside())
	}
	must(t, os.Rename(hidden, log))
	wantContent(t, s, want)
}

func TestASetAsideStoreIsReadWithoutItsManifest(t *testing.T) {
	t.Parallel()
	rng, s := rand.New(rand.NewPCG(8, 0)), newStore(t)
	want := populate(t, s)
	base := noise(rng, 3000)
	grown := slices.Concat(base, noise(rng, 100))
	want[put(t, s, grown, put(t, s, base))] = grown
	_, err := s.Put(nil, Ref{"name", Sum(base)})
	must(t, err)
	must(t, s.Rewrite(nil, nil, true))
	dir := s.SetAside()[0]
	must(t, os.Remove(filepath.Join(dir, badger.ManifestFilename)))

	ids := []ID{Sum([]byte("never stored"))}
	for id := range want {
		ids = append(ids, id)
	}
	must(t, s.ReadSetAside(dir, ids, func(content []byte) error {
		if want[Sum(content)] == nil {
			t.Error("it found content that was not asked for")
		}
		delete(want, Sum(content))
		return nil
	}))
	refs, err := SetAsideRefs(dir)
	if len(want) > 0 || err != nil || !slices.Equal(refs, []Ref{{"name", Sum(base)}}) {
		t.Fatalf("%d objects were not found; the refs are %v, %v", len(want), refs, err)
	}
}

// The writer of a table that cannot be made would try again for ever.
func TestATableThatCannotBeWrittenIsAnErrorAndLosesNothing(t *testing.T) {
	t.Parallel()
	s, content := newStore(t), []byte("only in the write-ahead log")
	obstacle := filepath.Join(s.dir, "000001.sst")
	err := s.update(0, func(b *batch) error {
		must(t, os.Mkdir(obstacle, 0o700))
		_, err := b.putUnlessSound(encode(t, s, content))
		return err
	})
	if err == nil || errors.Is(err, ErrBroken) {
		t.Fatalf("got %v", err)
	}
	must(t, os.Remove(obstacle))
	wantContent(t, s, map[ID][]byte{Sum(content): content})
	must(t, s.CheckFiles())
}
