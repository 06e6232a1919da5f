package rig

import (
	"context"
	"fmt"
	"io"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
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

	t    testing.TB
	bin  string // the directory of the clients, scrollback and the stand-ins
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
	temp := filepath.Join(root, "tmp")
	h.check(os.Mkdir(h.Work, 0o700))
	h.check(os.Mkdir(temp, 0o700))
	h.Env = []string{
		"HOME=" + h.Dir, "TMPDIR=" + temp, "XDG_RUNTIME_DIR=" + temp, "PATH=" + h.bin + ":/usr/bin:/bin",
		"SHELL=/bin/bash", "TERM=xterm-256color", "LANG=C.UTF-8",

		"ANTHROPIC_BASE_URL=" + server.URL, "ANTHROPIC_API_KEY=" + Key, "CLAUDE_CODE_TMPDIR=" + temp,
		"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1", "DISABLE_AUTOUPDATER=1",

		"GOOGLE_GEMINI_BASE_URL=" + server.URL, "GEMINI_API_KEY=" + Key,
		"GEMINI_CLI_TRUST_WORKSPACE=true", "GEMINI_CLI_NO_RELAUNCH=true",
	}
	h.WriteFile(".codex/config.toml", fmt.Sprintf(codexConfig, server.URL))
	h.WriteFile(".codex/auth.json", `{"OPENAI_API_KEY":"`+Key+`"}`)
	h.WriteFile(".gemini/settings.json", geminiSettings)
	return h
}

// Key is the API key that every client is given.
const Key = "rig-dummy-key"

// codexConfig points Codex at the mock, whose URL fills the gap, and stops it from asking questions.
const codexConfig = `model_provider = "mock"
model = "gpt-5.5"
approval_policy = "never"
sandbox_mode = "danger-full-access"
check_for_update_on_startup = false

[analytics]
enabled = false

[model_providers.mock]
name = "mock"
base_url = "%s/v1"
wire_api = "responses"
requires_openai_auth = true
`

// geminiSettings make Gemini CLI use an API key, and turn off its updates and statistics.
const geminiSettings = `{
  "security": {"auth": {"selectedType": "gemini-api-key"}},
  "model": {"name": "gemini-2.5-pro"},
  "privacy": {"usageStatisticsEnabled": false},
  "general": {"enableAutoUpdate": false, "enableAutoUpdateNotification": false}
}
`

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

// Command prepares claude, codex, gemini or scrollback to run in Work.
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
