package git

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/go-git/go-git/v5/plumbing/format/pktline"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/capability"
)

// refsPath follows the repository's URL in the request that lists its refs.
const refsPath = "/info/refs"

// An httpTransport talks to git's server over HTTP. go-git's own will not do: it
// hides the status, headers and final URL of an answer, on which logging in and waiting depend.
type httpTransport struct {
	client   *Client
	watchdog *watchdog
	service  Service
	url      url.URL // of the repository, after any redirects, and with no credentials
	settings httpSettings
	logins   logins
	body     io.Closer // of the last answer, or nil
}

// dialHTTP returns a transport for service at u. It connects only when it is first used.
func (c *Client) dialHTTP(watchdog *watchdog, u *url.URL, service Service) (transport, error) {
	t := &httpTransport{client: c, watchdog: watchdog, service: service}
	return t, t.turnTo(u, givenLogins(u))
}

// turnTo makes u the repository's URL, with the settings for it and the logins to try there.
func (t *httpTransport) turnTo(u *url.URL, given []login) (err error) {
	t.hangUp()
	t.url = *u
	t.url.User = nil
	if known, ok := t.client.workingLogins[originOf(u)]; ok {
		given = []login{known}
	}
	t.logins = logins{url: t.url, user: u.User.Username(), untried: given, secrets: t.logins.secrets}
	t.settings, err = readHTTPSettings(t.watchdog, &t.url)
	_, headerValue, _ := strings.Cut(t.settings.extraHeader, ":")
	t.logins.hide(strings.TrimSpace(headerValue))
	t.logins.takeGiven()
	return err
}

// originOf returns the part of a URL that decides who gets its credentials.
func originOf(u *url.URL) string { return u.Scheme + "://" + strings.ToLower(u.Host) }

// advertisement lists the refs. Like git, it follows redirects of this request only.
func (t *httpTransport) advertisement() (*packp.AdvRefs, error) {
	const mostRedirects = 10
	for redirects := 0; ; redirects++ {
		body, err := t.request(refsPath+"?service="+string(t.service), nil)
		if err == nil {
			advertised := packp.NewAdvRefs()
			return advertised, advertised.Decode(body)
		}
		moved, ok := errors.AsType[*statusError](err)
		if !ok || moved.location == nil || !t.settings.followRedirects || redirects == mostRedirects {
			return nil, err
		}
		if err := t.follow(moved); err != nil {
			return nil, err
		}
	}
}

// follow turns to the place that a redirect names. A login goes along only within one server.
func (t *httpTransport) follow(moved *statusError) error {
	to := *moved.location
	path, isRepository := strings.CutSuffix(to.Path, refsPath)
	if !isRepository {
		return fmt.Errorf("%w, which is not a git repository; if it is a page to sign in on, use a token or ssh", moved)
	}
	if to.Scheme != "https" && to.Scheme != t.url.Scheme {
		return fmt.Errorf("%w, which is not encrypted", moved)
	}
	to = url.URL{Scheme: to.Scheme, Host: to.Host, Path: path}
	switch {
	case originOf(&to) == originOf(&t.url):
		t.url = to
		return nil
	case strings.EqualFold(to.Host, t.url.Host): // from http to https
		return t.turnTo(&to, []login{t.logins.current})
	}
	err := t.turnTo(&to, nil)
	t.logins.redirected = true
	return err
}

func (t *httpTransport) upload(request *packp.UploadPackRequest) (io.Reader, error) {
	var encoded bytes.Buffer
	if err := encodeFetch(&encoded, request); err != nil {
		return nil, err
	}
	body, err := t.request("/"+string(Fetching), encoded.Bytes())
	if err != nil {
		return nil, err
	}
	return decodeFetchAnswer(body, request)
}

func (t *httpTransport) receive(request *packp.ReferenceUpdateRequest) (*packp.ReportStatus, error) {
	var encoded bytes.Buffer
	if err := request.Encode(&encoded); err != nil {
		return nil, err
	}
	body, err := t.request("/"+string(Pushing), encoded.Bytes())
	if err != nil {
		return nil, err
	}
	return decodePushAnswer(body, request)
}

// probe sends a push that asks for nothing, as git does before a large one, since
// some servers list their refs for anyone and check the right to write only then.
func (t *httpTransport) probe() error {
	// A host that creates a repository at its first push would take this for that push.
	_, err := t.request(refsPath+"?service="+string(Fetching), nil)
	if refusal, ok := errors.AsType[*statusError](err); ok && refusal.code == http.StatusNotFound {
		return nil
	} else if err != nil {
		return err
	}
	_, err = t.request("/"+string(Pushing), pktline.FlushPkt)
	return err
}

