//go:build faults && linux

package faults

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// A machine is a throw-away home in which the program runs.
type machine struct {
	home    string
	scratch string // a directory outside the home, for what the checks write
}

func (m machine) archiveDir() string { return filepath.Join(m.home, ".local/share/scrollback") }
func (m machine) clientDir() string  { return filepath.Join(m.home, ".claude") }

// command prepares a run of any program in the home, with a cleared environment.
func (m machine) command(ctx context.Context, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir = m.home
	cmd.Env = []string{
		"HOME=" + m.home,
		"PATH=" + binDir + ":/usr/local/bin:/usr/bin:/bin",
		"SCROLLBACK_PASSPHRASE=five words for a test",
	}
	return cmd
}

// An outcome is how a run ended.
type outcome struct {
	status int    // -1 if a signal ended it
	output string // both standard output and standard error
}

// damageWords are those with which the program reports damage. No test here causes any.
var damageWords = regexp.MustCompile(`(?i)\b(damaged|broken|repaired|salvaged?|set aside)\b`)

// checkOrderly returns an error if the run crashed, or spoke of damage.
func (o outcome) checkOrderly() error {
	switch {
	case !slices.Contains([]int{0, 1, 3}, o.status) || strings.Contains(o.output, "internal error"):
		return errors.New("the run crashed")
	case damageWords.MatchString(o.output):
		return errors.New("the run spoke of damage")
	}
	return nil
}

func (o outcome) String() string {
	return fmt.Sprintf("exit status %d, %.600q", o.status, o.output)
}

// output returns what a program prints to standard output. It is an error if it fails, hangs or warns of damage.
func (m machine) output(program string, args ...string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(context.Background(), *patience)
	defer cancel()
	cmd := m.command(ctx, program, args...)
	cmd.Env = append(cmd.Env, "GOMAXPROCS=1") // such short runs cost less on one thread
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	if err == nil && damageWords.Match(stderr.Bytes()) {
		err = errors.New("it spoke of damage")
	}
	if err != nil {
		return nil, fmt.Errorf("%s %s: %w: %.600q %.600q", filepath.Base(program), args[0], err, &stderr, stdout)
	}
	return stdout, nil
}

// run runs scrollback, which must succeed.
func (m machine) run(args ...string) error {
	_, err := m.output(programPath(), args...)
	return err
}

// restoreAll returns every file that the archive can put back.
func (m machine) restoreAll() (tree, error) {
	// As the client's directory too, it keeps the program from archiving anything first.
	dir := filepath.Join(m.scratch, "restored")
	if err := os.RemoveAll(dir); err != nil {
		return nil, err
	}
	if err := m.run("restore", "--all", "--claude-dir", dir, "--to", dir); err != nil {
		return nil, err
	}
	return readTree(dir)
}

// checkRestores returns an error unless each file restores as it is in one of the trees.
func (m machine) checkRestores(allowed ...tree) error {
	restored, err := m.restoreAll()
	if err != nil {
		return err
	}
	return restored.checkMatches(allowed...)
}

// checkSound returns an error unless `verify` and `status` find all well, and nothing was set aside.
func (m machine) checkSound() error {
	setAside, err := filepath.Glob(filepath.Join(m.archiveDir(), "*.damaged-*"))
	if err != nil || len(setAside) > 0 {
		return errors.Join(fmt.Errorf("set aside: %q", setAside), err)
	}
	// Status goes first, so that it has no help from the check.
	output, err := m.output(programPath(), "status", "--json")
	if err != nil {
		return err
	}
	var status struct {
		Protected    bool `json:"protected"`
		FilesPending int  `json:"files_pending"`
	}
	if err := json.Unmarshal(output, &status); err != nil {
		return err
	}
	if !status.Protected || status.FilesPending > 0 {
		return fmt.Errorf("status is not sound: %s", output)
	}
	return m.run("verify")
}

// A tree is the contents of a directory's files, by relative path.
type tree map[string]string

// readTree reads every file in or below dir. A missing directory has none.
func readTree(dir string) (tree, error) {
	files := tree{}
	if _, err := os.Stat(dir); errors.Is(err, fs.ErrNotExist) {
		return files, nil
	}
	root := os.DirFS(dir)
	err := fs.WalkDir(root, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := fs.ReadFile(root, path)
		files[path] = string(content)
		return err
	})
	return files, err
}

// checkMatches returns an error unless each file is as it is in one of the allowed
// trees. A file may be missing only if one of them lacks it.
func (files tree) checkMatches(allowed ...tree) error {
	paths := maps.Clone(files)
	for _, other := range allowed {
		maps.Copy(paths, other)
	}
	for _, path := range slices.Sorted(maps.Keys(paths)) {
		content, present := files[path]
		agrees := func(other tree) bool {
			wanted, listed := other[path]
			return listed == present && wanted == content
		}
		switch {
		case slices.ContainsFunc(allowed, agrees):
		case present:
			return fmt.Errorf("%s has %d bytes that it should not have", path, len(content))
		default:
			return fmt.Errorf("%s is missing", path)
		}
	}
	return nil
}
