// Package rig runs the real, pinned clients against a mock of their APIs, so
// that tests can see what they write and what they send when they resume.
//
// A test package calls [Main] from TestMain, and each test makes a [Home].
// It needs Linux, Node 20 or later, npm, and root or user namespaces.
package rig

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

// binVariable names the directory of programs. It is set only for the run of
// the test binary that has no network.
const binVariable = "RIG_BIN"

// A pin is one client's npm package.
type pin struct {
	command, pkg, version string
	executable            string // under node_modules
}

func pins() []pin {
	npmArch := map[string]string{"amd64": "x64", "arm64": "arm64"}[runtime.GOARCH]
	return []pin{
		{"claude", "@anthropic-ai/claude-code", "2.1.328", "@anthropic-ai/claude-code-linux-" + npmArch + "/claude"},
		{"codex", "@openai/codex", "0.177.3", ".bin/codex"},
		{"gemini", "@google/gemini-cli", "0.72.0", ".bin/gemini"},
	}
}

// The schedulers are stand-ins, so that no test reaches the user's own.
var standIns = map[string]string{
	"systemctl": "#!/bin/sh\nexit 1\n",
	"crontab": `#!/bin/sh
case $1 in
-l) cat "$HOME/crontab" 2>/dev/null || { echo "no crontab for rig" >&2; exit 1; } ;;
-r) rm "$HOME/crontab" ;;
*) cat "${1:--}" >"$HOME/crontab" ;;
esac
`,
}

// Main installs the clients, builds scrollback, and runs the tests in a new
// process whose only network is loopback. It does not return.
//
// The clients take about 900 MB and are kept in $RIG_CACHE, else in
// scrollback-rig under the user's cache directory.
func Main(m *testing.M) {
	var err error
	if os.Getenv(binVariable) == "" {
		err = prepareAndRerun()
	} else if err = raiseLoopback(); err == nil {
		os.Exit(m.Run())
	}
	if err == nil {
		os.Exit(0)
	}
	fmt.Fprintln(os.Stderr, "rig:", err)
	os.Exit(1)
}

func prepareAndRerun() error {
	bin, err := os.MkdirTemp("", "rig-bin-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(bin) }()
	if err := fillBin(bin); err != nil {
		return err
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	tests := exec.Command(self, os.Args[1:]...)
	tests.Env = append(os.Environ(), binVariable+"="+bin)
	tests.Stdout, tests.Stderr = os.Stdout, os.Stderr
	return runIsolated(tests)
}

// fillBin puts in bin every program that a Home has first on its PATH.
func fillBin(bin string) error {
	node, err := exec.LookPath("node")
	if err != nil {
		return fmt.Errorf("the clients need Node 20 or later: %w", err)
	}
	// What is on PATH may be a version manager's shim, which needs the real home.
	node, err = output(node, "--print", "process.execPath")
	if err != nil {
		return err
	}
	errs := []error{os.Symlink(node, filepath.Join(bin, "node"))}
	for _, p := range pins() {
		executable, err := p.install()
		if err != nil {
			return fmt.Errorf("install %s: %w", p.pkg, err)
		}
		errs = append(errs, os.Symlink(executable, filepath.Join(bin, p.command)))
	}
	for name, script := range standIns {
		errs = append(errs, os.WriteFile(filepath.Join(bin, name), []byte(script), 0o700))
	}
	_, err = output("go", "build", "-o", bin, "scrollback/cmd/scrollback")
	return errors.Join(append(errs, err)...)
}

// install returns the client's executable. A package appears in the cache by
// a rename, so an interrupted or concurrent install is never taken for whole.
func (p pin) install() (string, error) {
	userCache, _ := os.UserCacheDir() // without one, the cache is in the temporary directory
	cache, err := filepath.Abs(cmp.Or(os.Getenv("RIG_CACHE"), filepath.Join(cmp.Or(userCache, os.TempDir()), "scrollback-rig")))
	if err != nil {
		return "", err
	}
	dir := filepath.Join(cache, p.command+"-"+p.version)
	executable := filepath.Join(dir, "node_modules", p.executable)
	if _, err := os.Stat(executable); err == nil {
		return executable, nil
	}
	if err := os.MkdirAll(cache, 0o700); err != nil {
		return "", err
	}
	partial, err := os.MkdirTemp(cache, "partial-")
	if err != nil {
		return "", err
	}
	defer func() { _ = os.RemoveAll(partial) }()
	// Install scripts would run the client's code in the user's real home.
	if _, err := output("npm", "install", "--prefix", partial, "--ignore-scripts", "--no-audit", "--no-fund", "--loglevel=error", p.pkg+"@"+p.version); err != nil {
		return "", err
	}
	renameErr := os.Rename(partial, dir)
	if _, err := os.Stat(executable); err != nil {
		return "", errors.Join(renameErr, err)
	}
	return executable, nil
}

func output(name string, args ...string) (string, error) {
	cmd := exec.Command(name, args...)
	cmd.Stderr = os.Stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w", cmd, err)
	}
	return strings.TrimSpace(string(out)), nil
}
