package setup

import (
	"encoding/json"
	"os"
	"reflect"
	"strings"
	"testing"

	"scrollback/archive/clients"
)

// FuzzSettings checks that hooks go into any settings that are accepted, and
// that taking them out leaves all else as it was.
func FuzzSettings(f *testing.F) {
	for _, seed := range []string{
		"", "{}", " {\n}\n", `{"a":1}`, "\ufeff{\r\n  \"a\" : [ 1 , 2 ] \r\n}\r\n", "[]", `{"a":1,}`, `{"hooks":null}`, `{"hooks":[]}`,
		`{"hooks":{"Stop":[1,{"hooks":[null,{"command":7}]}],"X":[]}}`, `{"hooks":1,"hooks":{"Stop":[{}]}}`,
	} {
		f.Add(seed)
	}
	job := Job{Program: "/bin/it's", Archive: "/a b", ClientDir: `/"c"`}
	required, optional := clients.Default().HookEvents()
	f.Fuzz(func(t *testing.T, text string) {
		dir := t.TempDir()
		if err := os.WriteFile(SettingsPath(clients.Default(), dir), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		s, err := ReadSettings(clients.Default(), dir)
		if err != nil {
			return
		}
		hadHooks, before := s.root.get("hooks").Exists(), s.root.String()
		if _, err := s.SetHooks(job, nil); err != nil {
			return
		}
		installed := s.root.String()
		if !json.Valid([]byte(installed)) || len(s.Lacking(required))+len(s.Lacking(optional)) > 0 {
			t.Fatalf("installed:\n%s", installed)
		}
		if changes, err := s.SetHooks(job, nil); err != nil || changes.Any() || s.root.String() != installed {
			t.Fatalf("a second run made the changes %q (%v)", changes, err)
		}
		hadNothing := len(parseDocument(before).members) == 0
		s.RemoveHooks()
		if after := s.root.String(); !json.Valid([]byte(after)) || len(s.Hooks()) > 0 || !hadHooks && !hadNothing && after != before {
			t.Fatalf("removal left\n%q, from\n%q", after, before)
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
		want := Job{"/" + name, "/a" + name, "/c" + name, []string{"X=" + name}}
		times, got, ours := parseCronLine("5\t*  * * * " + want.ScheduledCommand() + cronSuffix + "\n")
		if !ours || times != "5\t*  * * * " || !reflect.DeepEqual(got, want) {
			t.Fatalf("read %q and %q, want %q", times, got, want)
		}
	})
}
