package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// standInLaunchctl plays launchctl. The directory ~/launchd stands for the user's desktop session, and holds a
// copy of each property list that is loaded. Without it, there is no session, so that scripts get the crontab.
func standInLaunchctl() {
	if err := playLaunchctl(filepath.Join(os.Getenv("HOME"), "launchd"), os.Args[1], os.Args[2:]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(5)
	}
}

func playLaunchctl(session, verb string, args []string) error {
	present := func(path string) bool {
		_, err := os.Stat(path)
		return err == nil
	}
	if !present(session) || !strings.HasPrefix(args[0], "gui/") {
		return errors.New("Could not find domain for " + args[0]) //nolint:staticcheck // launchctl's words
	}
	last := args[len(args)-1]
	loaded := filepath.Join(session, strings.TrimSuffix(filepath.Base(last), ".plist"))
	disabled := loaded + ".disabled"
	switch verb {
	case "print-disabled":
		return nil
	case "print":
		_, err := os.Stat(loaded)
		return err
	case "bootout":
		return os.Remove(loaded)
	case "disable":
		return os.WriteFile(disabled, nil, 0o600)
	case "enable":
		return os.RemoveAll(disabled)
	case "bootstrap":
		plist, err := os.ReadFile(last)
		if err != nil || present(loaded) || present(disabled) || present(filepath.Join(session, "refuse")) {
			return errors.New("Bootstrap failed: 5: Input/output error") //nolint:staticcheck // launchctl's words
		}
		return os.WriteFile(loaded, plist, 0o600)
	}
	return errors.New("unrecognized subcommand: " + verb)
}
