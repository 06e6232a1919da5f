package git

import (
	"cmp"
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// repositoryVariables tie git to the repository that the caller was started in, as in one of its hooks.
var repositoryVariables = []string{
	"GIT_DIR", "GIT_WORK_TREE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY", "GIT_ALTERNATE_OBJECT_DIRECTORIES",
	"GIT_QUARANTINE_PATH", "GIT_NAMESPACE", "GIT_PROTOCOL", "GIT_DEFAULT_HASH",
}

// command returns a command that runs outside any repository that the caller was started in.
func command(ctx context.Context, name string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.Dir = "/"
	cmd.WaitDelay = time.Second
	cmd.Env = slices.DeleteFunc(os.Environ(), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return slices.Contains(repositoryVariables, name)
	})
	return cmd
}

// A setting is a line of the user's git configuration, with its name in lower case.
type setting struct{ name, value string }

// settings returns what `git config` finds for query, or nothing if git is not installed.
func settings(ctx context.Context, query ...string) []setting {
	args := append([]string{"config", "--null"}, query...)
	out, _ := command(ctx, "git", args...).Output() // it fails when nothing matches
	var found []setting
	for entry := range strings.SplitSeq(string(out), "\x00") {
		name, value, _ := strings.Cut(entry, "\n")
		if name != "" {
			found = append(found, setting{name, value})
		}
	}
	return found
}

// resolve applies the user's git configuration to a URL. It returns the address
// after any url.BASE.insteadOf, and the shell command that stands for ssh.
func resolve(ctx context.Context, raw string) (a address, ssh string, err error) {
	if filepath.IsAbs(raw) {
		return address{dir: raw}, "", nil
	}
	resolved := raw
	longestMatch := 0
	for _, s := range settings(ctx, "--get-regexp", `^(url\..*\.insteadof|core\.sshcommand)$`) {
		if s.name == "core.sshcommand" {
			ssh = s.value
			continue
		}
		rest, matches := strings.CutPrefix(raw, s.value)
		if matches && len(s.value) > longestMatch {
			base := strings.TrimSuffix(strings.TrimPrefix(s.name, "url."), ".insteadof")
			resolved = base + rest
			longestMatch = len(s.value)
		}
	}
	a, err = parseAddress(resolved)
	return a, cmp.Or(os.Getenv("GIT_SSH_COMMAND"), ssh, `"${GIT_SSH:-ssh}"`), err
}
