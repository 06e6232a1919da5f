package restore_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"scrollback/archive"
	"scrollback/internal/examplehome"
	"scrollback/restore"
	"scrollback/snapshot"
)

// This puts back a session that its client has deleted.
func ExampleRun() {
	home, remove := examplehome.New()
	defer remove()
	dir := filepath.Join(home, "archive")
	sources := []archive.Source{{Client: "claude", Dir: filepath.Join(home, ".claude")}}
	if _, err := snapshot.Take(context.Background(), dir, snapshot.Options{Sources: sources}); err != nil {
		log.Panic(err)
	}
	if err := os.RemoveAll(filepath.Join(home, ".claude", "projects")); err != nil {
		log.Panic(err)
	}

	outcomes, err := restore.Run(dir, restore.Options{IDs: []string{"3f9c"}, Sources: sources})
	if err != nil {
		log.Panic(err)
	}
	// One session or file that fails stops no other, so each has an error of its own.
	for _, outcome := range outcomes {
		fmt.Println("session", outcome.Session.ShortID, "error:", outcome.Err)
		for _, step := range outcome.Steps {
			fmt.Println(step.Action, step.Path, "error:", step.Err)
		}
	}
	// Output:
	// session 3f9c2a1e error: <nil>
	// create projects/-src-shop/3f9c2a1e-0000-4000-8000-000000000001.jsonl error: <nil>
}
