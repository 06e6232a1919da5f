//go:build e2e

// Package e2e tests scrollback with the real clients. A resume that has lost
// its history still exits 0, so the tests look at what the client sent.
package e2e

import (
	"strings"
	"testing"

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
