package transport

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"net"
	"net/url"
	"os"
	"time"

	"golang.org/x/net/idna"
)

// ConnectTimeout bounds the opening of a connection, with its handshakes.
const ConnectTimeout = 30 * time.Second

// HandshakeError arose before a connection was secured.
type HandshakeError struct{ error }

func (e HandshakeError) Unwrap() error { return e.error }

// PortOf returns the port that a URL names, or its scheme's.
func PortOf(address *url.URL) string {
	switch {
	case address.Port() != "":
		return address.Port()
	case address.Scheme == "https":
		return "443"
	case isSOCKS(address):
		return "1080"
	}
	return "80"
}

// NameOf returns a URL's host as DNS and TLS know it.
func NameOf(target *url.URL) string {
	name, err := idna.Lookup.ToASCII(target.Hostname())
	if err != nil { // an IPv6 address, or a name that DNS may know all the same
		return target.Hostname()
	}
	return name
}

func addressOf(target *url.URL) string { return net.JoinHostPort(NameOf(target), PortOf(target)) }

func dial(ctx context.Context, to destination, route Route, config *tls.Config, deadline time.Time) (*conn, error) {
	ctx, cancel := context.WithDeadlineCause(ctx, deadline, os.ErrDeadlineExceeded)
	defer cancel()
	ctx, stop := context.WithTimeout(ctx, ConnectTimeout)
	defer stop()

	target := &url.URL{Scheme: to.scheme, Host: to.host}
	opened, err := route.Dial(ctx, addressOf(cmp.Or(route.Proxy, target)))
	if err != nil {
		return nil, blameProxy(route.Proxy, cmp.Or(context.Cause(ctx), err))
	}
	c := &conn{to: to, socket: &socket{Conn: opened}}
	c.stream, c.reader = c.socket, bufio.NewReader(c)
	disarm := context.AfterFunc(ctx, c.abort)
	if route.Proxy != nil {
		err = c.passProxy(route.Proxy, target, config)
	}
	if err == nil {
		err = c.secure(target, config)
	}
	if !disarm() {
		return nil, context.Cause(ctx)
	}
	if err != nil {
		c.abort()
		return nil, err
	}
	return c, nil
}

// secure begins TLS with a peer whose URL asks for it.
func (c *conn) secure(peer *url.URL, config *tls.Config) error {
	if peer.Scheme != "https" {
		return nil
	}
	config = config.Clone()
	config.ServerName = NameOf(peer)
	secured := tls.Client(c.stream, config)
	if err := secured.Handshake(); err != nil {
		return HandshakeError{err}
	}
	c.stream = secured
	return nil
}
