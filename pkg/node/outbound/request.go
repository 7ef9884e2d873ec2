// Package outbound sends HTTP requests as recorded operations. It knows whether
// a failed request can have arrived, never repeats a write by itself, and keeps
// credentials at the origin that they were meant for.
package outbound

import (
	"context"
	"io"
	"maps"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/belay-engine/belay/pkg/model/credential"
	"github.com/belay-engine/belay/pkg/model/fault"
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/node/transport"
)

// Request is one HTTP call.
type Request struct {
	Method string
	URL    *url.URL
	Header http.Header
	// Spelling maps a header's canonical name to the one that goes on the wire.
	Spelling map[string]string
	Body     []byte

	Credential Credential
	TLS        TLS
	// Proxy, if set, overrides the proxy in the environment.
	Proxy *url.URL
	// Timeout bounds the wait for the response's headers, and each silence within its body.
	Timeout   time.Duration
	Redirects Redirects

	// AnyStatus makes every status a success, and AlsoAccept some beside 2xx.
	AnyStatus  bool
	AlsoAccept []int
	// ParsedErrors shows a JSON error body as JSON in the message, and not as a quoted text.
	ParsedErrors bool
	// AllHeaders records every response header, and not just those that describe the body.
	AllHeaders bool
	// Judge, if set, has the last word on a response, for an API whose status
	// does not tell all. It gets the failure that the status gives, or nil.
	Judge func(*Response, *fault.Error) *fault.Error
	// Events, if set, reads a successful answer of the type text/event-stream as it comes, and the response then has no body.
	Events func(*Response, io.Reader) error
	// Pace, if set, runs in place of each send. It calls send at most once, and may give a *node.Postponed.
	Pace func(idempotencyKey string, send func() ([]byte, error)) ([]byte, error)
}

// Credential is what authenticates a request. It is kept apart so that it is
// neither recorded nor sent to another origin.
type Credential struct {
	Header http.Header
	// URL, if set, is the request's address with the secret that belongs in its path.
	URL *url.URL
	// Query is encoded, and added to the URL's own.
	Query string
	// Body, if set, is the request's body with the credential's fields in it.
	Body   []byte
	Digest *url.Userinfo
	OAuth2 *OAuth2
	AWS    *AWS
}

// Do sends a request as one operation, or returns its recorded response. The
// response is nil if the operation counts as done but has no answer.
func (cl *Client) Do(c *node.Context, request *Request) (*Response, error) {
	op := request.Operation()
	op.Send = func(ctx context.Context, key string) ([]byte, error) {
		call := call{client: cl, host: c.Host, allowed: c.Limits.Hosts, request: *request, key: key, limit: c.Limits.ResponseBytes, mayStop: true}
		return call.paced(ctx)
	}
	recorded, err := c.Do(op)
	if err != nil || recorded == nil {
		return nil, err
	}
	response, err := decodeResponse(recorded)
	if err != nil || response.Status != statusStopped {
		return response, err
	}
	rest, failure := request.after(response)
	if failure != nil {
		return nil, failure
	}
	return cl.Do(c, rest)
}

// Operation describes the request as an operation that has no Send yet.
func (r *Request) Operation() node.Operation {
	return node.Operation{
		Summary:  r.Method + " " + r.URL.Scheme + "://" + r.URL.Host + r.URL.EscapedPath(),
		Request:  r.describe(),
		Effect:   effectOf(r.Method),
		Host:     hostOf(r.URL),
		OverHTTP: true,
	}
}

func effectOf(method string) node.Effect {
	switch {
	case transport.IsRead(method):
		return node.Read
	case method == http.MethodPut, method == http.MethodDelete:
		return node.Idempotent
	}
	return node.Write
}

// describe returns the request line with the headers, and the body. The value
// of a header that holds a token is left out, so a fresh token is the same request.
func (r *Request) describe() [][]byte {
	address := *r.URL
	address.User = nil
	head := append(make([]byte, 0, 256), r.Method+" "+address.String()...)
	for _, name := range slices.Sorted(maps.Keys(r.Header)) {
		value := strings.Join(r.Header[name], ", ")
		if credential.SuggestsSecret(name) {
			value = "[hidden]"
		}
		head = append(append(append(append(head, '\n'), name...), ": "...), value...)
	}
	if len(r.Body) == 0 {
		return [][]byte{head}
	}
	return [][]byte{head, r.Body}
}

// Anonymize takes everything that identifies the caller out of a request, for
// an address that a response chose. It leaves the old header map as it is.
func (r *Request) Anonymize() {
	r.Credential = Credential{}
	r.TLS.Certificate, r.TLS.Key, r.TLS.Passphrase = "", "", ""
	r.Header = r.Header.Clone()
	maps.DeleteFunc(r.Header, func(name string, _ []string) bool { return name == "Host" || credential.SuggestsSecret(name) })
}

// SameOrigin reports whether credentials meant for one URL may go to another:
// the scheme, host and port are the same, or only move from plain HTTP to HTTPS.
func SameOrigin(from, to *url.URL) bool {
	if from.Hostname() != to.Hostname() {
		return false
	}
	if from.Scheme == to.Scheme {
		return transport.PortOf(from) == transport.PortOf(to)
	}
	return to.Scheme == "https" && transport.PortOf(from) == "80" && transport.PortOf(to) == "443"
}

func hostOf(address *url.URL) string {
	if address.Port() != "" {
		return address.Host
	}
	return net.JoinHostPort(address.Hostname(), transport.PortOf(address))
}
