package clients_test

// Every client is tested on testdata/NAME.txtar, a made-up config directory:
//
//   - Files that hold SECRET must never be archived, and all others must be.
//   - Text that holds UNSEEN was written for the model, and is in no event.
//   - One session asks "why does the heron retry?", edits retry.go, and is told
//     "It never gives up.". Its subagent, or else another turn, is asked to "count the frogs".
//   - Its project is /srv/pond, if the client notes that.
//   - A file DATABASE.sql fills that database, whose sessions are then files too.
//
// testdata/NAME.golden is all that is read from it; -update rewrites that.

import (
	"bytes"
	"flag"
	"fmt"
	"os"
	"path"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/aymanbagabas/go-udiff"
	"github.com/rogpeppe/go-internal/txtar"

	"scrollback/archive/clients"
	"scrollback/archive/transcript"
	"scrollback/internal/source"
)

var update = flag.Bool("update", false, "rewrite the golden files")

// A file is one that a client locates.
type file struct {
	path string
	at   transcript.Location
	data []byte
}

func fixture(t testing.TB, c clients.Client) []txtar.File {
	t.Helper()
	archive, err := txtar.ParseFile("testdata/" + c.Name() + ".txtar")
	if err != nil {
		t.Fatal(err)
	}
	return withDatabases(t, c, archive.Files)
}

// located returns the fixture's files as a snapshot would keep them, with a
// prompt log in its parts.
func located(t testing.TB, c clients.Client) []file {
	t.Helper()
	var files []file
	for _, each := range fixture(t, c) {
		at, ok := c.Locate(each.Name)
		if at.Role == transcript.PromptLog {
			part := source.SplitLog(c, each.Name, each.Data)[0]
			each.Name = part.Path
			if _, isDocument := c.(source.DocumentLog); isDocument {
				each.Data = part.Lines
			}
			if at, ok = c.Locate(each.Name); !ok || at.Role != transcript.Prompts {
				t.Fatalf("%s is located as %+v", each.Name, at)
			}
		}
		if ok {
			files = append(files, file{each.Name, at, each.Data})
		}
	}
	return files
}

func forEachClient(t *testing.T, test func(*testing.T, clients.Client)) {
	for _, c := range clients.All() {
		t.Run(c.Name(), func(t *testing.T) { test(t, c) })
	}
}

// read returns the records in a block, without their Raw.
func read(c clients.Client, at transcript.Location, block []byte) ([]transcript.Record, transcript.Damage) {
	var records []transcript.Record
	damage := c.Read(at, block, func(r *transcript.Record) bool {
		kept := *r
		kept.Raw, kept.Events = nil, append([]transcript.Event(nil), r.Events...)
		records = append(records, kept)
		return true
	})
	return records, damage
}

// distinctEvents calls visit once for each event, however often its record is repeated.
func distinctEvents(records []transcript.Record, visit func(transcript.Record, transcript.Event)) {
	seen := map[[3]string]bool{}
	for _, r := range records {
		for _, e := range r.Events {
			if key := [3]string{r.ID, string(e.Kind), e.Text}; r.ID == "" || !seen[key] {
				seen[key] = true
				visit(r, e)
			}
		}
	}
}

func TestCredentialsAreNeverLocated(t *testing.T) {
	forEachClient(t, func(t *testing.T, c clients.Client) {
		secrets := 0
		for _, each := range fixture(t, c) {
			isSecret := bytes.Contains(each.Data, []byte("SECRET"))
			if _, ok := c.Locate(each.Name); ok == isSecret {
				t.Errorf("Locate(%q) = %v", each.Name, ok)
			}
			if isSecret {
				secrets++
			}
		}
		if secrets == 0 {
			t.Error("the fixture has no credentials")
		}
	})
}

func TestConversationIsReadOnce(t *testing.T) {
	forEachClient(t, func(t *testing.T, c clients.Client) {
		count := map[string]int{}
		for _, f := range located(t, c) {
			records, _ := read(c, f.at, f.data)
			distinctEvents(records, func(r transcript.Record, e transcript.Event) {
				count[string(e.Kind)+": "+e.Text]++
				if strings.Contains(e.Text, "UNSEEN") {
					t.Errorf("%s:%d shows %q", f.path, r.Line, e.Text)
				}
				if e.Call != nil && slices.ContainsFunc(e.Call.Touches, func(touch transcript.Touch) bool {
					return touch.Action == transcript.Edited && path.Base(touch.Path) == "retry.go"
				}) {
					count["edit of retry.go"]++
				}
			})
		}
		for _, want := range []string{"prompt: why does the heron retry?", "reply: It never gives up.", "prompt: count the frogs", "edit of retry.go"} {
			if count[want] != 1 {
				t.Errorf("%q is read %d times", want, count[want])
			}
		}
	})
}

