package mask

import (
	"slices"
	"strings"
	"testing"
)

// The secrets are put together here, so that no scanner takes this file for a leak.
var (
	filler  = strings.Repeat("Ab3", 20)
	keyHead = "-----BEGIN OPENSSH " + "PRIVATE KEY-----"
	keyFoot = "-----END OPENSSH " + "PRIVATE KEY-----"
)

func TestText(t *testing.T) {
	for _, start := range []string{"sk-", "sk-ant-api03-", "sk-proj-", "sk_live_", "ghp_", "github_pat_", "glpat-", "xoxb-", "AIza", "npm_", "hf_", "AGE-SECRET-KEY-1", "eyJhbGciOiJ9.eyJzdWIi."} {
		for _, around := range [][2]string{{"", ""}, {`KEY="`, `"`}, {`a\n`, `\n`}, {"คีย์", "ค่ะ"}, {"q%3D", "&x"}} {
			if got, want := Text(around[0]+start+filler+around[1]), around[0]+Masked+around[1]; got != want {
				t.Errorf("got %q, want %q", got, want)
			}
		}
	}
	for text, want := range map[string]string{
		"id AKIA" + "ABCDEFGH23456789.":                    "id [masked].",
		"Authorization: Bearer " + filler:                  "Authorization: Bearer [masked]",
		"\x1b[31m ghp_" + filler + "\r":                    "\x1b[31m [masked]\r",
		"a title cut at ghp_Ab3Ab3…":                       "a title cut at [masked]",
		"postgres://me:p@ss:w0rd@db:5432/x?a=b@c":          "postgres://me:[masked]@db:5432/x?a=b@c",
		"redis://:pw@cache":                                "redis://:[masked]@cache",
		keyHead + "\r\n" + filler + "\r\nAb==\n" + keyFoot: keyHead + "[masked]\n\n\n" + keyFoot,
		keyHead + `\n` + filler + `\n` + keyFoot:           keyHead + "[masked]" + keyFoot,
		keyHead + "\n2\t" + filler + "\n(cut short)":       keyHead + "\n2\t[masked]\n(cut short)",
		filler + "\n" + keyFoot:                            "[masked]\n" + keyFoot,
	} {
		if got := Text(text); got != want {
			t.Errorf("Text(%q) = %q, want %q", text, got, want)
		}
	}
	for _, text := range []string{
		"task-" + filler, "sk-learn-is-a-library-for-machine-learning", "https://example.com:8443/@me", "ssh://git@example.com:22/x",
		"http://[::1]:80/", filler, "Bearer $TOKEN", `if line == "` + keyHead + `" { return }`,
	} {
		if got := Text(text); got != text {
			t.Errorf("Text(%q) = %q", text, got)
		}
	}
}

func TestFindJoinsSecretsThatOverlap(t *testing.T) {
	text := "Bearer ghp_" + filler + " and redis://:pw@cache"
	want := []Span{{7, 71}, {85, 87}}
	if got := Find(text); !slices.Equal(got, want) {
		t.Errorf("Find(%q) = %v, want %v", text, got, want)
	}
}

func FuzzText(f *testing.F) {
	f.Add("see https://me:pw@host\n" + keyHead)
	f.Add(keyFoot + keyHead + "sk-\xff")
	f.Fuzz(func(t *testing.T, text string) {
		if got := Text(text + " ghp_" + filler); strings.HasSuffix(got, filler) {
			t.Errorf("got %q", got)
		}
	})
}
