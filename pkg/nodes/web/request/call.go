package request

import (
	"net/url"

	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/node/outbound"
)

// anyAnswer is the Accept header that n8n sends outside HTTP Request.
const anyAnswer = "application/json, text/plain, */*"

// Call is a request of another node, which names its credential with HTTP Request's parameters.
type Call struct {
	Method, URL   string
	Query, Header *item.Object
	// Body is sent as JSON, unless it is nil or the headers ask for a form.
	Body item.Value
}

// CheckCredential refuses a node whose type of credential a Call cannot use.
func CheckCredential(config *node.Config) error { return checkCredentialType(credentialTypeOf(config)) }

// Send makes the call as one operation. The response is nil if that counts as done but has no answer.
func (call Call) Send(c *node.Context, client *outbound.Client) (*outbound.Response, error) {
	d := newDraft(c, call.Method, call.URL)
	if c.Fail(setHeaders(d.Header, call.Header)); c.Err() != nil {
		return nil, c.Err()
	}
	d.acceptByDefault(anyAnswer)
	d.query, d.Timeout, d.Redirects.Most, d.ParsedErrors = call.Query, defaultTimeout, outbound.DefaultRedirects, true
	if call.Body != nil {
		d.body = payload{kind: jsonPayload, value: call.Body}
	}
	if err := d.authenticate(c, credentialTypeOf(c.Config)); err != nil {
		return nil, err
	}
	return d.send(c, client)
}

// CredentialFor returns the node's credential of a type, which may be "" for none, as it is sent to an address.
func CredentialFor(c *node.Context, credentialType string, address *url.URL) (outbound.Credential, error) {
	d := draft{Request: outbound.Request{URL: address}}
	err := d.authenticate(c, credentialType)
	return d.Credential, err
}
