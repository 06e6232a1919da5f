package main

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/kballard/go-shellquote"
)

// A workspace is a throw-away home with one build of scrollback on its PATH.
// Commands run in it, so they can name its files by relative paths.
type workspace struct {
	dir     string
	program string // the build of which it has a copy
	corpus  string // Claude Code's config directory, or empty for the one in the home
}

// newWorkspace makes a workspace, with stand-ins for the programs that could reach outside it.
func newWorkspace(dir, program string) *workspace {
	w := &workspace{dir: dir, program: program}
	check(os.MkdirAll(w.path("bin"), 0o700))
	for _, name := range []string{"crontab", "launchctl", "systemctl", "claude"} {
		check(os.WriteFile(w.path("bin", name), []byte("#!/bin/sh\nexit 1\n"), 0o700))
	}
	w.copyProgram()
	return w
}

// copyProgram gives the workspace a fresh copy of its build. Where a file lies in memory can change
// a program's start by a millisecond or more, so a row's runs are spread over several copies.
func (w *workspace) copyProgram() {
	path := w.path("bin", "scrollback")
	check(os.RemoveAll(path)) // it cannot be overwritten while a hook's worker runs
	check(os.WriteFile(path, must(os.ReadFile(w.program)), 0o700))
	w.shell("sync")
}

// path returns the absolute form of a path in the workspace.
func (w *workspace) path(parts ...string) string {
	return filepath.Join(w.dir, filepath.Join(parts...))
}

// command prepares a shell command. Of the caller's environment it sees only PATH.
func (w *workspace) command(line string) *exec.Cmd {
	cmd := exec.Command("/bin/sh", "-c", line)
	cmd.Dir = w.dir
	cmd.Env = []string{
		"HOME=" + w.dir,
		"PATH=" + w.path("bin") + ":" + os.Getenv("PATH"),
		"LANG=C.UTF-8",
		"CLAUDE_CONFIG_DIR=" + w.corpus,
		"SCROLLBACK_DIR=" + w.path("archive"),
		"SCROLLBACK_PASSPHRASE=five words for a benchmark",
		"RESTIC_REPOSITORY=" + w.path("restic"),
		"RESTIC_PASSWORD=bench",
	}
	return cmd
}

// shell runs a shell command, which must succeed, and returns what it prints.
func (w *workspace) shell(line string) string {
	cmd := w.command(line)
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	output, err := cmd.Output()
	if err != nil {
		panic(fmt.Sprintf("%s: %v\n%s", line, err, &stderr))
	}
	return string(output)
}

// addExtraSource makes the archive take in the directory "extra" as well as the
// corpus. The corpus is only read, so whatever must change is put there.
func (w *workspace) addExtraSource() {
	writeFile(w.path("archive", "config.toml"), fmt.Appendf(nil, "[[source]]\ndir = %q\n", w.path("extra")))
}

// quote joins words into a shell command that passes each of them as it is.
func quote(words ...string) string { return shellquote.Join(words...) }

// writeFile writes a file, and any directories that it needs.
func writeFile(path string, data []byte) {
	check(os.MkdirAll(filepath.Dir(path), 0o700))
	check(os.WriteFile(path, data, 0o600))
}

// appendFile appends to a file, which it creates if need be.
func appendFile(path string, data []byte) {
	check(os.MkdirAll(filepath.Dir(path), 0o700))
	file := must(os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600))
	must(file.Write(data))
	check(file.Close())
}
