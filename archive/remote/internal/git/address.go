// Package git fetches and pushes packs, with the credentials that git itself
// would use. It keeps no repository: go-git speaks the protocol, the caller
// names every object to send, and what arrives lies in a nameless file.
package git

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// An address is a remote's URL, taken apart. Exactly one of httpTransport, host and dir is set.
type address struct {
	httpURL          *url.URL
	host, port, path string // for ssh; host may start with user@
	dir              string
}

// parseAddress never repeats raw in an error, since it may hold a password.
func parseAddress(raw string) (address, error) {
	if raw == "" || strings.ContainsFunc(raw, func(r rune) bool { return r < ' ' }) {
		return address{}, errors.New("the remote's URL is empty or holds a control character")
	}
	if !strings.Contains(raw, "://") {
		return parseShortAddress(raw)
	}
	u, err := url.Parse(raw)
	if err != nil || u.RawQuery+u.Fragment != "" || u.Path == "" && u.Scheme == "file" || u.Scheme != "file" && (u.Host == "" || splitPassword(u)) {
		return address{}, errors.New("the remote's URL is malformed; in a password, write characters such as / ? # as %2F %3F %23")
	}
	switch u.Scheme {
	case "https", "http":
		u.Path, u.RawPath = strings.TrimRight(u.Path, "/"), ""
		return address{httpURL: u}, nil
	case "file":
		return address{dir: u.Path}, nil
	case "ssh", "git+ssh":
		a := address{host: u.Hostname(), port: u.Port(), path: u.Path}
		if user := u.User.Username(); user != "" {
			a.host = user + "@" + a.host
		}
		if strings.HasPrefix(a.path, "/~") {
			a.path = a.path[1:]
		}
		return a, a.checkSSH()
	}
	return address{}, fmt.Errorf("a remote is reached by https, ssh or a local path, not by %s", u.Scheme)
}

// splitPassword reports whether an unescaped slash has made a port and a path of a password.
func splitPassword(u *url.URL) bool {
	return u.User == nil && strings.HasPrefix(u.Scheme, "http") && strings.Contains(u.Host, ":") && strings.Contains(u.Path, "@")
}

// parseShortAddress reads a path, or ssh's [user@]host:path.
func parseShortAddress(raw string) (address, error) {
	afterBracket := strings.Index(raw, "]:") + 1
	colon := afterBracket + strings.IndexByte(raw[afterBracket:], ':')
	if colon < 0 || strings.Contains(raw[:colon], "/") {
		return address{dir: raw}, nil
	}
	a := address{host: strings.NewReplacer("[", "", "]", "").Replace(raw[:colon]), path: raw[colon+1:]}
	return a, a.checkSSH()
}

func (a address) checkSSH() error {
	if a.host == "" || a.path == "" || a.host[0] == '-' || a.path[0] == '-' {
		return errors.New("an ssh remote needs a host and a path, neither starting with a dash")
	}
	return nil
}

// Normalize checks a URL, and makes a local path absolute.
func Normalize(raw string) (string, error) {
	raw = strings.TrimSpace(raw)
	a, err := parseAddress(raw)
	if err != nil || a.dir == "" {
		return raw, err
	}
	return filepath.Abs(a.dir)
}

// Redact returns a URL without its credentials. Over HTTP the user name goes
// too, since some hosts take a token there.
func Redact(raw string) string {
	if !strings.Contains(raw, "://") {
		return raw
	}
	u, err := url.Parse(raw)
	switch {
	case err != nil:
		return "the remote"
	case strings.HasPrefix(u.Scheme, "http"):
		u.User = nil
	case u.User != nil:
		u.User = url.User(u.User.Username())
	}
	return u.String()
}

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
