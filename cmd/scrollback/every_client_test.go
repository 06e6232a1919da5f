package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"scrollback/archive/clients"
	"scrollback/internal/hooks"
	"scrollback/internal/source"
)

func init() {
	scriptCommands["replaceall"] = cmdReplaceAll
	scriptCommands["holdstree"] = cmdHoldsTree
}

// TestEveryClient runs the scripts in testdata/every_client once for each client that keeps files. $CLIENT is its name,
// and the condition [env:HOOKS] says whether it has hooks.
func TestEveryClient(t *testing.T) {
	for _, client := range clients.All() {
		if _, keepsRows := client.(source.Database); keepsRows {
			continue // TestEveryDatabase has it
		}
		env := []string{"CLIENT=" + client.Name()}
		if _, ok := client.(hooks.Client); ok {
			env = append(env, "HOOKS=yes")
		}
		t.Run(client.Name(), func(t *testing.T) {
			t.Parallel()
			runScripts(t, "testdata/every_client", env...)
		})
	}
}

// printClientPaths is the program `clientpaths NAME`. It prints the client's directory and the file
// for its hooks. As a program, it sees a script's environment and not that of the tests.
func printClientPaths() {
	client, home := clients.Named(os.Args[1]), os.Getenv("HOME")
	fmt.Println("dir", client.Dir(home))
	if hooked, ok := client.(hooks.Client); ok {
		fmt.Println("hooks", hooked.Hooks(home, client.Dir(home)).Path)
	}
}

// replaceall DIR OLD NEW changes every file in a directory.
func cmdReplaceAll(ts *testscript.TestScript, _ bool, args []string) {
	files, err := readTree(ts.MkAbs(args[0]))
	ts.Check(err)
	for name, content := range files {
		if strings.Contains(content, args[1]) {
			changed := strings.ReplaceAll(content, args[1], args[2])
			ts.Check(os.WriteFile(filepath.Join(ts.MkAbs(args[0]), name), []byte(changed), 0o600))
		}
	}
}

// holdstree DIR WANT checks that DIR has each file of WANT, with the same bytes. It may have more.
func cmdHoldsTree(ts *testscript.TestScript, _ bool, args []string) {
	want, err := readTree(ts.MkAbs(args[1]))
	ts.Check(err)
	if len(want) == 0 {
		ts.Fatalf("%s is empty", args[1])
	}
	for name, content := range want {
		// A prompt log is put together again from its entries.
		if filepath.Base(name) != "logs.json" && ts.ReadFile(filepath.Join(args[0], name)) != content {
			ts.Fatalf("%s differs", name)
		}
	}
}
