package objects_test

import (
	"fmt"
	"log"
	"slices"
	"strings"

	"scrollback/internal/examplehome"
	"scrollback/objects"
)

// This stores two versions of a file, the second as a delta against the first, and reads the second back.
func Example() {
	dir, remove := examplehome.New()
	defer remove()
	store := objects.At(dir)
	if err := store.Create(); err != nil {
		log.Panic(err)
	}

	var lines strings.Builder
	for i := range 1000 {
		fmt.Fprintln(&lines, "line", i*i)
	}
	first := []byte(lines.String())
	second := slices.Concat(first, []byte("one more line\n"))

	whole, err := objects.Encode(objects.Sum(first), first)
	if err != nil {
		log.Panic(err)
	}
	delta, err := objects.Encode(objects.Sum(second), second, whole.AsBase(first))
	if err != nil {
		log.Panic(err)
	}
	// A base comes before the objects that need it.
	if _, err := store.Put([]objects.Object{whole, delta}); err != nil {
		log.Panic(err)
	}

	content, err := store.Get(objects.Sum(second), nil)
	if err != nil {
		log.Panic(err)
	}
	if err := store.Flush(); err != nil {
		log.Panic(err)
	}
	fmt.Println("bases of the delta:", len(delta.Bases()))
	fmt.Println("read back exactly:", slices.Equal(content, second))
	// Output:
	// bases of the delta: 1
	// read back exactly: true
}
