package snapshot_test

import (
	"context"
	"fmt"
	"log"
	"path/filepath"

	"scrollback/archive"
	"scrollback/internal/examplehome"
	"scrollback/snapshot"
)

// The first snapshot creates the archive. A later one stores only what has changed.
func ExampleTake() {
	home, remove := examplehome.New()
	defer remove()
	dir := filepath.Join(home, "archive")
	sources := []archive.Source{{Client: "claude", Dir: filepath.Join(home, ".claude")}}

	for range 2 {
		result, err := snapshot.Take(context.Background(), dir, snapshot.Options{Sources: sources})
		if err != nil {
			log.Panic(err)
		}
		fmt.Printf("%d of %d files changed\n", result.FilesChanged, result.Files)
	}
	// Output:
	// 1 of 1 files changed
	// 0 of 1 files changed
}
