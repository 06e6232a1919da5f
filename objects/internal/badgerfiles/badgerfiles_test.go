package badgerfiles

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"testing"

	"github.com/dgraph-io/badger/v4"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestOnlyTheFilesFaultsAreDamage(t *testing.T) {
	t.Parallel()
	for _, errno := range []syscall.Errno{syscall.EIO, syscall.ESTALE, syscall.ETIMEDOUT, syscall.ENODEV, syscall.EMFILE} {
		err := Classify(fmt.Errorf("Opening file: %q error: %v\nand a stack", "000001.sst", errno)) //nolint:errorlint // as Badger does
		if errors.Is(err, ErrBroken) || !errors.Is(err, errno) {
			t.Errorf("%v gives %v", errno, err)
		}
	}
	for _, text := range []string{"manifest has bad magic", "open 000001.sst: " + syscall.ENOENT.Error()} {
		if err := Classify(errors.New(text)); !errors.Is(err, ErrBroken) {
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

func FuzzSalvage(f *testing.F) {
	f.Add([]byte("\x00\x00\x0a\x01\x00o123456789v\x00\x00\x00\x00"))
	f.Fuzz(func(t *testing.T, data []byte) {
		scanLog(data, func(key, value []byte, _ byte) {
			if len(key) < 10 || !bytes.Contains(data, slices.Concat(key, value)) {
				t.Fatalf("made up the entry %q", key)
			}
		})
		scanTable(data, func(_, value []byte, _ byte) {
			if !bytes.Contains(data, value) {
				t.Fatalf("made up the value %q", value)
			}
		})
	})
}
