package objects

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"scrollback/internal/osutil"
	"scrollback/objects/internal/badgerfiles"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func present(t testing.TB, path string) bool {
	t.Helper()
	found, err := osutil.Exists(path)
	must(t, err)
	return found
}

func newStore(t testing.TB) *Store {
	s := At(t.TempDir())
	must(t, s.Create())
	t.Cleanup(func() { _ = s.Flush() })
	return s
}

// noise is content that does not compress, so that it shows in the store's files as it is.
func noise(rng *rand.Rand, size int) []byte {
	data := make([]byte, size)
	for i := range data {
		data[i] = byte(rng.Uint32())
	}
	return data
}

func encode(t testing.TB, s *Store, content []byte, baseIDs ...ID) Object {
	t.Helper()
	var bases []Base
	for _, id := range baseIDs {
		base, err := s.Base(id)
		must(t, err)
		bases = append(bases, base)
	}
	object, err := Encode(Sum(content), content, bases...)
	must(t, err)
	return object
}

func put(t testing.TB, s *Store, content []byte, bases ...ID) ID {
	t.Helper()
	_, err := s.Put([]Object{encode(t, s, content, bases...)})
	must(t, err)
	return Sum(content)
}

func wantContent(t testing.TB, s *Store, want map[ID][]byte) {
	t.Helper()
	for id, content := range want {
		if got, err := s.Get(id, nil); err != nil || !bytes.Equal(got, content) {
			t.Fatalf("object %s: got %d bytes and %v, want %d bytes", id.Short(), len(got), err, len(content))
		}
	}
}

func storeHolds(t *testing.T, s *Store, secret []byte) bool {
	t.Helper()
	paths, err := filepath.Glob(filepath.Join(filepath.Dir(s.dir), "store*", "*"))
	must(t, err)
	return slices.ContainsFunc(paths, func(path string) bool {
		data, err := os.ReadFile(path)
		must(t, err)
		return bytes.Contains(data, secret)
	})
}

func TestRandomDeltasSurviveRewrites(t *testing.T) {
	t.Parallel()
	for seed := range uint64(3) {
		rng, s := rand.New(rand.NewPCG(seed, 0)), newStore(t)
		want, ids := map[ID][]byte{}, []ID{}
		for step := range 30 {
			content, bases := noise(rng, rng.IntN(3000)), []ID(nil)
			if len(ids) > 0 {
				a, b := ids[rng.IntN(len(ids))], ids[rng.IntN(len(ids))]
				switch rng.IntN(4) {
				case 0:
					content, bases = slices.Concat(want[a], content), []ID{a}
				case 1:
					content, bases = slices.Concat(content[:len(content)/9], want[b], want[a]), []ID{a, b}
				case 2: // the same content again, against what may depend on it
					content, bases = want[a], []ID{b}
				}
			}
			id := put(t, s, content, bases...)
			want[id], ids = content, append(ids, id)
			if step%10 == 9 {
				dropped := ids[rng.IntN(len(ids))]
				ids = slices.DeleteFunc(ids, func(id ID) bool { return id == dropped })
				delete(want, dropped)
				must(t, s.Rewrite(ids, nil, false))
				if _, err := s.Get(dropped, nil); !errors.Is(err, ErrDamaged) {
					t.Fatalf("seed %d: a dropped object gives %v", seed, err)
				}
			}
			wantContent(t, s, want)
		}
		if dirs := s.SetAside(); len(dirs) > 0 {
			t.Fatalf("a sound store was set aside: %v", dirs)
		}
	}
}

func TestAppendCostsOnlyItsOwnBytesAndChainsAreBounded(t *testing.T) {
	t.Parallel()
	rng := rand.New(rand.NewPCG(1, 1))
	base := Base{Content: noise(rng, 2000)}
	base.ID = Sum(base.Content)
	alone := 0
	for range 300 {
		content := slices.Concat(base.Content, noise(rng, 20))
		object, err := Encode(Sum(content), content, base)
		must(t, err)
		h, _, err := parseEncoding(object.Encoded)
		must(t, err)
		if h.form == formAlone {
			alone++
		} else if len(object.Encoded) > 100 {
			t.Fatalf("20 more bytes took %d", len(object.Encoded))
		}
		base = Base{object.ID, content, h.cost}
	}
	if alone != 1 {
		t.Fatalf("300 appends started %d new chains, want 1", alone)
	}
}

