package main

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// A machine is a throw-away home, for tests that a script cannot express.
type machine struct {
	*testing.T
	home    string
	rng     *rand.Rand
	records int
	gitDir  string // on PATH after the stand-ins, if set
	program string // to run in place of scrollback, if set
}

func newMachine(t *testing.T) *machine {
	t.Parallel()
	return &machine{T: t, home: t.TempDir(), rng: rand.New(rand.NewPCG(1, 0))}
}

func (m *machine) must(err error) {
	m.Helper()
	if err != nil {
		m.Fatal(err)
	}
}

func (m *machine) path(parts ...string) string {
	return filepath.Join(m.home, filepath.Join(parts...))
}

func (m *machine) inArchive(name string) string { return m.path(".local/share/scrollback", name) }

func (m *machine) transcript(session string) string {
	return m.path(".claude/projects/-src", session+".jsonl")
}

// command runs with nothing on PATH but scrollback and the stand-ins.
func (m *machine) command(args ...string) *exec.Cmd {
	cmd := exec.CommandContext(m.Context(), "scrollback", args...)
	path := filepath.Dir(cmd.Path)
	if m.gitDir != "" {
		path += ":" + m.gitDir
	}
	if m.program != "" {
		cmd.Path = m.program
	}
	cmd.Dir = m.home
	cmd.Env = []string{"HOME=" + m.home, "PATH=" + path, "GORACE=atexit_sleep_ms=0"}
	return cmd
}

// lendGit puts git on the PATH of later commands, as a remote on a local path needs.
func (m *machine) lendGit() {
	git, err := exec.LookPath("git")
	m.must(err)
	m.gitDir = filepath.Dir(git)
}

func (m *machine) try(args ...string) (stdout, stderr string, status int) {
	return outcomeOf(m.command(args...))
}

func outcomeOf(cmd *exec.Cmd) (stdout, stderr string, status int) {
	var out, errs bytes.Buffer
	cmd.Stdout, cmd.Stderr = &out, &errs
	if err := cmd.Run(); cmd.ProcessState == nil {
		return "", err.Error(), -1
	}
	return out.String(), errs.String(), cmd.ProcessState.ExitCode()
}

// expect returns all output of a command that must end with status.
func (m *machine) expect(status int, args ...string) string {
	m.Helper()
	stdout, stderr, got := m.try(args...)
	if got != status {
		m.Fatalf("%q: exit status %d, want %d\n%.2000s%.2000s", args, got, status, stdout, stderr)
	}
	return stdout + stderr
}

func (m *machine) wantIn(output string, wanted ...string) {
	m.Helper()
	for _, text := range wanted {
		if !strings.Contains(output, text) {
			m.Fatalf("%q is not in:\n%.2000s", text, output)
		}
	}
}

// talk appends about size bytes of records to a session, and returns all of its transcript.
func (m *machine) talk(session string, size int) string {
	m.Helper()
	var lines strings.Builder
	for lines.Len() < size {
		m.records++
		fmt.Fprintf(&lines, `{"type":"user","uuid":"r%d","message":{"content":"said`, m.records)
		for range min(size/17, 200) {
			fmt.Fprintf(&lines, " %x", m.rng.Uint64())
		}
		lines.WriteString("\"}}\n")
	}
	return m.add(session, lines.String())
}

func (m *machine) add(session, text string) string {
	m.Helper()
	m.must(os.MkdirAll(filepath.Dir(m.transcript(session)), 0o700))
	m.must(appendFile(m.transcript(session), text))
	content, err := os.ReadFile(m.transcript(session))
	m.must(err)
	return string(content)
}

func (m *machine) wantArchived(session, content string) {
	m.Helper()
	if got := m.expect(0, "show", "--raw", session); got != content {
		m.Fatalf("session %s: the archive has %d bytes that are not the %d written", session, len(got), len(content))
	}
}
