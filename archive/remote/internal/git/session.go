package git

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/capability"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/sideband"
	gittransport "github.com/go-git/go-git/v5/plumbing/transport"

	"scrollback/internal/osutil"
)

// A Service is what a session is for.
type Service string

// These are the two services of git's server.
const (
	Fetching Service = gittransport.UploadPackServiceName
	Pushing  Service = gittransport.ReceivePackServiceName
)

var (
	// ErrRejected means that the server took in a push and declined it.
	ErrRejected = errors.New("the push was rejected")
	// ErrTooLarge means that the server refused a request for its size.
	ErrTooLarge = errors.New("the request is too large for the server")

	errNotAtomic = errors.New("the server does not offer atomic pushes, without which machines could undo " +
		"each other's work: use another host, such as GitHub, GitLab or Gitea")
)

// A Client reaches one repository.
type Client struct {
	URL         string
	Interactive bool          // ssh and credential helpers may prompt
	Timeout     time.Duration // how long the server may be silent
	// Waiting, which may be nil, is told of each wait that the server asks for.
	Waiting func(wait time.Duration, reason string)

	workingLogins map[string]login // from git's helpers, by server, so that a person is asked once
	isElsewhere   bool             // a session has shown that the repository is not on this machine
}

// A transport takes git's protocol to a server, for one exchange.
type transport interface {
	// advertisement reads the refs and the capabilities with which the server opens.
	advertisement() (*packp.AdvRefs, error)
	// upload asks for a pack, and returns the stream of the answer.
	upload(*packp.UploadPackRequest) (io.Reader, error)
	// receive sends a push, and returns the server's report.
	receive(*packp.ReferenceUpdateRequest) (*packp.ReportStatus, error)
	// probe finds out, without changing anything, whether the server would let a push begin.
	probe() error
	// finish hangs up, and rewords err, which may be nil, with what it knows.
	finish(err error) error
}

// A Session lists the repository's refs, and serves one Fetch or Push.
type Session struct {
	Refs map[string]Hash

	transport transport
	localPath string // of the repository, if it is on this machine
	host      string // if it is not
	offered   *capability.List
	timeout   time.Duration
	watchdog  *watchdog
	messages  messageBuffer // what the server says beside the data
}

// Dial opens a session, which the caller must close.
func (c *Client) Dial(ctx context.Context, service Service) (*Session, error) {
	a, ssh, err := resolve(ctx, c.URL)
	if err != nil {
		return nil, err
	}
	c.isElsewhere = a.dir == ""
	s := &Session{localPath: a.dir, timeout: c.Timeout, watchdog: newWatchdog(ctx), offered: capability.NewList()}
	s.host = a.hostname()
	s.watchdog.start(c.Timeout)
	defer s.watchdog.stop()
	if a.httpURL != nil {
		s.transport, err = c.dialHTTP(s.watchdog, a.httpURL, service)
	} else {
		s.transport, err = c.dialPipe(s.watchdog, a, ssh, service)
	}
	if err != nil {
		s.watchdog.cancel(err)
		return nil, err
	}
	advertised, err := s.transport.advertisement()
	_, garbled := errors.AsType[*packp.ErrUnexpectedData](err)
	switch {
	case errors.Is(err, packp.ErrEmptyAdvRefs):
		return s, nil
	case garbled:
		return nil, s.end(errors.New("the answer is not that of a git repository with SHA-1 ids"))
	case err != nil:
		return nil, s.end(err)
	}
	s.Refs = advertised.References
	s.offered = advertised.Capabilities
	delete(s.Refs, ".have") // an object of another repository on the same host
	return s, nil
}

// IsLocal reports whether the repository is on this machine.
func (s *Session) IsLocal() bool { return s.localPath != "" }

// IsGitHub reports whether the server is GitHub's. It names itself, which also tells it behind an ssh alias.
func (s *Session) IsGitHub() bool {
	agent := strings.Join(s.offered.Get(capability.Agent), " ")
	return s.host == "github.com" || strings.HasSuffix(s.host, ".github.com") || strings.Contains(agent, "github")
}

// Close ends the session. It may be called more than once.
func (s *Session) Close() { _ = s.end(nil) }

// end hangs up. It returns err, which may be nil, with what the server or the watchdog has to add.
func (s *Session) end(err error) error {
	if s.transport == nil {
		return err
	}
	said := s.messages.String()
	if err != nil && said != "" {
		err = fmt.Errorf("%w; the server said: %s", err, said)
	}
	cause := context.Cause(s.watchdog.ctx)
	if err != nil && cause != nil {
		err = cause
	}
	s.watchdog.start(min(s.timeout, 2*time.Second))
	err = s.transport.finish(err)
	s.transport = nil
	s.watchdog.stop()
	s.watchdog.cancel(context.Canceled)
	return err
}

// supported returns those of wanted that the server offers.
func (s *Session) supported(wanted ...capability.Capability) *capability.List {
	list := capability.NewList()
	for _, each := range wanted {
		if s.offered.Supports(each) {
			_ = list.Set(each) // fails only for one that takes a value
		}
	}
	return list
}