func TestRewriteLeavesNoTrace(t *testing.T) {
	t.Parallel()
	rng, s := rand.New(rand.NewPCG(2, 0)), newStore(t)
	small, large, shared := noise(rng, 200), noise(rng, bulkBatch), noise(rng, 4000)
	put(t, s, large)
	dependent := slices.Concat([]byte("x"), shared)
	kept := put(t, s, dependent, put(t, s, slices.Concat(shared, small)))
	if !storeHolds(t, s, small) || !storeHolds(t, s, large[:100]) {
		t.Fatal("the test cannot see what the store holds")
	}
	must(t, s.Rewrite([]ID{kept}, []Ref{{"name", kept}}, false))
	if storeHolds(t, s, small) || storeHolds(t, s, large[:100]) {
		t.Fatal("dropped bytes are still in a file")
	}
	wantContent(t, s, map[ID][]byte{kept: dependent})
	if refs, err := s.Refs(); err != nil || !slices.Equal(refs, []Ref{{"name", kept}}) {
		t.Fatalf("refs: %v, %v", refs, err)
	}
}

func flipByte(t *testing.T, path string, at func(data []byte) int) {
	t.Helper()
	data, err := os.ReadFile(path)
	must(t, err)
	data[at(data)] ^= 4
	must(t, os.WriteFile(path, data, 0o600))
}

func TestSpareSavesDependentsAndPutHeals(t *testing.T) {
	t.Parallel()
	rng, s := rand.New(rand.NewPCG(3, 0)), newStore(t)
	shared := noise(rng, bulkBatch)
	base := put(t, s, shared)
	must(t, s.Flush())
	logs, err := filepath.Glob(filepath.Join(s.dir, "*.vlog"))
	must(t, err)
	spare, err := Base{ID: base, Content: shared}.Spare()
	must(t, err)
	_, err = s.Put([]Object{spare})
	must(t, err)
	dependent := slices.Concat(shared, []byte("more"))
	want := map[ID][]byte{base: shared, put(t, s, dependent, base): dependent}
	must(t, s.Flush())

	flipByte(t, logs[0], func(data []byte) int { return len(data) / 2 })
	wantContent(t, s, want)
	if unsound, err := s.Check(slices.Collect(maps.Keys(want)), nil); err != nil || !maps.Equal(unsound, map[ID]Health{base: Weakened}) {
		t.Fatalf("check: %v, %v", unsound, err)
	}
	put(t, s, shared)
	if unsound, err := s.Check([]ID{base}, nil); err != nil || len(unsound) > 0 {
		t.Fatalf("check after storing it again: %v, %v", unsound, err)
	}
}

// populate leaves objects in a value log and in several tables, one batch short of a compaction.
func populate(t *testing.T, s *Store) map[ID][]byte {
	rng, want := rand.New(rand.NewPCG(4, 0)), map[ID][]byte{}
	for batch := 0; ; batch++ {
		var objects []Object
		for range 8 {
			content := noise(rng, 1500)
			if batch == 0 {
				content = noise(rng, bulkBatch/7)
			}
			objects, want[Sum(content)] = append(objects, encode(t, s, content)), content
		}
		_, err := s.Put(objects)
		must(t, errors.Join(err, s.Flush()))
		if files, err := badgerfiles.Inspect(s.dir); err != nil || files.LevelZero == compactAt {
			must(t, err)
			return want
		}
	}
}

func readable(t *testing.T, s *Store, want map[ID][]byte) (n int) {
	t.Helper()
	defer func() { must(t, s.Flush()) }()
	for id, content := range want {
		got, err := s.Get(id, nil)
		switch {
		case errors.Is(err, ErrBroken):
			return 0
		case err == nil && bytes.Equal(got, content):
			n++
		case !errors.Is(err, ErrDamaged):
			t.Fatalf("got %d bytes and %v for an object of %d", len(got), err, len(content))
		}
	}
	return n
}

