package transport

import (
	"crypto/tls"
	"encoding/base64"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/url"

	xproxy "golang.org/x/net/proxy"
)

// ProxyError arose on the way to the proxy.
type ProxyError struct{ error }

func (e ProxyError) Unwrap() error { return e.error }

func blameProxy(proxy *url.URL, err error) error {
	if proxy == nil {
		return err
	}
	return ProxyError{err}
}

func isSOCKS(proxy *url.URL) bool { return proxy.Scheme == "socks5" || proxy.Scheme == "socks5h" }

// passProxy makes a connection to a proxy into one that reaches the target.
func (c *conn) passProxy(proxy, target *url.URL, config *tls.Config) error {
	if isSOCKS(proxy) {
		return c.passSOCKS(proxy, target)
	}
	if err := c.secure(proxy, config); err != nil {
		return ProxyError{err}
	}
	login := loginFor(proxy)
	if target.Scheme == "http" {
		c.forwarder = &forwarder{login}
		return nil
	}
	return c.openTunnel(addressOf(target), login)
}

func loginFor(proxy *url.URL) http.Header {
	if proxy.User == nil {
		return http.Header{}
	}
	password, _ := proxy.User.Password()
	return http.Header{"Proxy-Authorization": {"Basic " + base64.StdEncoding.EncodeToString([]byte(proxy.User.Username()+":"+password))}}
}

func (c *conn) openTunnel(address string, login http.Header) error {
	request := &http.Request{Method: http.MethodConnect, URL: &url.URL{Opaque: address}, Host: address, Header: login}
	if err := request.Write(c.stream); err != nil {
		return ProxyError{err}
	}
	response, err := http.ReadResponse(c.reader, request) //nolint:bodyclose // What follows is the tunnel.
	if err != nil {
		return ProxyError{err}
	}
	if response.StatusCode != http.StatusOK {
		return ProxyError{fmt.Errorf("it refused the tunnel with %s", response.Status)}
	}
	_, err = c.reader.Discard(c.reader.Buffered()) // what the proxy adds must not pass for the server's answer
	return err
}

func (c *conn) passSOCKS(proxy, target *url.URL) error {
	dialer, err := xproxy.FromURL(proxy, dialed{c.socket})
	if err == nil {
		_, err = dialer.Dial("tcp", addressOf(target))
	}
	return err
}

// dialed gives the SOCKS client a connection that is open already.
type dialed struct{ conn net.Conn }

func (d dialed) Dial(_, _ string) (net.Conn, error) { return d.conn, nil }

// forwarder is a proxy that takes plain HTTP requests with their whole URL.
type forwarder struct{ login http.Header }

func (f *forwarder) write(request *http.Request, to io.Writer) error {
	request = request.Clone(request.Context())
	maps.Copy(request.Header, f.login)
	return request.WriteProxy(to)
}
