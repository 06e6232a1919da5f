package main

import (
	"bytes"
	"io/fs"
	"log"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"scrollback/archive"
	"scrollback/archive/clients"
	"scrollback/archive/transcript"
)

// measureSize adds the rows of size. They use real transcripts only, since generated ones flatter any store.
func (b *bench) measureSize() {
	if b.samples == "" {
		log.Print("no SAMPLES, so the rows on real files are left out")
	} else {
		b.measureSamples()
	}
	if b.ranking == "" {
		log.Print("no RANKING, so the row on a history that grows by the hour is left out")
	} else {
		b.measureReplay()
	}
	if b.sessions == "" {
		log.Print("no sessions of the real client, so their rows are left out")
	} else {
		b.measureShortSessions()
		b.measureFork()
	}
}

func (b *bench) addSizeRow(work string, ours int64, beside string, theirs int64) {
	b.rows = append(b.rows, row{work: work, unit: inBytes, ours: float64(ours), beside: beside, theirs: float64(theirs)})
}

func (b *bench) measureSamples() {
	w := b.current
	w.shell("restic -r sized init -q && restic -r sized backup -q " + quote(b.samples))
	whole := w.sizeAfterSnapshot("whole", b.samples)
	b.addSizeRow("Size of the real samples", whole, "restic's repository", w.allocated("sized"))
	b.addSizeRow("The same, with a snapshot after each turn", w.sizeTurnByTurn(b.samples), "in one go", whole)
}

func (b *bench) measureShortSessions() {
	w := b.current
	short := filepath.Join(b.sessions, "short")
	compressed := leadingNumber(w.shell("find " + quote(short+"/projects") + " -type f -exec zstd -3 -c {} + | wc -c"))
	archived := w.sizeAfterSnapshot("short", short)
	b.addSizeRow("100 short sessions of the real client", archived, "`zstd -3`, file by file", compressed)
}

// measureFork compares what a long session adds to an archive with what its fork then adds.
func (b *bench) measureFork() {
	w := b.current
	source := w.path("family")
	check(os.Mkdir(source, 0o700))
	empty := w.sizeAfterSnapshot("forked", source)
	check(os.CopyFS(source, os.DirFS(filepath.Join(b.sessions, "parent"))))
	withParent := w.sizeAfterSnapshot("forked", source)
	check(os.CopyFS(source, os.DirFS(filepath.Join(b.sessions, "fork"))))
	withFork := w.sizeAfterSnapshot("forked", source)
	b.addSizeRow("What a real fork of a long session adds", withFork-withParent, "its parent", withParent-empty)
}

// sizeAfterSnapshot snapshots source into an archive, and returns the size of the whole archive.
func (w *workspace) sizeAfterSnapshot(archiveDir, source string) int64 {
	w.shell(quote("scrollback", "snapshot", "--archive", archiveDir, "--claude-dir", source))
	return w.allocated(archiveDir)
}

// allocated returns how many bytes of the disk the files in a directory take.
// Directories do not count, since restic makes 256 that would flatter any small archive.
func (w *workspace) allocated(dir string) (size int64) {
	check(filepath.WalkDir(w.path(dir), func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			size += must(entry.Info()).Sys().(*syscall.Stat_t).Blocks * blockSize
		}
		return err
	}))
	return size
}

func leadingNumber(output string) int64 {
	return must(strconv.ParseInt(strings.Fields(output)[0], 10, 64))
}

// sizeTurnByTurn writes the samples again as their client did, with a snapshot
// after each turn, and returns the size of that archive.
func (w *workspace) sizeTurnByTurn(samples string) int64 {
	client := clients.All()[0]
	files, unreadable := archive.Source{Client: client.Name(), Dir: samples}.Scan()
	if len(unreadable) > 0 {
		panic(unreadable[0])
	}
	source := w.path("turns-source")
	var size int64
	for _, file := range files {
		content := must(os.ReadFile(filepath.Join(samples, file.Path)))
		for _, turn := range splitTurns(client, file.Location, content) {
			appendFile(filepath.Join(source, file.Path), turn)
			size = w.sizeAfterSnapshot("by-turn", source)
		}
	}
	return size
}

// splitTurns cuts a file before each line that holds a prompt.
func splitTurns(client clients.Client, at transcript.Location, content []byte) [][]byte {
	isPrompt := func(e transcript.Event) bool { return e.Kind == transcript.Prompt }
	var turns [][]byte
	var turn []byte
	for line := range bytes.Lines(content) {
		hasPrompt := false
		client.Read(at, line, func(r *transcript.Record) bool {
			hasPrompt = slices.ContainsFunc(r.Events, isPrompt)
			return false // the line's first record decides
		})
		if hasPrompt && len(turn) > 0 {
			turns = append(turns, turn)
			turn = nil
		}
		turn = append(turn, line...)
	}
	return append(turns, turn)
}
