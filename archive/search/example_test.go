package search_test

import (
	"context"
	"fmt"
	"log"
	"path/filepath"

	"scrollback/archive"
	"scrollback/archive/search"
	"scrollback/internal/examplehome"
	"scrollback/snapshot"
)

// Grep searches the text that a person saw, not the JSON in which it is stored.
func ExampleGrep() {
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

	query := search.Query{Patterns: []string{`retry \w+`}, IgnoreCase: true}
	gaps, err := search.Grep(context.Background(), opened, query, func(hit *search.Hit) bool {
		fmt.Printf("%s line %d, %s: %s\n", hit.Session.ShortID, hit.Line, hit.Kind, hit.Text)
		return true // go on to the next hit
	})
	if err != nil {
		log.Panic(err)
	}
	fmt.Println(len(gaps), "files could not be searched")
	// Output:
	// 3f9c2a1e line 2, reply: Each page spends the whole retry budget.
	// 0 files could not be searched
}