// Fetch ends the session by adding to download all that wants lead to and haves
// do not, except what download has already. It tells progress how many objects
// it has of how many.
func (s *Session) Fetch(wants, haves []Hash, download *Download, progress func(done, total int)) error {
	spooled, err := download.haves()
	if err != nil {
		return s.end(err)
	}
	s.watchdog.start(s.timeout)
	defer s.watchdog.stop()
	request := packp.NewUploadPackRequest()
	request.Wants = wants
	request.Haves = slices.Concat(haves, spooled)
	request.Capabilities = s.supported(capability.Sideband64k, capability.OFSDelta, capability.NoProgress)
	stream, err := s.transport.upload(request)
	if err != nil {
		return s.end(err)
	}
	if request.Capabilities.Supports(capability.Sideband64k) {
		demuxer := sideband.NewDemuxer(sideband.Sideband64k, stream)
		demuxer.Progress = &s.messages
		stream = demuxer
	}
	return s.end(download.receive(stream, progress))
}

// An Update moves a ref, provided that it is still at Old. A zero Old creates it.
type Update struct {
	Ref      string
	Old, New Hash
}

// Push ends the session by sending objects, and making all updates or none.
// If the repository is on this machine, they are on disk when it returns.
func (s *Session) Push(updates []Update, objects *Outgoing) error {
	if !s.IsLocal() {
		return s.send(updates, objects)
	}
	dir, err := findGitDir(s.localPath)
	if err != nil {
		return s.end(err)
	}
	if dir == "" { // a layout that only git knows, such as a linked worktree
		return s.send(updates, objects)
	}
	release, err := dir.beginPush(updates)
	if err != nil {
		return s.end(err)
	}
	defer release()
	if err := dir.replaceDamagedCopies(objects); err != nil {
		return s.end(err)
	}
	if err := s.send(updates, objects); err != nil {
		return err
	}
	return dir.syncPush(updates, objects)
}

// CheckPushable ends a session for pushing, having changed nothing. It fails if no push could succeed.
func (s *Session) CheckPushable() error {
	if !s.offered.Supports(capability.Atomic) || !s.offered.Supports(capability.ReportStatus) {
		return s.end(errNotAtomic)
	}
	if s.IsLocal() {
		dir, err := findGitDir(s.localPath)
		if err == nil && dir != "" {
			err = cmp.Or(osutil.CheckWritable(dir.path("objects")), osutil.CheckWritable(dir.path("refs")))
		}
		return s.end(err)
	}
	s.watchdog.start(s.timeout)
	defer s.watchdog.stop()
	return s.end(s.transport.probe())
}

// send makes the push request, and ends the session.
func (s *Session) send(updates []Update, objects *Outgoing) error {
	request := packp.NewReferenceUpdateRequest()
	request.Capabilities = s.supported(
		capability.ReportStatus, capability.Sideband64k, capability.Atomic, capability.Quiet)
	atomic := len(updates) <= 1 || s.offered.Supports(capability.Atomic)
	if !atomic || !s.offered.Supports(capability.ReportStatus) {
		return s.end(errNotAtomic)
	}
	for _, update := range updates {
		command := packp.Command{Name: plumbing.ReferenceName(update.Ref), Old: update.Old, New: update.New}
		request.Commands = append(request.Commands, &command)
	}
	pack := objects.pack()
	request.Packfile = io.NopCloser(bytes.NewReader(pack))
	request.Progress = &s.messages

	// On a slow line, buffers go on draining long after the last write has returned.
	const mostBuffered, slowestBytesPerSecond = 4 << 20, 32 << 10
	draining := time.Duration(min(len(pack), mostBuffered)/slowestBytesPerSecond) * time.Second
	s.watchdog.start(s.timeout + draining)
	defer s.watchdog.stop()
	report, err := s.transport.receive(request)
	_, refused := errors.AsType[*statusError](err)
	switch {
	case refused:
	case report != nil && report.Error() != nil:
		err = fmt.Errorf("%w: %w", ErrRejected, report.Error())
	case err != nil:
		err = fmt.Errorf("the push broke off: %w", err)
	case report == nil || len(report.CommandStatuses) != len(updates):
		err = errors.New("the push broke off before the server confirmed it")
	}
	err = s.end(err)
	if err != nil && strings.Contains(err.Error(), "pack exceeds maximum allowed size") { // git's receive.maxInputSize
		return fmt.Errorf("%w: %w", ErrTooLarge, err)
	}
	return err
}

// A messageBuffer keeps the start of what another program says, for an error message.
type messageBuffer struct {
	mu   sync.Mutex
	text []byte
}

func (m *messageBuffer) Write(p []byte) (int, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	const limit = 1000
	m.text = append(m.text, p[:min(len(p), limit-len(m.text))]...)
	return len(p), nil
}

// String returns the text on one line.
func (m *messageBuffer) String() string {
	m.mu.Lock()
	defer m.mu.Unlock()
	return oneLine(string(m.text))
}

// oneLine joins the words of another program's text, and so drops any control characters.
func oneLine(text string) string {
	isGap := func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }
	return strings.Join(strings.FieldsFunc(text, isGap), " ")
}
