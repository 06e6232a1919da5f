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

// An httpTransport talks to git's server over HTTP.
type httpTransport struct {
	client      *Client
	watchdog    *watchdog
	service     Service
	url         url.URL // with no credentials, so that no error can repeat them
	user        *url.Userinfo
	connections *http.Transport
	login       login
	session     gittransport.Session
}

// dialHTTP returns a transport for service at u. It connects only when it is first used.
func (c *Client) dialHTTP(watchdog *watchdog, u *url.URL, service Service) (transport, error) {
	t := &httpTransport{client: c, watchdog: watchdog, service: service, url: *u, user: u.User}
	t.url.User = nil
	t.connections = &http.Transport{
		Proxy: http.ProxyFromEnvironment,
		DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
			conn, err := new(net.Dialer).DialContext(ctx, network, address)
			if err != nil {
				return nil, err
			}
			return watchedConn{conn, watchdog}, nil
		},
	}
	return t, t.configure()
}

// configure applies those of the user's git settings that a private host is likely to need.
func (t *httpTransport) configure() error {
	config := map[string]string{}
	for _, s := range settings(t.watchdog.ctx, "--type=path", "--get-urlmatch", "http", t.url.String()) {
		config[s.name] = s.value
	}
	t.login.header = config["http.extraheader"]
	if err := t.useProxy(config["http.proxy"]); err != nil {
		return err
	}
	authorities := cmp.Or(os.Getenv("GIT_SSL_CAINFO"), config["http.sslcainfo"])
	certificate := cmp.Or(os.Getenv("GIT_SSL_CERT"), config["http.sslcert"])
	key := cmp.Or(os.Getenv("GIT_SSL_KEY"), config["http.sslkey"], certificate)
	return t.useTLSFiles(authorities, certificate, key)
}

// useProxy sends requests through proxy, unless that is empty.
func (t *httpTransport) useProxy(proxy string) error {
	if proxy == "" {
		return nil
	}
	if !strings.Contains(proxy, "://") {
		proxy = "http://" + proxy
	}
	u, err := url.Parse(proxy)
	if err != nil {
		return errors.New("git's setting http.proxy is not a URL")
	}
	t.connections.Proxy = http.ProxyURL(u)
	return nil
}

// useTLSFiles trusts the authorities in one file, and shows the server the client
// certificate in two others. An empty path keeps the default.
func (t *httpTransport) useTLSFiles(authorities, certificate, key string) error {
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if authorities != "" {
		pem, err := os.ReadFile(authorities)
		if err != nil {
			return fmt.Errorf("http.sslCAInfo: %w", err)
		}
		config.RootCAs = x509.NewCertPool()
		config.RootCAs.AppendCertsFromPEM(pem)
	}
	if certificate != "" {
		pair, err := tls.LoadX509KeyPair(certificate, key)
		if err != nil {
			return err
		}
		config.Certificates = []tls.Certificate{pair}
	}
	t.connections.TLSClientConfig = config
	return nil
}

// A watchedConn shows its traffic to a watchdog.
type watchedConn struct {
	net.Conn
	watchdog *watchdog
}

func (c watchedConn) Read(b []byte) (int, error)  { return c.watchdog.read(c.Conn, b) }
func (c watchedConn) Write(b []byte) (int, error) { return c.watchdog.write(c.Conn, b) }

// advertisement lists the refs. If the server wants a password and none was
// given, it asks git's credential helpers for one, and tries again.
func (t *httpTransport) advertisement() (*packp.AdvRefs, error) {
	t.useGivenLogin()
	advertised, err := t.list()
	if !errors.Is(err, gittransport.ErrAuthenticationRequired) || t.login.password != "" {
		return advertised, err
	}
	if t.client.Interactive {
		t.watchdog.stop() // a person may be typing
	}
	if !t.login.fill(t.watchdog.ctx, &t.url, t.client.Interactive) {
		return nil, fmt.Errorf("the server wants a login, and git has none stored: "+
			"set up a credential helper, or put a token in $%s", tokenVariable)
	}
	t.watchdog.start(t.client.Timeout)
	advertised, err = t.list()
	if err == nil || errors.Is(err, gittransport.ErrEmptyRemoteRepository) {
		t.client.login = &t.login
		t.login.approve(t.watchdog.ctx)
	}
	return advertised, err
}

// useGivenLogin takes the login from an earlier session, the URL or the environment, in that order.
func (t *httpTransport) useGivenLogin() {
	password, inURL := t.user.Password()
	token := os.Getenv(tokenVariable)
	switch {
	case t.client.login != nil:
		t.login = *t.client.login
	case inURL:
		t.login.user = t.user.Username()
		t.login.password = password
	case token != "":
		t.login.user = cmp.Or(t.user.Username(), "x-access-token")
		t.login.password = strings.TrimSpace(token)
	default:
		t.login.user = t.user.Username() // it may be a token
	}
}

// list opens go-git's session with the present login, and asks for the refs.
func (t *httpTransport) list() (*packp.AdvRefs, error) {
	endpoint, err := gittransport.NewEndpoint(t.url.String())
	if err != nil {
		return nil, err
	}
	client := githttp.NewClient(&http.Client{Transport: t.connections})
	if t.service == Fetching {
		t.session, err = client.NewUploadPackSession(endpoint, &t.login)
	} else {
		t.session, err = client.NewReceivePackSession(endpoint, &t.login)
	}
	if err != nil {
		return nil, err
	}
	return t.session.AdvertisedReferencesContext(t.watchdog.ctx)
}

func (t *httpTransport) upload(request *packp.UploadPackRequest) (io.Reader, error) {
	return t.session.(gittransport.UploadPackSession).UploadPack(t.watchdog.ctx, request)
}

func (t *httpTransport) receive(request *packp.ReferenceUpdateRequest) (*packp.ReportStatus, error) {
	return t.session.(gittransport.ReceivePackSession).ReceivePack(t.watchdog.ctx, request)
}

func (t *httpTransport) finish(err error) error {
	t.connections.CloseIdleConnections()
	// go-git's errors quote the server's page, which may be long or repeat the password.
	switch {
	case err == nil:
		return nil
	case errors.Is(err, gittransport.ErrAuthenticationRequired):
		return errors.New("the server refused the login (HTTP 401): check the password or token")
	case errors.Is(err, gittransport.ErrAuthorizationFailed):
		return errors.New("the server denies access (HTTP 403): check that the login may write to the repository")
	case errors.Is(err, gittransport.ErrRepositoryNotFound):
		return errors.New("there is no such repository, or the login may not see it (HTTP 404): " +
			"create it first, private and empty")
	case t.login.password != "" && strings.Contains(err.Error(), t.login.password):
		return errors.New(strings.ReplaceAll(err.Error(), t.login.password, "***"))
	}
	return err
}
