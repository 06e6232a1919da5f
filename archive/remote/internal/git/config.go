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

// command keeps a program clear of whatever repository the caller was started in.
func command(ctx context.Context, name string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.Dir, cmd.WaitDelay = "/", time.Second
	cmd.Env = slices.DeleteFunc(os.Environ(), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return slices.Contains([]string{
			"GIT_DIR", "GIT_WORK_TREE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY", "GIT_ALTERNATE_OBJECT_DIRECTORIES",
			"GIT_QUARANTINE_PATH", "GIT_NAMESPACE", "GIT_PROTOCOL", "GIT_DEFAULT_HASH",
		}, name)
	})
	return cmd
}

// A setting is a line of the user's git configuration, with its name in lower case.
type setting struct{ name, value string }

// settings returns nothing if git is not installed.
func settings(ctx context.Context, query ...string) []setting {
	out, _ := command(ctx, "git", append([]string{"config", "--null"}, query...)...).Output() // it fails when nothing matches
	var found []setting
	for entry := range strings.SplitSeq(string(out), "\x00") {
		if name, value, _ := strings.Cut(entry, "\n"); name != "" {
			found = append(found, setting{name, value})
		}
	}
	return found
}

// resolve applies url.*.insteadOf, and returns the command line that stands for ssh.
func resolve(ctx context.Context, raw string) (a address, ssh string, err error) {
	if filepath.IsAbs(raw) {
		return address{dir: raw}, "", nil
	}
	resolved, longest := raw, 0
	for _, s := range settings(ctx, "--get-regexp", `^(url\..*\.insteadof|core\.sshcommand)$`) {
		if s.name == "core.sshcommand" {
			ssh = s.value
		} else if rest, ok := strings.CutPrefix(raw, s.value); ok && len(s.value) > longest {
			resolved, longest = s.name[len("url."):len(s.name)-len(".insteadof")]+rest, len(s.value)
		}
	}
	a, err = parseAddress(resolved)
	return a, cmp.Or(os.Getenv("GIT_SSH_COMMAND"), ssh, `"${GIT_SSH:-ssh}"`), err
}
