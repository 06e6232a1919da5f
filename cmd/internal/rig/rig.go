// Package rig runs the real, pinned clients against a mock of their APIs, so
// that tests can see what they write and what they send when they resume.
//
// A test package calls [Main] from TestMain, and each test makes a [Home].
// It needs Linux, npm, root or user namespaces, micromamba and apt-get.
package rig

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// binVariable is the environment variable that names the directory of programs.
// The test binary runs twice, and it is set only in the second run, which has no network.
const binVariable = "RIG_BIN"

// standIns are scripts that replace the schedulers, so that no test reaches the user's own.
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
// The clients are kept in $RIG_CACHE, else in
// scrollback-rig under the user's cache directory.
func Main(m *testing.M) {
	if os.Getenv(binVariable) == "" {
		exitOnError(prepareAndRerun())
		os.Exit(0)
	}
	exitOnError(enableLoopback())
	os.Exit(m.Run())
}

func exitOnError(err error) {
	if err != nil {
		fmt.Fprintln(os.Stderr, "rig:", err)
		os.Exit(1)
	}
}

// prepareAndRerun gathers the programs while there is a network, and then runs the test binary again without one.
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
	tests.Stdout = os.Stdout
	tests.Stderr = os.Stderr
	return runIsolated(tests)
}

// fillBin puts node, the clients, the servers, the stand-ins and scrollback in bin, which is first on a Home's PATH.
func fillBin(bin string) error {
	node, err := findNode()
	if err != nil {
		return fmt.Errorf("the clients need Node %d or later, or micromamba to install it: %w", oldestNode, err)
	}
	if err := os.Symlink(node, filepath.Join(bin, "node")); err != nil {
		return err
	}
	for _, p := range pinnedClients() {
		executable, err := p.install(node)
		if err != nil {
			return fmt.Errorf("install %s: %w", p.pkg, err)
		}
		if err := os.Symlink(executable, filepath.Join(bin, p.command)); err != nil {
			return err
		}
	}
	if err := linkServers(bin); err != nil {
		return err
	}
	for name, script := range standIns {
		if err := os.WriteFile(filepath.Join(bin, name), []byte(script), 0o700); err != nil {
			return err
		}
	}
	_, err = output("go", "build", "-o", bin, "scrollback/cmd/scrollback")
	return err
}

// oldestNode is the first release of Node that runs all the clients.
const oldestNode = 22

// findNode returns the Node on PATH if that is recent enough, and otherwise conda-forge's, which it keeps in the cache.
func findNode() (string, error) {
	// What is on PATH may be a version manager's shim, which needs the real home.
	script := fmt.Sprintf(`parseInt(process.versions.node) >= %d ? process.execPath : ""`, oldestNode)
	if node, _ := output("node", "--print", script); node != "" {
		return node, nil
	}
	cache, err := cacheDir()
	if err != nil {
		return "", err
	}
	prefix := filepath.Join(cache, "node-24")
	node := filepath.Join(prefix, "bin", "node")
	if _, err := os.Stat(node); err == nil {
		return node, nil
	}
	_, err = output("micromamba", "create", "-q", "-y", "-p", prefix, "--override-channels", "-c", "conda-forge", "nodejs=24")
	return node, err
}

// cacheDir returns the absolute path of the directory in which the clients are kept.
func cacheDir() (string, error) {
	if dir := os.Getenv("RIG_CACHE"); dir != "" {
		return filepath.Abs(dir)
	}
	parent, err := os.UserCacheDir()
	if err != nil {
		parent = os.TempDir()
	}
	return filepath.Abs(filepath.Join(parent, "scrollback-rig"))
}

// install installs the client unless the cache has it, and returns its executable.
// A package appears in the cache by a rename, so one that is half installed is never used.
func (p client) install(node string) (string, error) {
	cache, err := cacheDir()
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
	path := "PATH=" + filepath.Dir(node) + ":" + os.Getenv("PATH")
	_, err = output("env", path, "npm", "install", "--prefix", partial, "--ignore-scripts",
		"--no-audit", "--no-fund", "--loglevel=error", p.pkg+"@"+p.version)
	if err != nil {
		return "", err
	}
	// The rename fails if another run has installed the client meanwhile, which is as good.
	renameErr := os.Rename(partial, dir)
	if _, err := os.Stat(executable); err != nil {
		return "", errors.Join(renameErr, err)
	}
	return executable, nil
}

// output runs a program, and returns what it prints without the space around it.
func output(name string, args ...string) (string, error) {
	cmd := exec.Command(name, args...)
	cmd.Stderr = os.Stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w", cmd, err)
	}
	return strings.TrimSpace(string(out)), nil
}
