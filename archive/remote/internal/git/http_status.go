package git

import (
	"fmt"
	"io"
	"mime"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"
)

// A statusError is an HTTP answer that is not a success.
type statusError struct {
	code        int
	meaning     string        // what the status means here, and what to do about it
	explanation string        // the start of the server's own, or ""
	location    *url.URL      // where a redirect leads, or nil
	retryAfter  time.Duration // how long the server asks to be left alone, or zero
	challenges  []string      // the kinds of login that it accepts
}

// newStatusError reads an answer. It passes the server's explanation through conceal, since that may repeat a password.
func newStatusError(response *http.Response, conceal func(string) string) *statusError {
	e := &statusError{
		code:       response.StatusCode,
		retryAfter: parseRetryAfter(response.Header.Get("Retry-After"), time.Now()),
		challenges: response.Header.Values("WWW-Authenticate"),
	}
	if location, err := response.Location(); err == nil && e.code < http.StatusBadRequest {
		e.location = location
	}
	e.meaning = e.interpret()
	// Like git, it shows plain text and not a web page.
	if mediaType, _, _ := mime.ParseMediaType(response.Header.Get("Content-Type")); mediaType == "text/plain" {
		const mostRead, mostShown = 64 << 10, 300
		body, _ := io.ReadAll(io.LimitReader(response.Body, mostRead)) // any part of it helps
		text := oneLine(conceal(string(body)))
		e.explanation = strings.ToValidUTF8(text[:min(len(text), mostShown)], "")
	}
	return e
}

func (e *statusError) interpret() string {
	switch {
	case e.location != nil:
		place := url.URL{Scheme: e.location.Scheme, Host: e.location.Host, Path: e.location.Path}
		return "the server redirects to " + strings.TrimSuffix(place.String(), refsPath)
	case e.code == http.StatusForbidden:
		return "the server denies access (HTTP 403): check that the login may write to the repository"
	case e.code == http.StatusNotFound:
		return "there is no such repository, or the login may not see it (HTTP 404): create it first, private and empty"
	case e.code == http.StatusRequestEntityTooLarge:
		return "the request is too large for the server (HTTP 413)"
	case e.asksToWait() && e.retryAfter > 0:
		return fmt.Sprintf("the server is busy (HTTP %d): try again in %v", e.code, e.retryAfter.Round(time.Second))
	case e.asksToWait():
		return fmt.Sprintf("the server is busy (HTTP %d): try again later", e.code)
	}
	return fmt.Sprintf("the server answered HTTP %d %s", e.code, http.StatusText(e.code))
}

func (e *statusError) Error() string {
	if e.explanation == "" || e.location != nil {
		return e.meaning
	}
	return e.meaning + "; the server said: " + e.explanation
}

// Is makes a 413 an ErrTooLarge.
func (e *statusError) Is(target error) bool {
	return target == ErrTooLarge && e.code == http.StatusRequestEntityTooLarge
}

// asksToWait reports whether the same request should work after a while.
func (e *statusError) asksToWait() bool {
	return e.code == http.StatusTooManyRequests || e.code == http.StatusServiceUnavailable && e.retryAfter > 0
}

// parseRetryAfter reads the header Retry-After, which is a number of seconds or a date. Anything else gives zero.
func parseRetryAfter(header string, now time.Time) time.Duration {
	if seconds, err := strconv.ParseUint(header, 10, 32); err == nil {
		return time.Duration(seconds) * time.Second
	}
	if date, err := http.ParseTime(header); err == nil {
		return max(0, date.Sub(now))
	}
	return 0
}

// A backoff chooses the waits between the tries of one request.
type backoff struct {
	waits int
	total time.Duration
}

// next returns the wait that the server asked for or, if that is longer, one that
// doubles from a second. It reports false if it is time to give up.
func (b *backoff) next(asked time.Duration) (time.Duration, bool) {
	const mostWaits, longestTotal = 6, 5 * time.Minute
	wait := max(asked, time.Second<<b.waits)
	if b.waits == mostWaits || wait > longestTotal-b.total {
		return 0, false
	}
	b.waits++
	b.total += wait
	return wait, true
}