func TestGolden(t *testing.T) {
	forEachClient(t, func(t *testing.T, c clients.Client) {
		var out strings.Builder
		for _, f := range located(t, c) {
			describe(&out, c, f)
		}
		golden := "testdata/" + c.Name() + ".golden"
		if *update {
			if err := os.WriteFile(golden, []byte(out.String()), 0o644); err != nil {
				t.Fatal(err)
			}
		}
		want, err := os.ReadFile(golden)
		if diff := udiff.Unified(golden, "read", string(want), out.String()); err != nil || diff != "" {
			t.Errorf("%v\n%s", err, diff)
		}
	})
}

func describe(out *strings.Builder, c clients.Client, f file) {
	records, damage := read(c, f.at, f.data)
	fmt.Fprintf(out, "%s\n  at%s damage=%d\n", f.path, fields(f.at), damage)
	said := map[string]bool{"": true}
	for _, r := range records {
		if about := fields(r.About) + fields(transcript.Record{Aside: r.Aside, Boilerplate: r.Boilerplate}); !said[about] {
			said[about] = true
			fmt.Fprintf(out, "  %d about%s\n", r.Line, about)
		}
	}
	distinctEvents(records, func(r transcript.Record, e transcript.Event) {
		fmt.Fprintf(out, "  %d%s\n", r.Line, fields(e))
	})
}

// fields lists the fields of a struct that are set.
func fields[T any](v T) string { return valueFields(reflect.ValueOf(v)) }

func valueFields(v reflect.Value) string {
	var out strings.Builder
	for field, value := range v.Fields() {
		switch {
		case value.IsZero():
		case value.Kind() == reflect.Pointer:
			fmt.Fprintf(&out, "\n      %s:%s", field.Name, valueFields(value.Elem()))
		case field.Name == "Edits":
			for _, edit := range value.Seq2() {
				fmt.Fprintf(&out, "\n        Edit:%s", valueFields(edit))
			}
		case value.Kind() == reflect.String || value.Kind() == reflect.Slice:
			fmt.Fprintf(&out, " %s=%q", field.Name, value)
		default:
			fmt.Fprintf(&out, " %s=%v", field.Name, value)
		}
	}
	return out.String()
}

func TestRecordsDoNotDependOnEarlierBlocks(t *testing.T) {
	forEachClient(t, func(t *testing.T, c clients.Client) {
		for _, f := range located(t, c) {
			if f.at.Whole || !f.at.Role.IsTranscript() {
				continue
			}
			var got []transcript.Record
			for i, line := range slices.Collect(bytes.Lines(f.data)) {
				records, _ := read(c, f.at, line)
				for _, r := range records {
					r.Line += i
					got = append(got, r)
				}
			}
			if want, _ := read(c, f.at, f.data); !reflect.DeepEqual(got, want) {
				t.Errorf("%s reads differently a line at a time", f.path)
			}
		}
	})
}

func TestRecordsSurviveDamageAndResaving(t *testing.T) {
	changes := []struct {
		name    string
		apply   func(string) string
		damaged bool
	}{
		{"BOM", func(s string) string { return "\ufeff" + s }, false},
		{"CRLF", func(s string) string { return strings.ReplaceAll(s, "\n", "\r\n") }, false},
		{"blank lines", func(s string) string { return s + "\n\n" }, false},
		{"NUL tail", func(s string) string { return s + "\x00\x00\x00" }, true},
		{"NUL head", func(s string) string { return "\x00\x00\x00" + s }, true},
		{"torn tail", func(s string) string { return s + `{"type":"us` }, true},
	}
	forEachClient(t, func(t *testing.T, c clients.Client) {
		for _, f := range located(t, c) {
			if !f.at.Role.IsTranscript() {
				continue
			}
			want, _ := read(c, f.at, f.data)
			for _, change := range changes {
				got, damage := read(c, f.at, []byte(change.apply(string(f.data))))
				if !reflect.DeepEqual(got, want) || (damage != 0) != change.damaged {
					t.Errorf("%s with %s: %d records of %d, damage %d", f.path, change.name, len(got), len(want), damage)
				}
			}
		}
	})
}

