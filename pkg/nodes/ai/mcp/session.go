package mcp

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"os"
	"slices"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/belay-engine/belay/pkg/model/fault"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/node/outbound"
)

// protocolVersion is the latest in which a server answers a call on the connection that made it. Later ones have a client ask again.
const protocolVersion = "2025-06-18"

// session is one operation's connection. It watches what the SDK sends and receives, since the SDK's results
// lose the order of their keys and the digits of long numbers, and its errors do not say what was delivered.
type session struct {
	*sdk.ClientSession
	server *server
	ctx    context.Context

	mu sync.Mutex
	// asked is the latest request, and answer the server's, if that has come.
	asked  *jsonrpc.Request
	answer *jsonrpc.Response
	// version is the one that the server chose.
	version string
	// failure is the first on the way to that answer.
	failure *fault.Error
}

// inSession connects, does one piece of work, and returns once nothing of the session is left running.
func (s *server) inSession(ctx context.Context, key string, work func(context.Context, *session) ([]byte, error)) ([]byte, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, s.timeout, os.ErrDeadlineExceeded)
	defer cancel()
	live := &session{server: s, ctx: ctx}
	way := newRoundTripper(ctx, live, key)
	defer way.close()
	web, limit := &http.Client{Transport: way}, s.context.Limits.ResponseBytes
	var transport sdk.Transport = &sdk.StreamableClientTransport{Endpoint: s.endpoint.String(), HTTPClient: web, MaxEventSize: limit, MaxRetries: -1, DisableStandaloneSSE: true}
	if s.transport == overSSE {
		transport = &sdk.SSEClientTransport{Endpoint: s.endpoint.String(), HTTPClient: web, MaxEventSize: limit}
	}
	options := &sdk.ClientOptions{Capabilities: &sdk.ClientCapabilities{}, MultiRoundTrip: &sdk.MultiRoundTripOptions{Disabled: true}}
	client := sdk.NewClient(&sdk.Implementation{Name: "belay", Version: "1"}, options)
	var err error
	if live.ClientSession, err = client.Connect(ctx, watchedTransport{transport, live}, &sdk.ClientSessionOptions{ProtocolVersion: protocolVersion}); err != nil {
		failure := live.explain(err)
		failure.Delivery = fault.Unsent // the handshake changes nothing
		return nil, failure
	}
	defer live.Close()
	return work(ctx, live)
}

// result returns the result of the latest request as the server wrote it, given the SDK's error.
func (s *session) result(err error) ([]byte, error) {
	s.mu.Lock()
	answer, wasSent := s.answer, s.asked.Method != "initialize"
	s.mu.Unlock()
	if wasSent && answer != nil && answer.Error == nil { // even if the SDK has no type for it
		return answer.Result, nil
	}
	failure := s.explain(cmp.Or(err, errors.New("no answer came")))
	if !wasSent {
		failure.Delivery = fault.Unsent
	}
	return nil, failure
}

// refusals are the errors with which a server turns a request away before it runs anything.
var refusals = []int64{jsonrpc.CodeParseError, jsonrpc.CodeInvalidRequest, jsonrpc.CodeMethodNotFound, jsonrpc.CodeInvalidParams}

// lostBeyond are those with which a gateway says that the server behind it hung up or did not answer.
var lostBeyond = []int64{-32000, -32001}

// explain returns the failure of the latest request. One that nothing accounts for is in doubt.
func (s *session) explain(err error) *fault.Error {
	s.mu.Lock()
	defer s.mu.Unlock()
	host := s.server.endpoint.Host
	var answered *jsonrpc.Error
	switch {
	case s.answer != nil && errors.As(s.answer.Error, &answered):
		failure := fault.New(Failed, "MCP error %d: %s", answered.Code, answered.Message)
		if slices.Contains(refusals, answered.Code) {
			failure.Delivery = fault.Refused
		} else if slices.Contains(lostBeyond, answered.Code) {
			failure.Delivery = fault.InDoubt
		}
		return failure
	case s.ctx.Err() != nil:
		return outbound.NetworkFailure(host, s.server.timeout, context.Cause(s.ctx), fault.InDoubt)
	case s.failure != nil:
		return fault.From(s.failure)
	}
	failure := fault.New(Failed, "%s did not answer as an MCP server does: %v", host, withoutURL(err))
	failure.Delivery = fault.InDoubt
	return failure
}

func (s *session) locked(do func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	do()
}

type watchedTransport struct {
	sdk.Transport
	session *session
}

// Connect implements sdk.Transport.
func (t watchedTransport) Connect(ctx context.Context) (sdk.Connection, error) {
	connection, err := t.Transport.Connect(ctx)
	if err != nil {
		return nil, err
	}
	return watchedConnection{connection, t.session}, nil
}

type watchedConnection struct {
	sdk.Connection
	session *session
}

// Write implements sdk.Connection.
func (c watchedConnection) Write(ctx context.Context, message jsonrpc.Message) error {
	s := c.session
	if request, isRequest := message.(*jsonrpc.Request); isRequest && request.IsCall() {
		s.locked(func() { s.asked, s.answer = request, nil })
		ctx = context.WithValue(ctx, methodKey{}, request.Method)
	} else {
		ctx = context.WithValue(ctx, methodKey{}, "")
	}
	return c.Connection.Write(ctx, message)
}

// Read implements sdk.Connection.
func (c watchedConnection) Read(ctx context.Context) (jsonrpc.Message, error) {
	s := c.session
	message, err := c.Connection.Read(ctx)
	response, isResponse := message.(*jsonrpc.Response)
	s.locked(func() {
		if !isResponse || s.asked == nil || response.ID != s.asked.ID {
			return
		}
		if s.answer = response; s.asked.Method == "initialize" {
			result, _ := item.Parse(string(response.Result)) // the SDK refuses what is not a result
			s.version = item.AsObject(result).Text("protocolVersion")
		}
	})
	return message, err
}
