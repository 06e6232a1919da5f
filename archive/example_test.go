package archive_test

import (
	"context"
	"fmt"
	"log"
	"path/filepath"

	"scrollback/archive"
	"scrollback/archive/transcript"
	"scrollback/internal/examplehome"
	"scrollback/snapshot"
)

// This lists an archive's sessions, and reads the messages of each.
func ExampleOpen() {
	home, remove := examplehome.New()
	defer remove()
	dir := filepath.Join(home, "archive")
	sources := []archive.Source{{Client: "claude", Dir: filepath.Join(home, ".claude")}}
	if _, err := snapshot.Take(context.Background(), dir, snapshot.Options{Sources: sources}); err != nil {
		log.Panic(err)
	}

	opened, err := archive.Open(dir)
	if err != nil {
		log.Panic(err)
	}
	defer func() { _ = opened.Close() }() // nothing was written

	printEvents := func(record *transcript.Record) bool {
		for _, event := range record.Events {
			fmt.Printf("  %s: %s\n", event.Kind, event.Text)
		}
		return true // go on to the next record
	}
	for _, session := range opened.Sessions() {
		fmt.Println(session.ShortID, "in", session.Project)
		if session.Transcript == nil {
			continue // only its prompts or side files were archived
		}
		if _, err := opened.Records(session.Transcript, session.Transcript.Best(), printEvents); err != nil {
			log.Panic(err)
		}
	}
	// Output:
	// 3f9c2a1e in /src/shop
	//   prompt: Why does the invoice export time out?
	//   reply: Each page spends the whole retry budget.
}
