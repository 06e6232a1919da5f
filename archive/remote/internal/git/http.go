package git

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/protocol/packp"
	gittransport "github.com/go-git/go-git/v5/plumbing/transport"
	githttp "github.com/go-git/go-git/v5/plumbing/transport/http"
)

// httpTransport carries the protocol over HTTP.
type httpTransport struct {
	client    *Client
	watchdog  *watchdog
	service   Service
	url       url.URL // with no credentials, so that no error can repeat them
	user      *url.Userinfo
	transport *http.Transport
	login     login
	session   gittransport.Session
}

func (c *Client) dialHTTP(watchdog *watchdog, u *url.URL, service Service) (transport, error) {
	w := &httpTransport{client: c, watchdog: watchdog, service: service, url: *u, user: u.User}
	w.url.User = nil
	w.transport = &http.Transport{
		Proxy: http.ProxyFromEnvironment,
		DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
			conn, err := new(net.Dialer).DialContext(ctx, network, address)
			if err != nil {
				return nil, err
			}
			return watchedConn{conn, watchdog}, nil
		},
	}
	return w, w.configure()
}

// configure follows the git settings that a private host is likely to need.
func (w *httpTransport) configure() (err error) {
	config := map[string]string{}
	for _, s := range settings(w.watchdog.ctx, "--type=path", "--get-urlmatch", "http", w.url.String()) {
		config[s.name] = s.value
	}
	w.login.header = config["http.extraheader"]
	if proxy := config["http.proxy"]; proxy != "" {
		if !strings.Contains(proxy, "://") {
			proxy = "http://" + proxy
		}
		u, err := url.Parse(proxy)
		if err != nil {
			return errors.New("git's setting http.proxy is not a URL")
		}
		w.transport.Proxy = http.ProxyURL(u)
	}
	secure := &tls.Config{MinVersion: tls.VersionTLS12}
	w.transport.TLSClientConfig = secure
	if path := cmp.Or(os.Getenv("GIT_SSL_CAINFO"), config["http.sslcainfo"]); path != "" {
		authorities, err := os.ReadFile(path)
		if err != nil {
			return fmt.Errorf("http.sslCAInfo: %w", err)
		}
		secure.RootCAs = x509.NewCertPool()
		secure.RootCAs.AppendCertsFromPEM(authorities)
	}
	if path := cmp.Or(os.Getenv("GIT_SSL_CERT"), config["http.sslcert"]); path != "" {
		secure.Certificates = make([]tls.Certificate, 1)
		secure.Certificates[0], err = tls.LoadX509KeyPair(path, cmp.Or(os.Getenv("GIT_SSL_KEY"), config["http.sslkey"], path))
	}
	return err
}

type watchedConn struct {
	net.Conn
	watchdog *watchdog
}

func (c watchedConn) Read(b []byte) (int, error)  { return c.watchdog.moved(c.Conn.Read(b)) }
func (c watchedConn) Write(b []byte) (int, error) { return writeInSteps(c.watchdog, c.Conn, b) }

func (w *httpTransport) advertisement() (*packp.AdvRefs, error) {
	password, given := w.user.Password()
	switch token := os.Getenv(tokenVariable); {
	case w.client.login != nil:
		w.login = *w.client.login
	case given:
		w.login.user, w.login.password = w.user.Username(), password
	case token != "":
		w.login.user, w.login.password = cmp.Or(w.user.Username(), "x-access-token"), strings.TrimSpace(token)
	default:
		w.login.user = w.user.Username() // it may be a token
	}
	advertised, err := w.list()
	if !errors.Is(err, gittransport.ErrAuthenticationRequired) || w.login.password != "" {
		return advertised, err
	}
	if w.client.Interactive {
		w.watchdog.watch(0)
	}
	if !w.login.fill(w.watchdog.ctx, &w.url, w.client.Interactive) {
		return nil, fmt.Errorf("the server wants a login, and git has none stored: set up a credential helper, or put a token in $%s", tokenVariable)
	}
	w.watchdog.watch(w.client.Timeout)
	if advertised, err = w.list(); err == nil || errors.Is(err, gittransport.ErrEmptyRemoteRepository) {
		w.client.login = &w.login
		w.login.approve(w.watchdog.ctx)
	}
	return advertised, err
}

func (w *httpTransport) list() (*packp.AdvRefs, error) {
	endpoint, err := gittransport.NewEndpoint(w.url.String())
	if err != nil {
		return nil, err
	}
	client := githttp.NewClient(&http.Client{Transport: w.transport})
	if w.service == Fetching {
		w.session, err = client.NewUploadPackSession(endpoint, &w.login)
	} else {
		w.session, err = client.NewReceivePackSession(endpoint, &w.login)
	}
	if err != nil {
		return nil, err
	}
	return w.session.AdvertisedReferencesContext(w.watchdog.ctx)
}

func (w *httpTransport) upload(request *packp.UploadPackRequest) (io.Reader, error) {
	return w.session.(gittransport.UploadPackSession).UploadPack(w.watchdog.ctx, request)
}

func (w *httpTransport) receive(request *packp.ReferenceUpdateRequest) (*packp.ReportStatus, error) {
	return w.session.(gittransport.ReceivePackSession).ReceivePack(w.watchdog.ctx, request)
}

func (w *httpTransport) finish(err error) error {
	w.transport.CloseIdleConnections()
	// These come with the server's page, which may be long or repeat the request.
	switch {
	case err == nil:
		return nil
	case errors.Is(err, gittransport.ErrAuthenticationRequired):
		return errors.New("the server refused the login (HTTP 401): check the password or token")
	case errors.Is(err, gittransport.ErrAuthorizationFailed):
		return errors.New("the server denies access (HTTP 403): check that the login may write to the repository")
	case errors.Is(err, gittransport.ErrRepositoryNotFound):
		return errors.New("there is no such repository, or the login may not see it (HTTP 404): create it first, private and empty")
	case w.login.password != "" && strings.Contains(err.Error(), w.login.password):
		return errors.New(strings.ReplaceAll(err.Error(), w.login.password, "***"))
	}
	return err
}