// request makes a request under the repository's URL, a POST if it has content, and returns
// the answer's body. It repeats the request for as long as another login or a wait may help.
func (t *httpTransport) request(path string, content []byte) (io.Reader, error) {
	var waits backoff
	for {
		body, err := t.requestOnce(path, content)
		refusal, refused := errors.AsType[*statusError](err)
		switch {
		case err == nil:
			t.noteWorkingLogin()
			return body, nil
		case refused && refusal.code == http.StatusUnauthorized:
			err = t.changeLogin(refusal)
		case refused && refusal.asksToWait():
			err = t.waitOut(refusal, &waits)
		}
		if err != nil {
			return nil, err
		}
	}
}

// requestOnce is one try of request. An answer that is not a success is a *statusError.
func (t *httpTransport) requestOnce(path string, content []byte) (io.Reader, error) {
	t.closeBody()
	method := http.MethodGet
	if content != nil {
		method = http.MethodPost
	}
	request, err := http.NewRequestWithContext(t.watchdog.ctx, method, t.url.String()+path, bytes.NewReader(content))
	if err != nil {
		return nil, err
	}
	request.Header.Set("User-Agent", capability.DefaultAgent())
	request.Header.Set("Accept", "*/*")
	if content != nil {
		request.Header.Set("Content-Type", fmt.Sprintf("application/x-%s-request", t.service))
		request.Header.Set("Accept", fmt.Sprintf("application/x-%s-result", t.service))
	}
	if current := t.logins.current; current.user != "" || current.password != "" {
		request.SetBasicAuth(current.user, current.password)
	}
	if name, value, ok := strings.Cut(t.settings.extraHeader, ":"); ok {
		request.Header.Set(name, strings.TrimSpace(value))
	}
	response, err := t.settings.connections.RoundTrip(request) //nolint:bodyclose // closeBody does
	if err != nil {
		return nil, err
	}
	t.body = response.Body
	if response.StatusCode >= http.StatusMultipleChoices {
		return nil, newStatusError(response, t.logins.conceal)
	}
	return response.Body, nil
}

// changeLogin finds another login after the server has refused the present one, or says why there is none.
func (t *httpTransport) changeLogin(refusal *statusError) error {
	if t.client.Interactive {
		resume := t.watchdog.suspend() // a person may be typing
		defer resume()
	}
	if t.logins.takeNext(t.watchdog.ctx, refusal.challenges, t.client.Interactive) {
		return nil
	}
	refusal.meaning = t.logins.explainRefusal()
	return refusal
}

// noteWorkingLogin keeps a login from git's helpers for later sessions, and lets the helpers store it.
func (t *httpTransport) noteWorkingLogin() {
	current := t.logins.current
	if current.helperAnswer == "" || t.client.workingLogins[originOf(&t.url)] == current {
		return
	}
	if t.client.workingLogins == nil {
		t.client.workingLogins = map[string]login{}
	}
	t.client.workingLogins[originOf(&t.url)] = current
	current.tellHelpers(t.watchdog.ctx, "approve")
}

// waitOut waits as long as a busy server asks. It returns the refusal if that is too long, or has not helped before.
func (t *httpTransport) waitOut(refusal *statusError, waits *backoff) error {
	ctx := t.watchdog.ctx
	wait, worthIt := waits.next(refusal.retryAfter)
	if deadline, limited := ctx.Deadline(); !worthIt || limited && time.Until(deadline) < wait {
		return refusal
	}
	if t.client.Waiting != nil {
		t.client.Waiting(wait, fmt.Sprintf("the server is busy (HTTP %d)", refusal.code))
	}
	resume := t.watchdog.suspend()
	defer resume()
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(wait):
		return nil
	}
}

func (t *httpTransport) finish(err error) error {
	t.hangUp()
	if err == nil {
		return nil
	}
	if concealed := t.logins.conceal(err.Error()); concealed != err.Error() {
		return rewordedError{concealed, err}
	}
	return err
}

// A rewordedError is another error under new words.
type rewordedError struct {
	text  string
	cause error
}

func (e rewordedError) Error() string { return e.text }
func (e rewordedError) Unwrap() error { return e.cause }

func (t *httpTransport) hangUp() {
	t.closeBody()
	if t.settings.connections != nil {
		t.settings.connections.CloseIdleConnections()
	}
}

func (t *httpTransport) closeBody() {
	if t.body != nil {
		t.body.Close()
		t.body = nil
	}
}
