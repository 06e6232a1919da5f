package git

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strings"
)

// tokenVariable names the environment variable that may hold an access token.
const tokenVariable = "SCROLLBACK_GIT_TOKEN"

// A login holds the credentials for HTTP. It implements go-git's http.AuthMethod.
type login struct {
	user, password string
	header         string // git's http.extraHeader
	answer         string // of `git credential fill`
}

func (*login) Name() string   { return "login" }
func (*login) String() string { return "login" }

// SetAuth adds the credentials to a request.
func (l *login) SetAuth(request *http.Request) {
	if l.user != "" || l.password != "" {
		request.SetBasicAuth(l.user, l.password)
	}
	if name, value, ok := strings.Cut(l.header, ":"); ok {
		request.Header.Set(name, strings.TrimSpace(value))
	}
}

// fill asks git's credential helpers for the login to u, and reports whether they gave a password.
func (l *login) fill(ctx context.Context, u *url.URL, interactive bool) bool {
	asked := *u
	if l.user != "" {
		asked.User = url.User(l.user)
	}
	cmd := command(ctx, "git", "credential", "fill")
	cmd.Stdin = strings.NewReader(fmt.Sprintf("url=%s\n\n", &asked))
	if !interactive {
		detach(cmd)
	}
	answer, err := cmd.Output()
	if err != nil {
		return false
	}
	l.answer = string(answer)
	for line := range strings.SplitSeq(l.answer, "\n") {
		name, value, _ := strings.Cut(line, "=")
		switch name {
		case "username":
			l.user = value
		case "password":
			l.password = value
		}
	}
	return l.password != ""
}

// approve lets the helpers store a login that worked. One that failed is not
// erased, as git would: a run from cron must not cost the user a credential.
func (l *login) approve(ctx context.Context) {
	cmd := command(ctx, "git", "credential", "approve")
	cmd.Stdin = strings.NewReader(l.answer)
	detach(cmd)
	_ = cmd.Run() // the login has worked all the same
}