func TestRefileKeepsIdentity(t *testing.T) {
	forEachClient(t, func(t *testing.T, c clients.Client) {
		folder := c.Folder("/srv/lake")
		for _, f := range located(t, c) {
			if !f.at.Role.IsTranscript() && f.at.Role != transcript.Spill {
				continue
			}
			want := f.at
			want.Folder = folder
			if got, ok := c.Locate(c.Refile(f.path, folder)); !ok || got != want {
				t.Errorf("%s is refiled as %+v, want %+v", f.path, got, want)
			}
		}
	})
}

func TestResumeSelectsTheDirectory(t *testing.T) {
	forEachClient(t, func(t *testing.T, c clients.Client) {
		dir := "/elsewhere/" + path.Base(c.Dir("/home/me"))
		command, env := c.Resume("the-id", dir)
		for _, pair := range env {
			name, value, _ := strings.Cut(pair, "=")
			t.Setenv(name, value)
		}
		_, relocatable := c.(clients.Relocatable)
		if got := c.Dir("/home/me"); relocatable && got != dir || !strings.Contains(strings.Join(command, " "), "the-id") {
			t.Errorf("%q %q uses %s", env, command, got)
		}
		if clients.Named(c.Name()) != c {
			t.Error("Named finds another client")
		}
	})
}

// A move changes the directory that a session names, and nothing else. Moving it back gives the same records.
func TestMoveChangesOnlyTheDirectory(t *testing.T) {
	const from, to = "/srv/pond", `/srv/a "lake": #1`
	forEachClient(t, func(t *testing.T, c clients.Client) {
		mover, ok := c.(source.Mover)
		if !ok {
			return
		}
		for _, f := range located(t, c) {
			var moved []byte
			for line := range bytes.Lines(f.data) {
				line = bytes.TrimSuffix(line, []byte("\n"))
				line = mover.MoveLine(f.at, line, func(dir string) string { return strings.Replace(dir, from, to, 1) })
				moved = append(append(moved, line...), '\n')
			}
			want, _ := read(c, f.at, f.data)
			for i := range want {
				want[i].Dir = strings.Replace(want[i].Dir, from, to, 1)
			}
			if got, _ := read(c, f.at, moved); !reflect.DeepEqual(got, want) {
				t.Errorf("%s is moved as\n%s", f.path, moved)
			}
		}
	})
}

// FuzzClients checks the contracts of Locate and Read on any path and content.
func FuzzClients(f *testing.F) {
	for _, c := range clients.All() {
		for _, each := range located(f, c) {
			f.Add(each.path, each.data)
			f.Add(each.path+".zst", compress(f, each.data))
		}
	}
	f.Fuzz(func(t *testing.T, name string, data []byte) {
		for _, c := range clients.All() {
			at, ok := c.Locate(name)
			if !ok {
				continue
			}
			root, _, _ := strings.Cut(name, "/")
			_, inDatabase := c.(source.Database) // whose paths lead to no file
			_, rootsVary := c.(source.RootsLayout)
			inRoots := slices.Contains(c.Roots(), root) || rootsVary && root == name && at.Role == transcript.Main
			if at.Key == "" || at.Role != transcript.Prompts && !inDatabase && !inRoots {
				t.Errorf("%s locates %q, outside its roots or with no key", c.Name(), name)
			}
			before := bytes.Clone(data)
			records, _ := read(c, at, data)
			if !bytes.Equal(data, before) {
				t.Errorf("%s changed the block", c.Name())
			}
			checkRecords(t, records)
			if at.Role.IsTranscript() && !at.Whole {
				checkWords(t, data, records)
			}
			calls := 0
			c.Read(at, data, func(*transcript.Record) bool { calls++; return false })
			if calls != min(len(records), 1) {
				t.Errorf("%s yielded %d times after it was told to stop", c.Name(), calls-1)
			}
		}
	})
}

func checkRecords(t *testing.T, records []transcript.Record) {
	line := 1
	for _, r := range records {
		if r.Line < line {
			t.Errorf("line %d follows line %d", r.Line, line)
		}
		line = r.Line
		for _, e := range r.Events {
			if !slices.Contains(transcript.Kinds(), e.Kind) || (e.Kind == transcript.ToolInput) != (e.Call != nil) {
				t.Errorf("line %d has the event %+v", r.Line, e)
			}
		}
	}
}

// checkWords checks what lets a search skip a line without parsing it.
func checkWords(t *testing.T, data []byte, records []transcript.Record) {
	lines := slices.Collect(bytes.Lines(data))
	for _, r := range records {
		for _, e := range r.Events {
			if !transcript.MayHold(lines[r.Line-1], []byte(e.Text)) {
				t.Errorf("line %d lacks a word of its text, %q", r.Line, e.Text)
			}
		}
	}
}
