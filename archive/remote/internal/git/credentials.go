package git

import (
	"context"
	"encoding/base64"
	"fmt"
	"net/url"
	"os"
	"slices"
	"strings"
)

// tokenVariable names the environment variable that may hold an access token.
const tokenVariable = "SCROLLBACK_GIT_TOKEN"

// A login is a user name and password for HTTP.
type login struct {
	user, password string
	source         string // where the password came from, in words for a message
	helperAnswer   string // of `git credential fill`, if it came from there
}

// givenLogins returns the logins that the URL or else the environment gives, in the order in which to try them.
func givenLogins(u *url.URL) []login {
	user := u.User.Username()
	if password, inURL := u.User.Password(); inURL {
		return []login{{user: user, password: password, source: "the password in the remote's URL"}}
	}
	token := strings.TrimSpace(os.Getenv(tokenVariable))
	if token == "" {
		return []login{{user: user}} // it may be a token
	}
	users := []string{"x-access-token"}
	if user != "" {
		users = []string{user}
	} else if strings.EqualFold(u.Hostname(), "bitbucket.org") {
		users = []string{"x-token-auth", "x-bitbucket-api-token-auth"} // for its two kinds of token
	}
	var given []login
	for _, user := range users {
		given = append(given, login{user: user, password: token, source: "the token in $" + tokenVariable})
	}
	return given
}

// tellHelpers has git's credential helpers "approve" a login that they gave, and so store it, or "reject" and erase it.
func (l login) tellHelpers(ctx context.Context, verdict string) {
	cmd := command(ctx, "git", "credential", verdict)
	cmd.Stdin = strings.NewReader(l.helperAnswer)
	detach(cmd)
	_ = cmd.Run() // the server's verdict stands all the same
}

// logins goes through the logins for one server, until it accepts one.
type logins struct {
	url        url.URL
	user       string // named in the remote's URL, or ""
	redirected bool   // the remote's URL is that of another server
	current    login
	untried    []login
	asked      int      // how often the helpers were asked
	secrets    []string // all that no message may repeat
}

// takeGiven makes the next of the given logins the current one, and reports whether there was one.
func (l *logins) takeGiven() bool {
	if len(l.untried) == 0 {
		return false
	}
	l.use(l.untried[0])
	l.untried = l.untried[1:]
	return true
}

// takeNext replaces the current login, which the server has refused, and reports whether it found another.
//
// As in git, a refused login is erased from the helpers, so that the person is asked for a
// new one. That is done only if someone is there: an hourly run must not cost them a credential.
func (l *logins) takeNext(ctx context.Context, challenges []string, interactive bool) bool {
	if l.takeGiven() {
		return true
	}
	fromHelpers := l.current.helperAnswer != ""
	if l.current.password != "" && !fromHelpers {
		return false
	}
	mostAsks := 1
	if interactive {
		mostAsks = 2
		if fromHelpers {
			l.current.tellHelpers(ctx, "reject")
		}
	}
	if l.asked == mostAsks {
		return false
	}
	l.asked++
	filled := l.askHelpers(ctx, challenges, interactive)
	if filled.password == "" {
		return false
	}
	l.use(filled)
	return true
}

// askHelpers returns the login that git's credential helpers, or the person, give. It has no password if they give none.
func (l *logins) askHelpers(ctx context.Context, challenges []string, interactive bool) login {
	asked := l.url
	if l.user != "" {
		asked.User = url.User(l.user)
	}
	var question strings.Builder
	fmt.Fprintf(&question, "url=%s\n", &asked)
	for _, challenge := range challenges {
		fmt.Fprintf(&question, "wwwauth[]=%s\n", challenge)
	}
	cmd := command(ctx, "git", "credential", "fill")
	cmd.Stdin = strings.NewReader(question.String())
	if !interactive {
		detach(cmd)
	}
	answer, err := cmd.Output()
	if err != nil {
		return login{}
	}
	filled := login{helperAnswer: string(answer), source: "the password or token that you gave"}
	if !interactive {
		filled.source = "the one that git's credential helper has for " + l.url.Host +
			"; on a terminal, the same command erases it and asks for a new one"
	}
	for line := range strings.SplitSeq(filled.helperAnswer, "\n") {
		name, value, _ := strings.Cut(line, "=")
		switch name {
		case "username":
			filled.user = value
		case "password":
			filled.password = value
		}
	}
	return filled
}

// explainRefusal says why no login has worked, and what to do.
func (l *logins) explainRefusal() string {
	var moved string
	if l.redirected {
		moved = "the repository has moved to " + l.url.String() + ", where "
	}
	switch {
	case l.current.password != "":
		return moved + "the server refused the login (HTTP 401): check " + l.current.source
	case l.redirected:
		return moved + "the server wants a login, and git has none stored: " +
			"set up a credential helper for it, or make that URL the remote"
	}
	return "the server wants a login, and git has none stored: " +
		"set up a credential helper, or put a token in $" + tokenVariable
}

// use makes a login the current one.
func (l *logins) use(next login) {
	l.current = next
	if next.user != "" || next.password != "" {
		l.hide(base64.StdEncoding.EncodeToString([]byte(next.user + ":" + next.password)))
	}
	l.hide(next.password)
	if next.password == "" || next.password == "x-oauth-basic" { // the user name is then the token
		l.hide(next.user)
	}
}

// hide adds a secret for conceal to replace. One of a few letters would garble ordinary words, and is left.
func (l *logins) hide(secret string) {
	const shortest = 5
	if len(secret) >= shortest {
		l.secrets = append(l.secrets, secret, url.QueryEscape(secret))
		slices.SortFunc(l.secrets, func(a, b string) int { return len(b) - len(a) }) // one may hold another
	}
}

// conceal replaces the secrets in text.
func (l *logins) conceal(text string) string {
	for _, secret := range l.secrets {
		text = strings.ReplaceAll(text, secret, "***")
	}
	return text
}
