package mcp

import (
	"cmp"
	"fmt"
	"net/url"
	"time"

	"github.com/belay-engine/belay/pkg/model/fault"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/node/outbound"
	"github.com/belay-engine/belay/pkg/node/wire"
	"github.com/belay-engine/belay/pkg/nodes/web/request"
)

// The transports, under n8n's names.
const (
	streamable = "httpStreamable"
	overSSE    = "sse"
)

const defaultTimeout = time.Minute

var credentialTypes = map[string]string{
	"bearerAuth": "httpBearerAuth", "headerAuth": "httpHeaderAuth", "multipleHeadersAuth": "httpMultipleHeadersAuth", outbound.MCPOAuth2Type: outbound.MCPOAuth2Type,
}

// server is how one try of the node reaches its server.
type server struct {
	context    *node.Context
	client     *outbound.Client
	endpoint   *url.URL
	transport  string
	credential outbound.Credential
	timeout    time.Duration
}

func serverOf(c *node.Context, client *outbound.Client) (*server, error) {
	s := &server{context: c, client: client, transport: c.Text("serverTransport")}
	s.timeout = cmp.Or(time.Duration(max(c.Int("options.timeout"), 0))*time.Millisecond, defaultTimeout)
	address := "endpointUrl"
	if c.Node.Version < 1.1 {
		address, s.transport = "sseEndpoint", overSSE
	}
	var err error
	s.endpoint, err = wire.ParseURL(item.Text(c.Required(address)), nil)
	if c.Fail(err); c.Err() != nil {
		return nil, c.Err()
	}
	s.credential, err = request.CredentialFor(c, credentialTypes[c.Text("authentication")], s.endpoint)
	return s, err
}

// operation names only the host to people, since many servers keep a secret in their path.
func (s *server) operation(doing string, effect node.Effect, arguments []byte) node.Operation {
	asHTTP := (&outbound.Request{Method: "POST", URL: s.endpoint}).Operation()
	return node.Operation{Summary: doing + " at " + s.endpoint.Host, Request: append(asHTTP.Request, []byte(doing), arguments), Effect: effect, Host: asHTTP.Host}
}

// pretendList is the listing for a test, whose reply is a list of tools or of their names.
func (s *server) pretendList(_ string, reply node.Reply) ([]byte, error) {
	tools := item.Array{}
	for _, described := range reply.Elements() {
		if name, isName := described.(item.String); isName {
			described = item.NewObject(1).Set("name", name)
		}
		tools = append(tools, described)
	}
	return item.AppendJSON(nil, tools), s.failureOf(reply)
}

// pretendCall is a call for a test, whose reply is the tool's text.
func (s *server) pretendCall(_ string, reply node.Reply) ([]byte, error) {
	text, isText := reply.Body.(item.String)
	if !isText && reply.Body != nil {
		text = item.String(item.JSON(reply.Body))
	}
	content := item.Array{item.NewObject(2).SetText("type", "text").Set("text", text)}
	return item.AppendJSON(nil, item.NewObject(1).Set("content", content)), s.failureOf(reply)
}

func (s *server) failureOf(reply node.Reply) error {
	if reply.Lost != nil {
		return reply.Lost
	}
	if !reply.Failed() {
		return nil
	}
	failure := fault.New(fault.Code(fmt.Sprint("http_", reply.Status)), "%s answered %d: %s", s.endpoint.Host, reply.Status, reply.Message)
	if failure.Status = reply.Status; !reply.Passes() {
		failure.Delivery = fault.Refused
	}
	return failure
}
