package main

import (
	"fmt"
	"os"
	"strings"
	"testing"
)

// rewriteOften rewrites the transcript of session s at each of some turns. Only the second has a field with hidden in it.
func (m *machine) rewriteOften(turns int, hidden string) {
	m.add("s", "")
	for turn := range turns {
		field := fmt.Sprint("turn-", turn)
		if turn == 1 {
			field = hidden
		}
		const format = `{"type":"user","uuid":"r","state":%q,"message":{"content":"said the same"}}` + "\n"
		m.must(os.WriteFile(m.transcript("s"), fmt.Appendf(nil, format, field), 0o600))
		m.expect(0, "snapshot")
	}
}

func TestVersionsThatTheCatalogDropsAreStillSearched(t *testing.T) {
	m := newMachine(t)
	token := "ghp_" + "r8Kq2Zx7Lm4Vb9Nc3Td6Yw1Hs5Jf0Ga8Pe2U"
	m.rewriteOften(9, token)
	for _, state := range []string{"kept up to date", "made again"} {
		for _, text := range []string{"turn-0", token, "turn-8"} {
			if hits := m.expect(0, "grep", "--raw", "-F", text); strings.Count(hits, "\n") != 1 {
				t.Errorf("with the catalog %s, %s is found as:\n%s", state, text, hits)
			}
		}
		m.wantIn(m.expect(3, "secrets"), "ghp_")
		m.must(os.RemoveAll(m.inArchive("cache")))
	}
}

func TestRedactReachesVersionsThatTheCatalogDrops(t *testing.T) {
	p := &peer{machine: newMachine(t)}
	p.rewriteOften(9, leaked)
	p.wantIn(p.redact(0, leaked, "--dry-run"), "1 copy")
	p.redact(0, leaked)
	if holders := p.holders(leaked); len(holders) > 0 {
		t.Errorf("the value is still in %q", holders)
	}
	p.wantIn(p.expect(0, "grep", "--raw", "-F", "[redacted]"), redacted(leaked, leaked))
}
