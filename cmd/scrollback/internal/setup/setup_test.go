package setup

import (
	"encoding/json"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"scrollback/archive"
)

// FuzzSettings checks that hooks go into any settings that are accepted, and
// that taking them out leaves all else as it was.
func FuzzSettings(f *testing.F) {
	for _, seed := range []string{
		"", "{}", " {\n}\n", `{"a":1}`, "\ufeff{\r\n  \"a\" : [ 1 , 2 ] \r\n}\r\n", "[]", `{"a":1,}`, `{"hooks":null}`, `{"hooks":[]}`,
		`{"hooks":{"Stop":[1,{"hooks":[null,{"command":7}]}],"X":[]}}`, `{"hooks":1,"hooks":{"Stop":[{}]}}`,
		"// a\n{ // b\n  \"a\": \"//\" // c, \"\n  /* d */\n} // e", "{\"a\":1// b\n}", "{/* a */}", "{\"hooks\":{\"AfterAgent\":[ // a\n]}}",
		`{"hooks":{"X":[/*a*/{"hooks":[{"command":"/p snapshot --hook --client gemini --archive /a --claude-dir /c"}]}/*b*/,/*c*/1]}}`,
	} {
		f.Add(seed)
	}
	job := Job{Program: "/bin/it's", Archive: "/a $b", ClientDir: `/"c"`, Client: "gemini"}
	f.Fuzz(func(t *testing.T, text string) {
		site, _ := SiteOf(archive.Source{Client: job.Client, Dir: t.TempDir()}, "")
		if err := os.WriteFile(site.Path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		s, err := ReadSettings(site)
		if err != nil {
			return
		}
		hadOurs := len(s.Hooks()) > 0 // a comment inside one of those goes with it
		hadHooks, before := s.root.get("hooks").Exists(), s.root.String()
		if _, err := s.SetHooks(job, nil); err != nil {
			return
		}
		installed := s.root.String()
		if !json.Valid(s.JSON()) || len(s.Missing()) > 0 {
			t.Fatalf("installed:\n%s", installed)
		}
		if changes, err := s.SetHooks(job, nil); err != nil || changes.Any() || s.root.String() != installed {
			t.Fatalf("a second run made the changes %q (%v)", changes, err)
		}
		hadNothing := len(parseDocument(before).members) == 0
		s.RemoveHooks()
		if after := s.root.String(); !json.Valid(s.JSON()) || len(s.Hooks()) > 0 || !hadHooks && !hadNothing && after != before {
			t.Fatalf("removal left\n%q, from\n%q", after, before)
		}
		if !hadOurs && !slices.Equal(commentsIn(s.root.String()), commentsIn(before)) {
			t.Fatalf("the comments of\n%q differ in\n%q", before, s.root.String())
		}
	})
}

func commentsIn(text string) []string {
	var comments []string
	for _, at := range findComments(text) {
		comments = append(comments, text[at.start:at.end])
	}
	return comments
}

func FuzzPlist(f *testing.F) {
	for _, seed := range []string{"plain", "a b", `'"`, "<&>]]>", "a=b", "한글\t\r\n", "\x01", "\xff", "<plist><dict><key/></dict></plist>"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, name string) {
		parsePlist([]byte(name)) // must not panic
		want := Job{Program: "/" + name, Archive: "/a" + name, ClientDir: "/c" + name, Env: []string{"X=" + name}}
		plist, err := formatPlist(want)
		if err != nil {
			if utf8.ValidString(name) && !strings.ContainsFunc(name, func(r rune) bool { return !unicode.IsGraphic(r) }) {
				t.Fatal(err)
			}
			return
		}
		if got, ours := parsePlist([]byte(plist)); !ours || !reflect.DeepEqual(got, want) {
			t.Fatalf("read %q, want %q", got, want)
		}
	})
}

func FuzzCronLine(f *testing.F) {
	for _, seed := range []string{"plain", "a b", `'"`, `%\%\\`, "$(x)`y`", " # scrollback", "a=b", "한글\t"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, name string) {
		parseCronLine(name + cronSuffix) // must not panic
		if strings.ContainsAny(name, "\r\n") {
			return
		}
		want := Job{Program: "/" + name, Archive: "/a" + name, ClientDir: "/c" + name, Env: []string{"X=" + name}}
		times, got, ours := parseCronLine("5\t*  * * * " + want.ScheduledCommand() + cronSuffix + "\n")
		if !ours || times != "5\t*  * * * " || !reflect.DeepEqual(got, want) {
			t.Fatalf("read %q and %q, want %q", times, got, want)
		}
	})
}
