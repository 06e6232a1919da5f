package main

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"scrollback/archive/clients"
)

const frozenClients = "../../testdata/format-1/clients"

func TestFormat1WithCodexAndGeminiIsStillRead(t *testing.T) {
	frozen, err := filepath.Abs(frozenClients)
	if err != nil {
		t.Fatal(err)
	}
	for name, open := range map[string]func(*gitHost) *peer{
		"archive": func(h *gitHost) *peer {
			p := h.newPeer("new")
			p.must(os.RemoveAll(p.inArchive("")))
			p.must(os.CopyFS(p.inArchive(""), os.DirFS(frozen+"/archive")))
			return p
		},
		"remote": func(h *gitHost) *peer {
			h.git("fetch", "--quiet", frozen+"/remote.bundle", "refs/heads/*:refs/heads/*")
			p := h.clone("new", "--no-encryption")
			p.wantIn(p.run(0, "verify", "--remote"), "ok: 4 commits and 44 objects")
			p.wantIn(p.run(0, "push"), "up to date")
			return p
		},
	} {
		t.Run(name, func(t *testing.T) {
			p := open(newGitHost(t))
			p.wantIn(p.run(0, "verify"), "ok: 4 commits and 44 objects")
			p.run(0, "restore", "--all")
			for _, client := range []string{"codex", "gemini"} {
				want, err := readTree(filepath.Join(frozen, "want", client))
				p.must(err)
				got, err := readTree(p.path("." + client))
				p.must(err)
				if len(want) == 0 || treeDifference(want, got) != "" {
					t.Fatalf("of %s's %d files, %q differs", client, len(want), treeDifference(want, got))
				}
				p.must(os.CopyFS(p.path("."+client), os.DirFS(filepath.Join(frozen, "forgotten", client))))
			}
			// The tombstones still keep the forgotten files out.
			p.wantIn(p.run(0, "snapshot"), "3 files forgotten")
			p.run(1, "grep", "--raw", "hunter2")
			p.wantIn(p.run(0, "grep", "take the other path"), "019c0007")
		})
	}
}

func TestFormat1KeysAreFrozen(t *testing.T) {
	table, err := os.ReadFile(frozenClients + "/keys.tsv")
	if err != nil {
		t.Fatal(err)
	}
	rows := strings.Split(strings.TrimSpace(string(table)), "\n")[1:]
	if len(rows) != 24 {
		t.Fatalf("the table has %d rows", len(rows))
	}
	for _, row := range rows {
		fields := strings.Split(row, "\t")
		client, path, key, session := fields[0], fields[1], fields[2], fields[3]
		at, known := clients.Named(client).Locate(path)
		if !known || at.Key != key || cmp.Or(at.Session, "-") != session {
			t.Errorf("%s has key %q and session %q, and must have %q and %q", path, at.Key, at.Session, key, session)
		}
	}
}
