// Package git fetches and pushes packs, with the credentials that git itself
// would use. It keeps no repository: go-git speaks the protocol, the caller
// names every object to send, and what arrives lies in a nameless file.
package git

import (
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"strings"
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
