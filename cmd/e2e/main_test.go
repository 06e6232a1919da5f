//go:build e2e

// Package e2e tests scrollback with the real clients. A resume that has lost
// its history still exits 0, so the tests look at what the client sent.
package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"scrollback/cmd/internal/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

// wantAll fails the test unless text, which is described by what, holds every part.
func wantAll(t *testing.T, what, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Fatalf("%s lacks %q; it ends:\n%s", what, part, text[max(0, len(text)-2000):])
		}
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func contents(t *testing.T, name string) string {
	t.Helper()
	data, err := os.ReadFile(name)
	check(t, err)
	return string(data)
}

func exists(name string) bool {
	_, err := os.Stat(name)
	return err == nil
}

// onlyFile returns the one path under the home that matches pattern.
func onlyFile(t *testing.T, h *rig.Home, pattern string) string {
	t.Helper()
	matches, err := filepath.Glob(h.Path(pattern))
	if err != nil || len(matches) != 1 {
		t.Fatalf("%s matches %q (%v)", pattern, matches, err)
	}
	return matches[0]
}

// keepContents returns a function that checks that the files are as they are now.
func keepContents(t *testing.T, names ...string) (wantSame func()) {
	kept := map[string]string{}
	for _, name := range names {
		kept[name] = contents(t, name)
	}
	return func() {
		t.Helper()
		for name, want := range kept {
			if got := contents(t, name); got != want {
				t.Fatalf("%s differs: %d bytes, want %d", name, len(got), len(want))
			}
		}
	}
}

// findSession returns the session in which the archive has one prompt that holds text.
func findSession(t *testing.T, h *rig.Home, text string) string {
	t.Helper()
	hits := h.Run("scrollback", "grep", "--json", "--in", "prompt", "-F", text)
	if strings.Count(hits, "\n") != 1 {
		t.Fatalf("want one hit for %q, got:\n%s", text, hits)
	}
	return gjson.Get(hits, "session").Str
}

// moveProject moves the working directory under a new parent, keeping its name.
func moveProject(t *testing.T, h *rig.Home) {
	t.Helper()
	moved := filepath.Join(filepath.Dir(h.Work), "moved here", filepath.Base(h.Work))
	check(t, os.Mkdir(filepath.Dir(moved), 0o700))
	check(t, os.Rename(h.Work, moved))
	h.Work = moved
}
