//go:build e2e && linux

package main

import (
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
)

// The script needs a small file system of its own, and so a mount namespace.
const fullDiskScript = `
mount -t tmpfs -o size=40m none small || exit
export SCROLLBACK_DIR=$HOME/small/archive
step() { echo "== $1"; shift; "$@" 2>&1 >out; echo "status $?"; }
step first scrollback snapshot
mv later.jsonl .claude/projects/-src/
cat /dev/zero >small/filler 2>/dev/null
step full scrollback snapshot
step verify scrollback verify
step forget scrollback forget --yes first
step restore scrollback restore first --to small/restored
find small/restored -type f 2>/dev/null
step read scrollback show --raw first; cmp out .claude/projects/-src/first.jsonl
rm small/filler
step freed scrollback snapshot
step verify scrollback verify
step read scrollback show --raw later; cmp out .claude/projects/-src/later.jsonl
`

func TestAFullDiskIsAClearErrorAndTheArchiveStaysReadable(t *testing.T) {
	m := newMachine(t)
	m.talk("first", 2<<20)
	m.talk("later", 2<<20)
	m.must(os.Rename(m.transcript("later"), m.path("later.jsonl")))
	m.must(os.Mkdir(m.path("small"), 0o700))
	cmd := exec.Command("/bin/sh", "-c", `PATH=$PATH:/usr/bin:/bin`+fullDiskScript)
	cmd.Dir, cmd.Env = m.home, m.command().Env
	cmd.SysProcAttr = &syscall.SysProcAttr{Unshareflags: syscall.CLONE_NEWNS}
	if os.Geteuid() != 0 {
		cmd.SysProcAttr = &syscall.SysProcAttr{
			Cloneflags:  syscall.CLONE_NEWNS | syscall.CLONE_NEWUSER,
			UidMappings: []syscall.SysProcIDMap{{HostID: os.Geteuid(), Size: 1}},
			GidMappings: []syscall.SysProcIDMap{{HostID: os.Getegid(), Size: 1}},
		}
	}
	output, err := cmd.CombinedOutput()
	var got []string
	for line := range strings.Lines(string(output)) {
		if strings.Contains(line, "no space left on device") {
			line = "no space"
		}
		got = append(got, strings.TrimSpace(line))
	}
	want := "== first|status 0|== full|no space|status 1|== verify|status 0|== forget|no space|status 1|== restore|no space|status 1|" +
		"== read|status 0|== freed|status 0|== verify|status 0|== read|status 0"
	if err != nil || strings.Join(got, "|") != want {
		t.Fatalf("%v\n%s", err, output)
	}
}
