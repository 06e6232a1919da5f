package git

import (
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"strings"
)

// An address is a remote's URL, taken apart. Exactly one of httpURL, host and dir is set.
type address struct {
	httpURL          *url.URL
	host, port, path string // for ssh; host may start with user@
	dir              string // of a repository on this machine
}

// parseAddress reads a URL in any of the forms that git takes. It never repeats
// raw in an error, since that may hold a password.
func parseAddress(raw string) (address, error) {
	if raw == "" || strings.ContainsFunc(raw, func(r rune) bool { return r < ' ' }) {
		return address{}, errors.New("the remote's URL is empty or holds a control character")
	}
	if !strings.Contains(raw, "://") {
		return parseShortAddress(raw)
	}
	u, err := url.Parse(raw)
	if err != nil || !isWellFormed(u) {
		return address{}, errors.New(
			"the remote's URL is malformed; in a password, write characters such as / ? # as %2F %3F %23")
	}
	switch u.Scheme {
	case "https", "http":
		u.Path = strings.TrimRight(u.Path, "/")
		u.RawPath = ""
		return address{httpURL: u}, nil
	case "file":
		return address{dir: u.Path}, nil
	case "ssh", "git+ssh":
		a := address{host: u.Hostname(), port: u.Port(), path: u.Path}
		if u.User.Username() != "" {
			a.host = u.User.Username() + "@" + a.host
		}
		if strings.HasPrefix(a.path, "/~") { // a path in a home directory
			a.path = a.path[1:]
		}
		return a, a.checkSSH()
	}
	return address{}, fmt.Errorf("a remote is reached by https, ssh or a local path, not by %s", u.Scheme)
}

// isWellFormed reports whether u has the parts of a repository's URL, and no others.
func isWellFormed(u *url.URL) bool {
	if u.RawQuery != "" || u.Fragment != "" {
		return false
	}
	if u.Scheme == "file" {
		return u.Path != ""
	}
	return u.Host != "" && !hasSplitPassword(u)
}

// hasSplitPassword reports whether a password with a slash in it has been taken
// for a port and a path, as in https://user:12/34@host/repo.
func hasSplitPassword(u *url.URL) bool {
	isHTTP := strings.HasPrefix(u.Scheme, "http")
	return isHTTP && u.User == nil && strings.Contains(u.Host, ":") && strings.Contains(u.Path, "@")
}

// parseShortAddress reads a path, or ssh's [user@]host:path. An IPv6 host is in brackets.
func parseShortAddress(raw string) (address, error) {
	afterBracket := strings.Index(raw, "]:") + 1
	colon := afterBracket + strings.IndexByte(raw[afterBracket:], ':')
	if colon < 0 || strings.Contains(raw[:colon], "/") {
		return address{dir: raw}, nil
	}
	a := address{host: strings.NewReplacer("[", "", "]", "").Replace(raw[:colon]), path: raw[colon+1:]}
	return a, a.checkSSH()
}

// checkSSH refuses a host or path that is empty, or that ssh or git would take for an option.
func (a address) checkSSH() error {
	if a.host == "" || a.path == "" || a.host[0] == '-' || a.path[0] == '-' {
		return errors.New("an ssh remote needs a host and a path, neither starting with a dash")
	}
	return nil
}

// hostname returns the server's name in lower case, or "" for a repository on this machine.
func (a address) hostname() string {
	if a.httpURL != nil {
		return strings.ToLower(a.httpURL.Hostname())
	}
	return strings.ToLower(a.host[strings.LastIndexByte(a.host, '@')+1:])
}

// Host returns the name of the server in a URL, or "" if it has none.
func Host(raw string) string {
	a, _ := parseAddress(raw) // a malformed one has none
	return a.hostname()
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
