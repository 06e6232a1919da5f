package main

import (
	"fmt"
	"os"
)

// measureAging takes 3,000 snapshots of one turn each, and then times how long the store takes to open.
func (b *bench) measureAging() {
	for _, w := range b.builds() {
		age(w)
	}
	// Showing a tiny session is little more than opening the store.
	const show = "scrollback show --raw first --claude-dir aging --archive "
	aged := task{command: show + "aged"}
	young := peer{"after the first", task{command: show + "young"}}
	opening := b.timeBeside(100, aged, young)
	opening.work = "Opening the store after 3,000 snapshots"

	files := len(must(os.ReadDir(b.current.path("aged/store"))))
	b.rows = append(b.rows, opening, row{work: "Its files", unit: inItems, ours: float64(files)})
}

// age leaves two archives in a workspace: "young" after one snapshot, and "aged" after 3,000 more.
func age(w *workspace) {
	const snapshot = "scrollback snapshot --claude-dir aging --archive "
	g := newGenerator()
	writeFile(w.path("aging/projects/-bench/first.jsonl"), g.prompt("first", "hello"))
	w.shell(snapshot + "young")
	w.shell(snapshot + "aged")
	for i := range 3000 {
		session := fmt.Sprint("s", i/50)
		appendFile(w.path("aging/projects/-bench", session+".jsonl"), g.transcript(session, 4000))
		w.shell(snapshot + "aged")
	}
	w.shell("scrollback verify --claude-dir aging --archive aged")
}
