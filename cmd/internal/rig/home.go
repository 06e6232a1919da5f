package rig

import (
	"context"
	"io"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"
)

// timeout limits every command and every wait. It is generous because the
// clients start slowly on a busy machine.
const timeout = 2 * time.Minute

// A Home is a throw-away home directory with a mock API of its own. Its
// commands see nothing of the caller's environment.
type Home struct {
	Dir  string   // $HOME
	Work string   // where commands run; a test may change it
	Env  []string // a test may append to it
	URL  string   // the mock's

	t    testing.TB
	bin  string // the directory of the clients, scrollback and the stand-ins
	temp string // $TMPDIR
	mock *mock
}

// NewHome returns a home in which claude, codex and gemini are logged in to
// the mock, and scrollback is on PATH. It is removed when the test ends.
func NewHome(t testing.TB) *Home {
	t.Helper()
	h := &Home{t: t, bin: os.Getenv(binVariable), mock: new(mock)}
	if h.bin == "" {
		t.Fatal("rig: TestMain must call rig.Main")
	}
	// The clients put sockets here, and the paths under t.TempDir are too long for those.
	root, err := os.MkdirTemp("", "rig-") //nolint:usetesting // see above
	h.check(err)
	root, err = filepath.EvalSymlinks(root)
	h.check(err)
	t.Cleanup(func() {
		// A hook's detached snapshot may still be writing.
		h.Await("the home to be removed", func() bool { return os.RemoveAll(root) == nil })
	})
	server := httptest.NewServer(h.mock)
	t.Cleanup(server.Close)

	h.Dir = filepath.Join(root, "home")
	h.Work = filepath.Join(root, "work")
	h.temp = filepath.Join(root, "tmp")
	h.check(os.Mkdir(h.Work, 0o700))
	h.check(os.Mkdir(h.temp, 0o700))
	h.Env = []string{
		"HOME=" + h.Dir, "TMPDIR=" + h.temp, "XDG_RUNTIME_DIR=" + h.temp, "PATH=" + h.bin + ":/usr/bin:/bin",
		"SHELL=/bin/bash", "TERM=xterm-256color", "LANG=C.UTF-8",
	}
	h.URL = server.URL
	h.Add("claude", "codex", "gemini")
	return h
}

// Add logs further clients in to the mock. They are named by their commands.
func (h *Home) Add(commands ...string) {
	h.t.Helper()
	pinned := pinnedClients()
	for _, command := range commands {
		i := slices.IndexFunc(pinned, func(c client) bool { return c.command == command })
		if i < 0 {
			h.t.Fatalf("rig: there is no client %q", command)
		}
		pinned[i].setUp(h)
	}
}

// Key is the API key that every client is given.
const Key = "rig-dummy-key"

// check fails the test if err is not nil.
func (h *Home) check(err error) {
	h.t.Helper()
	if err != nil {
		h.t.Fatal(err)
	}
}

// Path returns the absolute form of a path under the home.
func (h *Home) Path(name string) string { return filepath.Join(h.Dir, name) }

// WriteFile writes a file under the home, and any directories it needs.
func (h *Home) WriteFile(name, content string) {
	h.t.Helper()
	h.check(os.MkdirAll(filepath.Dir(h.Path(name)), 0o700))
	h.check(os.WriteFile(h.Path(name), []byte(content), 0o600))
}

// Command prepares a client or scrollback to run in Work.
func (h *Home) Command(program string, args ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	h.t.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, filepath.Join(h.bin, program), args...)
	cmd.Dir = h.Work
	cmd.Env = h.Env
	// A session of its own keeps the client off the terminal that runs the
	// tests, and lets it be killed with its children.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	cmd.WaitDelay = 5 * time.Second
	return cmd
}

// Run runs a Command and returns its standard output. Any exit status but 0
// fails the test.
func (h *Home) Run(program string, args ...string) string {
	h.t.Helper()
	var stderr strings.Builder
	cmd := h.Command(program, args...)
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	if err != nil {
		h.t.Fatalf("%s %q: %v\n%s%s", program, args, err, stdout, &stderr)
	}
	return string(stdout)
}

// A Process is a Command that is running.
type Process struct {
	Stdin  io.WriteCloser
	Stdout io.Reader
	cmd    *exec.Cmd
}

// Start starts a Command, and kills it when the test ends if it is still running.
func (h *Home) Start(program string, args ...string) *Process {
	h.t.Helper()
	cmd := h.Command(program, args...)
	stdin, err := cmd.StdinPipe()
	h.check(err)
	stdout, err := cmd.StdoutPipe()
	h.check(err)
	h.check(cmd.Start())
	p := &Process{Stdin: stdin, Stdout: stdout, cmd: cmd}
	h.t.Cleanup(p.Kill)
	return p
}

// Kill ends the process and its process group with SIGKILL, and waits for it.
func (p *Process) Kill() {
	if p.cmd.ProcessState == nil {
		_ = p.cmd.Cancel() // fails only if the group has already ended
		_ = p.cmd.Wait()   // reports the signal
	}
}

// Await polls until done reports true. If that takes too long it fails the test, and says what it waited for.
func (h *Home) Await(what string, done func() bool) {
	h.t.Helper()
	for deadline := time.Now().Add(timeout); !done(); time.Sleep(100 * time.Millisecond) {
		if time.Now().After(deadline) {
			h.t.Fatalf("gave up waiting for %s", what)
		}
	}
}
