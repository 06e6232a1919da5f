package main

import (
	"bytes"
	"fmt"
	"io/fs"
	"log"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"scrollback/archive"
	"scrollback/archive/clients"
	"scrollback/archive/transcript"
)

// Size is taken on real transcripts only, since generated ones flatter any store.
func (b *bench) measureSize() {
	if b.samples == "" {
		log.Print("no SAMPLES, so the rows on real files are left out")
	} else {
		b.sh("restic -r sized init -q && restic -r sized backup -q " + quote(b.samples))
		whole := b.archived("whole", b.samples)
		b.compareSize("Size of the real samples", whole, "restic's repository", b.allocated("sized"), 1.15)
		b.compareSize("The same, with a snapshot after each turn", b.archivedTurnByTurn(), "in one go", whole, 1.3)
	}
	if b.sessions == "" {
		log.Print("no sessions of the real client, so their rows are left out")
		return
	}
	short := filepath.Join(b.sessions, "short")
	compressed := b.sh("find " + quote(short+"/projects") + " -type f -exec zstd -3 -c {} + | wc -c")
	b.compareSize("100 short sessions of the real client", b.archived("short", short), "`zstd -3`, file by file", must(strconv.ParseInt(strings.TrimSpace(compressed), 10, 64)), 0.4)

	check(os.Mkdir(b.path("family"), 0o700))
	empty := b.archived("forked", b.path("family"))
	check(os.CopyFS(b.path("family"), os.DirFS(filepath.Join(b.sessions, "parent"))))
	parent := b.archived("forked", b.path("family"))
	check(os.CopyFS(b.path("family"), os.DirFS(filepath.Join(b.sessions, "fork"))))
	b.compareSize("What a real fork of a long session adds", b.archived("forked", b.path("family"))-parent, "its parent", parent-empty, 0.25)
}

func (b *bench) compareSize(work string, ours int64, beside string, theirs int64, target float64) {
	kilobytes := func(size int64) string { return fmt.Sprintf("%d kB", size/1000) }
	b.rows = append(b.rows, row{work, kilobytes(ours), beside, kilobytes(theirs), float64(ours) / float64(theirs), target, 0, 0})
}

// archived snapshots source, and returns the size of the whole archive.
func (b *bench) archived(into, source string) int64 {
	b.sh("scrollback snapshot --archive " + into + " --claude-dir " + quote(source))
	return b.allocated(into)
}

func (b *bench) allocated(dir string) int64 {
	return 1024 * must(strconv.ParseInt(strings.Fields(b.sh("du -sk " + dir))[0], 10, 64))
}

// archivedTurnByTurn writes the samples again, from one prompt to the next at a time.
func (b *bench) archivedTurnByTurn() (size int64) {
	client := clients.All()[0]
	files, unreadable := archive.Source{Client: client.Name(), Dir: b.samples}.Scan()
	if len(unreadable) > 0 {
		panic(unreadable[0])
	}
	for _, file := range files {
		var turn []byte
		flush := func() {
			appendFile(b.path("turns-source", file.Path), turn)
			size, turn = b.archived("by-turn", b.path("turns-source")), nil
		}
		for line := range bytes.Lines(must(fs.ReadFile(os.DirFS(b.samples), file.Path))) {
			client.Read(file.Location, line, func(r *transcript.Record) bool {
				if len(turn) > 0 && slices.ContainsFunc(r.Events, func(e transcript.Event) bool { return e.Kind == transcript.Prompt }) {
					flush()
				}
				return false
			})
			turn = append(turn, line...)
		}
		flush()
	}
	return size
}
