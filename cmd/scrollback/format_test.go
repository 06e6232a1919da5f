package main

import (
	"os"
	"path/filepath"
	"testing"
)

func TestFormat1IsStillRead(t *testing.T) {
	frozen, err := filepath.Abs("../../testdata/format-1")
	if err != nil {
		t.Fatal(err)
	}
	copyArchive := func(p *peer) {
		p.must(os.RemoveAll(p.inArchive("")))
		p.must(os.CopyFS(p.inArchive(""), os.DirFS(frozen+"/archive")))
	}
	for name, open := range map[string]func(*gitHost) *peer{
		"archive": func(h *gitHost) *peer {
			p := h.newPeer("new")
			copyArchive(p)
			return p
		},
		"store without its journal": func(h *gitHost) *peer {
			p := h.newPeer("new")
			copyArchive(p)
			p.must(os.Remove(p.inArchive("commits")))
			return p
		},
		"remote": func(h *gitHost) *peer {
			h.git("fetch", "--quiet", frozen+"/remote.bundle", "refs/heads/*:refs/heads/*")
			p := h.clone("new")
			p.wantIn(p.run(0, "push"), "up to date")
			return p
		},
	} {
		t.Run(name, func(t *testing.T) {
			p := open(newGitHost(t))
			files, err := readTree(frozen)
			p.must(err)
			p.wantIn(p.run(0, "verify"), "ok: 8 commits and 31 objects")
			p.run(0, "restore", "--all")
			want, _ := readTree(frozen + "/want")
			if got, err := readTree(p.path(".claude")); err != nil || len(got) != 8 || treeDifference(want, got) != "" {
				t.Fatalf("%d files, of which %q differs: %v", len(got), treeDifference(want, got), err)
			}
			p.run(0, "restore", "--all", "--at", "d2efb49096a2", "--to", "first")
			first, err := readTree(p.path("first/projects/-src-shop"))
			if err != nil || first["memory/MEMORY.md"] != files["memory-before.md"] || first["aaaaaaaa-0000-4000-8000-000000000001.jsonl"] != files["session-before.jsonl"] {
				t.Fatalf("the first versions differ: %v", err)
			}
			// The tombstone still holds.
			p.write(".claude/projects/-src-shop/dddddddd-0000-4000-8000-000000000001.jsonl", "hunter2\n")
			p.run(0, "snapshot")
			p.run(1, "grep", "--raw", "hunter2")
		})
	}
}
