package objects

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"testing"

	"github.com/dgraph-io/badger/v4"
)

func TestOnlyTheFilesFaultsAreDamage(t *testing.T) {
	t.Parallel()
	for _, errno := range []syscall.Errno{syscall.EIO, syscall.ESTALE, syscall.ETIMEDOUT, syscall.ENODEV, syscall.EMFILE} {
		err := classify(fmt.Errorf("Opening file: %q error: %v\nand a stack", "000001.sst", errno)) //nolint:errorlint // as Badger does
		if errors.Is(err, ErrBroken) || !errors.Is(err, errno) {
			t.Errorf("%v gives %v", errno, err)
		}
	}
	for _, text := range []string{"manifest has bad magic", "open 000001.sst: " + syscall.ENOENT.Error()} {
		if err := classify(errors.New(text)); !errors.Is(err, ErrBroken) {
			t.Errorf("%q gives %v", text, err)
		}
	}
}

func TestAPageThatCannotBeReadIsNotDamage(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "000001.sst")
	must(t, os.WriteFile(path, make([]byte, 1<<16), 0o600))
	err := withMapping(path, func(data []byte) error {
		must(t, os.Truncate(path, 0)) // its pages now fault, as they do on a failing disk
		scanTable(data, func(_, _ []byte, _ byte) {})
		return nil
	})
	if errors.Is(err, ErrBroken) || !errors.Is(err, syscall.EIO) {
		t.Fatalf("got %v", err)
	}
}

func TestASalvageThatCannotReadStops(t *testing.T) {
	t.Parallel()
	s := newStore(t)
	want := populate(t, s)
	files, err := list(s.dir)
	must(t, err)
	// A link to itself can be listed but not opened, even by root.
	log, hidden := files.logs[0], filepath.Join(t.TempDir(), "log")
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

func FuzzLastRecord(f *testing.F) {
	record, err := appendCreations(make([]byte, manifestHeaderSize), map[uint64]badger.TableManifest{7: {}})
	must(f, err)
	f.Add(record)
	f.Fuzz(func(t *testing.T, data []byte) {
		changes, offset := lastRecord(data)
		if len(changes) > 0 && (offset < manifestHeaderSize || offset+recordHeaderSize >= len(data)) {
			t.Fatalf("a record at %d of %d bytes", offset, len(data))
		}
	})
}
