// Package transport sends HTTP/1.1 requests over pooled connections, and tells whether one that failed can have left.
//
// net/http writes and parses the messages. Its own Transport is not used: it repeats some requests unseen,
// does not say whether one was written, and passes each through two more goroutines.
// There is no HTTP/2, as in n8n: with one request on a connection, the connection's bytes are that request's.
package transport

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"time"

	"golang.org/x/net/http/httpguts"
)

const (
	// mostClosedConnections bounds the pooled connections that one request finds closed before it gives up.
	mostClosedConnections = 8
	// quietSpell is the idle time after which a connection that dies under a read
	// is blamed on the server's keep-alive timer, and not on the request.
	quietSpell = time.Second
)

// Transport is an http.RoundTripper that never repeats a write.
type Transport struct {
	Pool *Pool
	// Route chooses the way for a request, or refuses it.
	Route func(*http.Request) (Route, error)
	// Timeout bounds the wait for the response's headers, and each silence within its body.
	Timeout time.Duration
}

// Route is the way to a server.
type Route struct {
	// Proxy is nil for a direct connection.
	Proxy *url.URL
	Dial  func(ctx context.Context, address string) (net.Conn, error)
}

// UnsentError is the failure of a request of which no byte has left.
type UnsentError struct{ error }

func (e UnsentError) Unwrap() error { return e.error }

// RoundTrip implements http.RoundTripper. A request with a body needs its GetBody.
func (t Transport) RoundTrip(request *http.Request) (*http.Response, error) {
	route, err := t.Route(request)
	if err = cmp.Or(err, checkHead(request)); err != nil {
		return nil, UnsentError{err}
	}
	ctx, deadline := request.Context(), time.Now().Add(t.Timeout)
	to := destinationOf(request.URL, route.Proxy)
	hasLeft := false
	for closed := 0; ; closed++ {
		exchange := &exchange{pool: t.Pool, request: request, deadline: deadline, patience: t.Timeout}
		if exchange.conn, err = t.Pool.connect(ctx, to, route, deadline); err == nil {
			var response *http.Response
			if response, err = exchange.run(); err == nil {
				return response, nil
			}
			hasLeft = hasLeft || exchange.hasLeft()
			if closed < mostClosedConnections && ctx.Err() == nil && exchange.metClosedConnection(err) {
				continue
			}
		}
		if err = cmp.Or(context.Cause(ctx), err); hasLeft {
			return nil, err
		}
		return nil, UnsentError{err}
	}
}

// IsRead reports whether a request of that method changes nothing.
func IsRead(method string) bool {
	return method == http.MethodGet || method == http.MethodHead || method == http.MethodOptions
}

// checkHead refuses what would break out of its place in the request. It quotes no value, which may be a secret.
func checkHead(request *http.Request) error {
	// A mistyped https must not go out in the clear.
	if scheme := request.URL.Scheme; scheme != "http" && scheme != "https" || request.URL.Host == "" {
		return errors.New("the URL must start with http:// or https:// and a host")
	}
	if !httpguts.ValidHeaderFieldName(request.Method) {
		return fmt.Errorf("%q is no HTTP method", request.Method)
	}
	if request.Body != nil && request.GetBody == nil {
		return errors.New("the request's body cannot be read again")
	}
	for name, values := range request.Header {
		if !httpguts.ValidHeaderFieldName(name) {
			return fmt.Errorf("%q is no name for a header", name)
		}
		for _, value := range values {
			if !httpguts.ValidHeaderFieldValue(value) {
				return fmt.Errorf("the header %s holds a control character", name)
			}
		}
	}
	return nil
}
