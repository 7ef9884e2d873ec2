package mcp

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"sync"

	"github.com/belay-engine/belay/pkg/model/fault"
	"github.com/belay-engine/belay/pkg/model/policy"
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/node/outbound"
)

// methodKey holds the method of the call that a request carries, or "" if it carries any other message.
type methodKey struct{}

// roundTripper sends a session's requests through the package outbound.
type roundTripper struct {
	session *session
	key     string
	// open ends with the session, and running counts its requests.
	open    context.Context
	end     context.CancelFunc
	running sync.WaitGroup
	// turn lets one request at a time wait for its answer to begin, as it may renew the credential's token.
	turn sync.Mutex
}

func newRoundTripper(ctx context.Context, s *session, idempotencyKey string) *roundTripper {
	r := &roundTripper{session: s, key: idempotencyKey}
	// The timeout leaves it open, so that the server is still told to stop.
	r.open, r.end = context.WithCancel(context.WithoutCancel(ctx))
	return r
}

func (r *roundTripper) close() {
	r.end()
	r.turn.Lock()
	defer r.turn.Unlock()
	r.running.Wait()
}

// RoundTrip implements http.RoundTripper. A status that is no success is an error, so the SDK follows and repeats nothing.
func (r *roundTripper) RoundTrip(given *http.Request) (*http.Response, error) {
	r.turn.Lock()
	defer r.turn.Unlock()
	request, err := r.requestFor(given)
	if err = cmp.Or(err, r.open.Err()); err != nil {
		return nil, r.note(given, err)
	}
	ctx, cancel := context.WithCancel(given.Context())
	release := context.AfterFunc(r.open, cancel)
	if given.Context().Value(methodKey{}) != "tools/call" {
		ctx = node.WithKeyHeader(ctx, policy.NoHeader) // a key names one request
	}
	type outcome struct {
		status int
		header http.Header
		body   io.ReadCloser
		err    error
	}
	// A stream gives an outcome when it begins, and a second, which nobody reads, when it ends.
	outcomes := make(chan outcome, 2)
	events, feed := io.Pipe()
	request.Events = func(response *outbound.Response, body io.Reader) error {
		outcomes <- outcome{status: response.Status, header: response.Header.Clone(), body: events}
		defer context.AfterFunc(ctx, func() { feed.CloseWithError(ctx.Err()) })()
		_, err := io.Copy(feed, body)
		return err
	}
	r.running.Go(func() {
		defer cancel()
		defer release()
		server := r.session.server
		response, err := server.client.Send(ctx, server.context, request, r.key)
		if err != nil {
			feed.CloseWithError(r.note(given, err))
			outcomes <- outcome{err: err}
			return
		}
		feed.Close()
		outcomes <- outcome{status: response.Status, header: response.Header.Clone(), body: io.NopCloser(bytes.NewReader(response.Body))}
	})
	first := <-outcomes
	if first.err != nil {
		return nil, first.err
	}
	return &http.Response{StatusCode: first.status, Header: first.header, Body: first.body}, nil
}

func (r *roundTripper) requestFor(given *http.Request) (*outbound.Request, error) {
	s := r.session.server
	request := &outbound.Request{
		Method: given.Method, URL: given.URL, Header: given.Header.Clone(), Credential: s.credential,
		Timeout: s.timeout, Redirects: outbound.Redirects{Most: outbound.DefaultRedirects}, AllHeaders: true, ParsedErrors: true,
	}
	request.Header.Set("Accept-Encoding", "identity") // events must be read as they come
	r.session.locked(func() {
		if version := r.session.version; version != "" {
			request.Header.Set("Mcp-Protocol-Version", version)
		}
	})
	if given.Body != nil {
		defer given.Body.Close()
		request.Body, _ = io.ReadAll(given.Body) // it is in memory
	}
	if !outbound.SameOrigin(s.endpoint, given.URL) {
		return nil, &fault.Error{Code: Failed, Message: s.endpoint.Host + " asks for its messages at another origin, " + given.URL.Host, Delivery: fault.Unsent, Permanent: true}
	}
	return request, nil
}

// note keeps a failure for the session to explain. Only that of a call's own request says how far the call got.
func (r *roundTripper) note(given *http.Request, err error) error {
	failure := fault.From(err)
	if method, _ := given.Context().Value(methodKey{}).(string); method == "" {
		failure.Delivery = fault.InDoubt
	}
	r.session.locked(func() { r.session.failure = cmp.Or(r.session.failure, failure) })
	return err
}

// withoutURL keeps the server's path out of a message.
func withoutURL(err error) error {
	if failed, hasURL := errors.AsType[*url.Error](err); hasURL {
		return failed.Err
	}
	return err
}
