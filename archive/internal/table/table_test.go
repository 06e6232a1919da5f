package table

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

const header = "test table\n"

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// contents returns the keys of a range, each followed by its value.
func contents(table *Table, from, to string) (all []string, err error) {
	err = table.Scan(from, to, func(key, value string) bool {
		all = append(all, key, value)
		return true
	})
	return all, err
}

// A model is what a table should hold.
type model map[string]string

func (m model) contents(from, to string) (all []string) {
	for _, key := range slices.Sorted(maps.Keys(m)) {
		if key >= from && (to == "" || key < to) {
			all = append(all, key, m[key])
		}
	}
	return all
}

func randomKey(rng *rand.Rand) string { return fmt.Sprintf("%x", rng.IntN(1500)) }

// change makes the same n random changes to the model and to a table.
func (m model) change(rng *rand.Rand, table *Table, n int) {
	for range n {
		key := randomKey(rng)
		if rng.IntN(4) == 0 {
			delete(m, key)
			table.Delete(key)
			continue
		}
		size := rng.IntN(100)
		if rng.IntN(1000) == 0 {
			size = 5 * pageSize
		}
		m[key] = strings.Repeat(string(rune('a'+rng.IntN(26))), size)
		table.Set(key, m[key])
	}
}

func TestATableIsASortedMap(t *testing.T) {
	t.Parallel()
	rng := rand.New(rand.NewPCG(1, 0))
	path := filepath.Join(t.TempDir(), "table")
	table, want := New(path, header), model{}
	var early *Table
	var wantEarly model
	for step := range 200 {
		want.change(rng, table, 1<<rng.IntN(10))
		if rng.IntN(2) == 0 {
			must(t, table.Save(fmt.Sprint(step)))
			reopened, note, err := Open(path, header)
			must(t, err)
			if note != fmt.Sprint(step) {
				t.Fatalf("step %d has the note %q", step, note)
			}
			if early == nil && step > 20 {
				early, wantEarly = reopened, maps.Clone(want)
			} else if rng.IntN(2) == 0 {
				table = reopened
			}
		}
		prefix := randomKey(rng)[:1]
		for _, span := range [][2]string{{prefix, After(prefix)}, {randomKey(rng), randomKey(rng)}} {
			got, err := contents(table, span[0], span[1])
			if err != nil || !slices.Equal(got, want.contents(span[0], span[1])) {
				t.Fatalf("step %d: the range %q is wrong: %v", step, span, err)
			}
		}
		key := randomKey(rng)
		wanted, has := want[key]
		if value, found, err := table.Get(key); err != nil || found != has || value != wanted {
			t.Fatalf("step %d: %q has %q, %v, %v", step, key, value, found, err)
		}
	}
	if got, err := contents(early, "", ""); err != nil || !slices.Equal(got, wantEarly.contents("", "")) {
		t.Errorf("later saves disturbed a reader: %v", err)
	}
}

func TestALargeTableIsTheSameWithAndWithoutScratchFiles(t *testing.T) {
	t.Parallel()
	for _, canWrite := range []bool{true, false} {
		dir := filepath.Join(t.TempDir(), "cache")
		if !canWrite {
			must(t, os.WriteFile(dir, nil, 0o600))
		}
		rng := rand.New(rand.NewPCG(2, 0))
		table, want := New(filepath.Join(dir, "table"), header), model{}
		wantAll := func(when string) {
			t.Helper()
			if got, err := contents(table, "", ""); err != nil || !slices.Equal(got, want.contents("", "")) {
				t.Fatalf("%s, the entries are wrong: %v", when, err)
			}
		}
		for round := range 6 {
			want.change(rng, table, 500)
			for i := range 30 {
				key := fmt.Sprint("large ", round, " ", i)
				want[key] = strings.Repeat(key, 10_000)
				table.Set(key, want[key])
			}
			wantAll("before saving")
			table.Release()
		}
		if inFile := table.runs[0].scratch != nil; inFile != canWrite {
			t.Errorf("the largest run is in a scratch file: %v, want %v", inFile, canWrite)
		}
		if names, _ := os.ReadDir(dir); len(names) > 0 {
			t.Errorf("a scratch file has a name: %v", names)
		}
		if err := table.Save(""); (err == nil) != canWrite {
			t.Errorf("saving gives %v", err)
		}
		wantAll("after saving")
	}
}

