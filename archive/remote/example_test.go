package remote_test

import (
	"context"
	"fmt"
	"log"
	"path/filepath"

	"scrollback/archive"
	"scrollback/archive/remote"
	"scrollback/internal/examplehome"
	"scrollback/snapshot"
)

// A push backs up the snapshots that the remote lacks.
func ExamplePush() {
	home, remove := examplehome.New()
	defer remove()
	dir := filepath.Join(home, "archive")
	sources := []archive.Source{{Client: "claude", Dir: filepath.Join(home, ".claude")}}
	if _, err := snapshot.Take(context.Background(), dir, snapshot.Options{Sources: sources}); err != nil {
		log.Panic(err)
	}

	// Add creates a local repository that is missing. With a Passphrase, the backup would be encrypted.
	setup := remote.Setup{URL: filepath.Join(home, "backup.git")}
	if _, err := remote.Add(context.Background(), dir, setup, remote.Options{}); err != nil {
		log.Panic(err)
	}
	for range 2 {
		result, err := remote.Push(context.Background(), dir, remote.Options{})
		if err != nil {
			log.Panic(err)
		}
		fmt.Println("commits pushed:", result.Pushed)
	}
	// Output:
	// commits pushed: 1
	// commits pushed: 0
}

// A pull brings in what another machine has pushed. Here a second archive plays the new machine.
func ExamplePull() {
	home, remove := examplehome.New()
	defer remove()
	dir := filepath.Join(home, "archive")
	sources := []archive.Source{{Client: "claude", Dir: filepath.Join(home, ".claude")}}
	if _, err := snapshot.Take(context.Background(), dir, snapshot.Options{Sources: sources}); err != nil {
		log.Panic(err)
	}
	setup := remote.Setup{URL: filepath.Join(home, "backup.git")}
	if _, err := remote.Add(context.Background(), dir, setup, remote.Options{}); err != nil {
		log.Panic(err)
	}
	if _, err := remote.Push(context.Background(), dir, remote.Options{}); err != nil {
		log.Panic(err)
	}

	newMachine := filepath.Join(home, "second-archive")
	if _, err := remote.Add(context.Background(), newMachine, setup, remote.Options{}); err != nil {
		log.Panic(err)
	}
	result, err := remote.Pull(context.Background(), newMachine, remote.Options{})
	if err != nil {
		log.Panic(err)
	}
	fmt.Println("commits pulled:", result.Pulled.Commits)
	fmt.Println("files pulled:", result.Pulled.Files)
	// Output:
	// commits pulled: 1
	// files pulled: 1
}
