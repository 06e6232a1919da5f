package git

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"
)

// httpSettings are those of the user's git settings for a URL that a private host is likely to need.
type httpSettings struct {
	connections     *http.Transport
	extraHeader     string
	followRedirects bool
}

// readHTTPSettings returns the settings for u. Its connections show their traffic to watchdog.
func readHTTPSettings(watchdog *watchdog, u *url.URL) (httpSettings, error) {
	config := map[string]string{}
	for _, s := range settings(watchdog.ctx, "--type=path", "--get-urlmatch", "http", u.String()) {
		config[s.name] = s.value
	}
	s := httpSettings{
		extraHeader:     config["http.extraheader"],
		followRedirects: !strings.EqualFold(config["http.followredirects"], "false"),
		connections: &http.Transport{
			Proxy: http.ProxyFromEnvironment,
			DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
				conn, err := new(net.Dialer).DialContext(ctx, network, address)
				if err != nil {
					return nil, err
				}
				return watchedConn{conn, watchdog}, nil
			},
		},
	}
	authorities := cmp.Or(os.Getenv("GIT_SSL_CAINFO"), config["http.sslcainfo"])
	certificate := cmp.Or(os.Getenv("GIT_SSL_CERT"), config["http.sslcert"])
	key := cmp.Or(os.Getenv("GIT_SSL_KEY"), config["http.sslkey"], certificate)
	return s, errors.Join(s.useProxy(config["http.proxy"]), s.useTLSFiles(authorities, certificate, key))
}

// useProxy sends requests through proxy, unless that is empty.
func (s httpSettings) useProxy(proxy string) error {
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
	s.connections.Proxy = http.ProxyURL(u)
	return nil
}

// useTLSFiles trusts the authorities in one file, and shows the server the client
// certificate in two others. An empty path keeps the default.
func (s httpSettings) useTLSFiles(authorities, certificate, key string) error {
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
	s.connections.TLSClientConfig = config
	return nil
}

// A watchedConn shows its traffic to a watchdog.
type watchedConn struct {
	net.Conn
	watchdog *watchdog
}

func (c watchedConn) Read(b []byte) (int, error)  { return c.watchdog.read(c.Conn, b) }
func (c watchedConn) Write(b []byte) (int, error) { return c.watchdog.write(c.Conn, b) }
