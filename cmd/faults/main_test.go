//go:build faults && linux

// Package faults tests the built program against a failing machine: file
// operations that return errors, and power cuts. The program has no switch for
// either. It runs under a tracer, which sees each of its file operations first.
// docs/development.md gives the method and the commands.
package faults

import (
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"
)

var (
	seed     = flag.Uint64("seed", 1, "the seed for the made-up sessions, and for the choice of a sample")
	prebuilt = flag.String("program", "", "the absolute path of a binary to test; the default is to build this tree")
	patience = flag.Duration("patience", 2*time.Minute, "how long a run may take before it counts as hung")
)

// The test binary runs itself in two other roles, which this variable selects.
const (
	roleVariable = "FAULTS_ROLE"
	roleLauncher = "launcher" // it becomes a traced program
	roleIsolated = "isolated" // it runs the tests, in a mount namespace of its own
)

// binDir holds the program under test, and stand-ins for those that could reach outside a home.
var binDir string

func TestMain(m *testing.M) {
	log.SetFlags(0)
	role := os.Getenv(roleVariable)
	if role == roleLauncher {
		log.Fatal("launcher: ", execUnderFilter(os.Args[1:]))
	}
	if role == "" {
		if status, ran := runIsolated(); ran {
			os.Exit(status)
		}
	}
	flag.Parse()
	dir, err := os.MkdirTemp("", "scrollback-faults")
	if err != nil {
		log.Fatal(err)
	}
	binDir = dir
	status := 1
	if err := installPrograms(); err != nil {
		log.Print(err)
	} else {
		status = m.Run()
	}
	if err := os.RemoveAll(binDir); err != nil {
		log.Fatal(err)
	}
	os.Exit(status)
}

// runIsolated runs the tests again in a private mount namespace, so that no mount
// outlives them. Only root can make one: for anyone else, ran is false.
func runIsolated() (status int, ran bool) {
	cmd := exec.Command("/proc/self/exe", os.Args[1:]...)
	cmd.Env = append(os.Environ(), roleVariable+"="+roleIsolated)
	cmd.Stdout = os.Stdout
	cmd.Stderr = os.Stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Unshareflags: syscall.CLONE_NEWNS, Pdeathsig: syscall.SIGKILL}
	if err := cmd.Run(); cmd.ProcessState == nil {
		log.Print("no mount namespace: ", err)
		return 0, false
	}
	return cmd.ProcessState.ExitCode(), true
}

// isolated reports whether the tests have a mount namespace of their own.
func isolated() bool { return os.Getenv(roleVariable) == roleIsolated }

// standInCrontab keeps the table in the throw-away home.
const standInCrontab = `#!/bin/sh
if [ "$1" != -l ]; then exec cat >"$HOME/crontab"; fi
if [ -e "$HOME/crontab" ]; then exec cat "$HOME/crontab"; fi
echo 'no crontab for tester' >&2
exit 1
`

// installPrograms fills binDir.
func installPrograms() error {
	const failing = "#!/bin/sh\nexit 1\n"
	err := errors.Join(
		os.WriteFile(filepath.Join(binDir, "crontab"), []byte(standInCrontab), 0o700),
		os.WriteFile(filepath.Join(binDir, "systemctl"), []byte(failing), 0o700),
		os.WriteFile(filepath.Join(binDir, "claude"), []byte(failing), 0o700),
	)
	if err != nil {
		return err
	}
	if *prebuilt != "" {
		return os.Symlink(*prebuilt, programPath())
	}
	build := exec.Command("go", "build", "-o", programPath(), "scrollback/cmd/scrollback")
	build.Env = append(os.Environ(), "CGO_ENABLED=0") // as in a release
	if output, err := build.CombinedOutput(); err != nil {
		return fmt.Errorf("go build: %w\n%s", err, output)
	}
	return nil
}

func programPath() string { return filepath.Join(binDir, "scrollback") }

// scratchDir returns an empty directory that is removed when the test ends. It is
// in memory if there is room, because thousands of runs would wait for a disk.
func scratchDir(t *testing.T) string {
	t.Helper()
	var memory syscall.Statfs_t
	if syscall.Statfs("/dev/shm", &memory) != nil || memory.Bavail*uint64(memory.Bsize) < 2<<30 {
		return t.TempDir()
	}
	dir, err := os.MkdirTemp("/dev/shm", "scrollback-faults") //nolint:usetesting // t.TempDir cannot choose the parent
	must(t, err)
	t.Cleanup(func() { must(t, os.RemoveAll(dir)) })
	return dir
}

// must ends the test if a step of its set-up failed.
func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