func TestSmallChangesAreAppendedAndDoNotGrowTheFileForGood(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "table")
	table := New(path, header)
	for i := range 1000 {
		table.Set(fmt.Sprint(i), strings.Repeat("x", 200))
	}
	must(t, table.Save(""))
	first, rewrites := table.end, 0
	for i := range 200 {
		before := table.file
		table.Set("7", strings.Repeat(fmt.Sprint(i%10), 1000))
		must(t, table.Save(""))
		if table.file != before {
			rewrites++
		}
		if table.end > 2*first {
			t.Fatalf("the file has grown from %d bytes to %d", first, table.end)
		}
	}
	if rewrites == 0 || rewrites > 3 {
		t.Errorf("the file was rewritten %d times", rewrites)
	}
}

// savedTwice returns a table's file after two saves, the second of which appends, and what it held after each.
func savedTwice(t testing.TB) (files [2][]byte, held [2][]string) {
	rng := rand.New(rand.NewPCG(2, 0))
	path := filepath.Join(t.TempDir(), "table")
	table, want := New(path, header), model{}
	for i, n := range []int{60, 3} {
		want.change(rng, table, n)
		must(t, table.Save("note"))
		data, err := os.ReadFile(path)
		must(t, err)
		files[i], held[i] = data, want.contents("", "")
	}
	return files, held
}

// readFile returns all that a table's file holds.
func readFile(t testing.TB, path string, data []byte) ([]string, error) {
	must(t, os.WriteFile(path, data, 0o600))
	table, _, err := Open(path, header)
	if err != nil {
		return nil, err
	}
	return contents(table, "", "")
}

func TestDamageNeverGivesOtherEntries(t *testing.T) {
	t.Parallel()
	files, held := savedTwice(t)
	path := filepath.Join(t.TempDir(), "table")
	for i := range files[1] {
		flipped := slices.Clone(files[1])
		flipped[i] ^= 1 << (i % 8)
		for _, damaged := range [][]byte{flipped, files[1][:i]} {
			if got, err := readFile(t, path, damaged); err == nil && !slices.Equal(got, held[1]) {
				t.Fatalf("damage at byte %d went unseen", i)
			}
		}
	}
}

func TestAnUnfinishedSaveLeavesTheEarlierState(t *testing.T) {
	t.Parallel()
	files, held := savedTwice(t)
	path := filepath.Join(t.TempDir(), "table")
	appended := files[1][len(files[0]):]
	for n := range len(appended) + 1 {
		if got, err := readFile(t, path, slices.Concat(files[0], appended[:n])); err != nil || !slices.Equal(got, held[0]) {
			t.Fatalf("with %d bytes appended: %v", n, err)
		}
	}
	table, _, err := Open(path, header)
	must(t, err)
	table.Set("~", "last")
	must(t, table.Save(""))
	table, _, err = Open(path, header)
	must(t, err)
	if got, err := contents(table, "", ""); err != nil || !slices.Equal(got, append(held[0], "~", "last")) {
		t.Fatalf("after the next save: %v", err)
	}
}

func FuzzTable(f *testing.F) {
	files, _ := savedTwice(f)
	f.Add(files[1])
	f.Add([]byte("\x01\x02kv"))
	f.Fuzz(func(t *testing.T, data []byte) {
		_, _ = readFile(t, filepath.Join(t.TempDir(), "table"), data) // it must not crash
		page, err := parsePage(string(data))
		if errors.Is(err, ErrDamaged) {
			return
		}
		size := 0
		for i := range page.starts {
			size += len(page.at(i).key) + len(page.at(i).value)
		}
		if size > len(data) {
			t.Fatal("parsing made something of nothing")
		}
	})
}