func TestDamageIsNeverDataAndWritingMakesItNoWorse(t *testing.T) {
	t.Parallel()
	original := newStore(t)
	want := populate(t, original)
	files, err := badgerfiles.List(original.dir)
	must(t, err)
	rng := rand.New(rand.NewPCG(5, 0))
	type damage struct {
		file    string
		apply   func(t *testing.T, path string)
		mayLose int
	}
	flip := func(at func([]byte) int) func(*testing.T, string) {
		return func(t *testing.T, path string) { flipByte(t, path, at) }
	}
	remove := func(t *testing.T, path string) { must(t, os.Remove(path)) }
	truncate := func(t *testing.T, path string) { must(t, os.Truncate(path, 30)) }
	table, log := filepath.Base(files.Tables[3]), filepath.Base(files.Logs[0])
	cases := []damage{
		{"MANIFEST", remove, 0}, {"MANIFEST", truncate, 0}, {"KEYREGISTRY", flip(func([]byte) int { return 20 }), 0},
		{table, remove, 8}, {table, truncate, 8}, {log, remove, 8}, {log, flip(func([]byte) int { return 3 }), 0},
	}
	for range 6 {
		n := rng.IntN(1 << 30)
		cases = append(cases,
			damage{"MANIFEST", flip(func(data []byte) int { return n % len(data) }), 0},
			damage{log, flip(func(data []byte) int { return 20 + n%(len(data)-20) }), 1},
			damage{table, flip(func(data []byte) int { return n % (len(data) - 400) }), 3},
			damage{table, flip(func(data []byte) int { return len(data) - 1 - n%100 }), 0})
	}
	for i, c := range cases {
		t.Run(fmt.Sprint(i, "-", c.file), func(t *testing.T) {
			s := At(t.TempDir())
			must(t, os.CopyFS(s.dir, os.DirFS(original.dir)))
			c.apply(t, filepath.Join(s.dir, c.file))
			before := readable(t, s, want)
			if before == len(want) && s.CheckFiles() == nil {
				t.Fatal("the damage went unnoticed")
			}
			_, err := s.Put([]Object{encode(t, s, []byte("written afterwards"))})
			if errors.Is(err, ErrBroken) {
				if err = s.Salvage(); len(s.SetAside()) != 1 {
					t.Fatalf("the broken store was not set aside: %v", err)
				}
			}
			must(t, err)
			if after := readable(t, s, want); after < before || after < len(want)-c.mayLose {
				t.Fatalf("of %d objects, %d were readable after the damage and %d after a write", len(want), before, after)
			}
		})
	}
}

func TestInterruptedSwapIsFinishedByAReader(t *testing.T) {
	t.Parallel()
	s := newStore(t)
	id := put(t, s, []byte("kept"))
	must(t, os.Rename(s.dir, s.dir+readySuffix))
	wantContent(t, s, map[ID][]byte{id: []byte("kept")})
}

func TestSmallBatchesLeaveFewFiles(t *testing.T) {
	t.Parallel()
	rng, s := rand.New(rand.NewPCG(6, 0)), newStore(t)
	for range 3 * compactAt {
		put(t, s, noise(rng, 100<<10))
	}
	if files, err := badgerfiles.List(s.dir); err != nil || len(files.Tables) > compactAt+2 || len(files.Logs) > 2 {
		t.Fatalf("%v, %v", files, err)
	}
}

func FuzzDecode(f *testing.F) {
	base := Base{Content: bytes.Repeat([]byte("a line of the base\n"), 60)}
	for _, content := range [][]byte{nil, []byte("alone"), slices.Concat(base.Content, []byte("more"))} {
		object, err := Encode(Sum(content), content, base)
		must(f, err)
		f.Add(object.Encoded, content)
	}
	repeated := slices.Concat(base.Content, []byte("more"))
	object, err := new(RepeatEncoder).Encode(Sum(repeated), repeated, nil, base)
	must(f, err)
	f.Add(object.Encoded, repeated)
	f.Fuzz(func(t *testing.T, encoded, content []byte) {
		got, err := Object{ID: Sum(content), Encoded: encoded}.Decode(func(ID) ([]byte, error) { return base.Content, nil })
		if err == nil && !bytes.Equal(got, content) || err != nil && !errors.Is(err, ErrDamaged) {
			t.Fatalf("got %q and %v for %q", got, err, content)
		}
	})
}
