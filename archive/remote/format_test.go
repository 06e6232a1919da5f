package remote

import (
	"bytes"
	"errors"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"scrollback/archive/remote/internal/git"
	"scrollback/objects"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// Only the signed text of a commit is ever accepted, and only for its own ref.
func FuzzReadCommit(f *testing.F) {
	k := must(parseKey(noKey))
	body := subjectPrefix + "1\n\ncount 7\nbranch " + machinePrefix + "ab 3\n"
	signed := body + k.signature(rootRef, git.Commit{}, body)
	for _, message := range []string{signed, signed + "count 8\n", strings.Replace(signed, "count 7", "count 8", 1), body, ""} {
		f.Add(rootRef, message)
	}
	f.Add(machinePrefix+"ab", signed)
	f.Fuzz(func(t *testing.T, ref, message string) {
		l, others, err := k.readCommit(ref, git.Hash{}, git.Commit{Message: message})
		if genuine := ref == rootRef && message == signed; genuine != (err == nil) || genuine && (l.count != 7 || others[machinePrefix+"ab"] != 3) {
			t.Fatalf("%v, %v, %v", l, others, err)
		}
	})
}

func FuzzListEntries(f *testing.F) {
	var b bundleWriter
	if err := b.start(keys{}); err != nil {
		f.Fatal(err)
	}
	must(b.add(kindCommit, must(objects.Encode(objects.Sum([]byte("{}")), []byte("{}")))))
	f.Add(b.sealed.Bytes())
	f.Add(b.sealed.Bytes()[:b.size-1])
	f.Fuzz(func(t *testing.T, plain []byte) {
		entries, err := listEntries(bytes.NewReader(plain))
		end := int64(0)
		for _, e := range entries {
			end = e.offset + e.size
		}
		if err == nil && end != int64(len(plain)) {
			t.Fatalf("the entries end at %d of %d bytes", end, len(plain))
		}
	})
}

// Whatever deltas machines have pushed, in whatever order, just those count that can be decoded.
func TestAnObjectSetHoldsWhatCanBeDecoded(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		anyID := rapid.Map(rapid.ByteMax(7), func(b byte) objects.ID { return objects.ID{b} })
		entries := rapid.SliceOf(rapid.Custom(func(t *rapid.T) entry {
			return entry{id: anyID.Draw(t, "id"), bases: rapid.SliceOfN(anyID, 0, 2).Draw(t, "bases")}
		})).Draw(t, "entries")
		decodable := map[objects.ID]bool{}
		for range entries {
			for _, e := range entries {
				if !slices.ContainsFunc(e.bases, func(base objects.ID) bool { return !decodable[base] }) {
					decodable[e.id] = true
				}
			}
		}
		h := (&remoteIndex{[]*branch{{commits: []*signedCommit{{entries: entries}}}}}).objects(nil)
		var follow func(id objects.ID, depth int) error
		follow = func(id objects.ID, depth int) (err error) {
			if depth > len(decodable) || !h.has(id) {
				return errors.New("its bases form a cycle, or are not held")
			}
			for _, base := range h.held[id].bases {
				err = errors.Join(err, follow(base, depth+1))
			}
			return err
		}
		for id := range decodable {
			if err := follow(id, 0); err != nil || len(h.held) != len(decodable) {
				t.Fatalf("%d held, %d decodable; %s: %v", len(h.held), len(decodable), id.Short(), err)
			}
		}
	})
}
