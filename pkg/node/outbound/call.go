package outbound

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/icholy/digest"

	"github.com/belay-engine/belay/pkg/model/fault"
	"github.com/belay-engine/belay/pkg/model/policy"
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/node/transport"
	"github.com/belay-engine/belay/pkg/node/wire"
	"github.com/belay-engine/belay/pkg/telemetry"
)

// longestErrorBody bounds the part of a failure's body that goes into its message.
const longestErrorBody = 256 << 10

// call is one try of a request, through its redirects and authentication challenges.
type call struct {
	client  *Client
	host    node.Host
	allowed *policy.AllowList
	request Request
	key     string
	limit   int
	// exchanges counts the requests so far.
	exchanges int
	// detours are the redirects that it has followed. Unless mayStop is set, it follows them whatever is paused.
	detours []*Response
	mayStop bool
}

// Send sends a request and records nothing. It is for the Send of a node's own
// operation, where the status alone does not tell whether that succeeded.
func (cl *Client) Send(ctx context.Context, c *node.Context, request *Request, idempotencyKey string) (*Response, error) {
	call := call{client: cl, host: c.Host, allowed: c.Limits.Hosts, request: *request, key: idempotencyKey, limit: c.Limits.ResponseBytes}
	encoded, err := call.run(ctx)
	if err != nil {
		return nil, err
	}
	return decodeResponse(encoded)
}

func (c *call) paced(ctx context.Context) ([]byte, error) {
	if c.request.Pace == nil {
		return c.run(ctx)
	}
	return c.request.Pace(c.key, func() ([]byte, error) { return c.run(ctx) })
}

// run returns the encoded response, or a *fault.Error.
func (c *call) run(ctx context.Context) ([]byte, error) {
	for hops := 0; ; hops++ {
		response, failure := c.authenticated(ctx)
		switch {
		case failure != nil:
		case c.request.follows(response) && hops >= c.request.Redirects.Most:
			failure = coded("ERR_TOO_MANY_REDIRECTS", fault.Answered, "%s redirected the call more than %d times", c.request.URL.Host, hops)
		case c.request.follows(response):
			if failure = c.request.redirect(response); failure != nil {
				break
			}
			c.detours = append(c.detours, response)
			if c.mayStop && c.host.IsPaused(hostOf(c.request.URL)) {
				return stoppedAt(c.detours).encode(true), nil
			}
			continue
		default:
			if failure = c.request.judge(response); failure == nil {
				return response.encode(c.request.AllHeaders), nil
			}
		}
		if hops > 0 && failure.Delivery != fault.InDoubt {
			// Whatever became of a later hop, the first was taken and may have had its effect.
			failure.Delivery = fault.Answered
		}
		return nil, failure
	}
}

func (r *Request) judge(response *Response) (failure *fault.Error) {
	if !r.accepts(response.Status) {
		failure = statusFailure(response, r.ParsedErrors, time.Now())
	}
	if r.Judge != nil {
		return r.Judge(response, failure)
	}
	return failure
}

func (r *Request) accepts(status int) bool {
	return status/100 == 2 || r.AnyStatus || slices.Contains(r.AlsoAccept, status)
}

// authenticated sends the request, and once more if the server turns it away
// with a challenge that the credential can meet.
func (c *call) authenticated(ctx context.Context) (*Response, *fault.Error) {
	credential := c.request.Credential
	if credential.OAuth2 != nil {
		return c.withToken(ctx, credential.OAuth2)
	}
	if credential.AWS != nil {
		return c.signed(ctx, credential.AWS)
	}
	response, failure := c.exchange(ctx, "")
	if failure != nil || credential.Digest == nil || response.Status != http.StatusUnauthorized {
		return response, failure
	}
	challenge, err := digest.FindChallenge(response.Header)
	if err != nil {
		return response, nil
	}
	password, _ := credential.Digest.Password()
	answer, err := digest.Digest(challenge, digest.Options{
		Method: c.request.Method, URI: c.request.URL.RequestURI(), GetBody: bodyOf(c.request.Body),
		Count: 1, Username: credential.Digest.Username(), Password: password,
	})
	if err != nil {
		return nil, coded("ERR_DIGEST", fault.Refused, "the digest challenge of %s cannot be met: %v", c.request.URL.Host, err)
	}
	c.host.Conceal(answer.Response)
	return c.exchange(ctx, answer.String())
}

func (c *call) roundTrip(ctx context.Context, authorization string) (*Response, *fault.Error) {
	if standIn := standInOf(ctx); standIn != nil {
		return c.ask(ctx, standIn, authorization)
	}
	way, err := c.transport(c.request.TLS, c.request.Timeout)
	if err != nil {
		return nil, coded("ERR_TLS_SETTINGS", fault.Unsent, "%v", err)
	}
	response, err := way.RoundTrip(c.prepare(ctx, authorization))
	if _, unsent := errors.AsType[transport.UnsentError](err); unsent {
		return nil, c.networkFailure(err, fault.Unsent)
	} else if err != nil {
		return nil, c.networkFailure(err, fault.InDoubt)
	}
	defer response.Body.Close()
	return c.read(ctx, response)
}

// prepare joins the request, its credential, its idempotency key and its trace. Only the first is in its hash.
func (c *call) prepare(ctx context.Context, authorization string) *http.Request {
	r := &c.request
	header := make(http.Header, len(r.Header)+4)
	header["User-Agent"], header["Accept-Encoding"] = []string{"belay"}, []string{"gzip, deflate, br"}
	if name := node.KeyHeader(ctx); name != "" && (r.Method == http.MethodPost || r.Method == http.MethodPatch) {
		header[name] = []string{c.key}
	}
	maps.Copy(header, r.Header)
	maps.Copy(header, r.Credential.Header)
	telemetry.Inject(ctx, header)
	if authorization != "" {
		header["Authorization"] = []string{authorization}
	}
	request := http.Request{Method: r.Method, URL: cmp.Or(r.Credential.URL, r.URL), Header: header, Host: header.Get("Host")}
	if !strings.Contains("&"+r.URL.RawQuery+"&", "&"+r.Credential.Query+"&") {
		request.URL = wire.WithQuery(request.URL, r.Credential.Query)
	}
	for name, spelling := range r.Spelling {
		switch name {
		case "Host", "User-Agent", "Content-Length", "Transfer-Encoding", "Trailer", "Connection":
			// These frame the message, and are found only under their canonical names.
		default:
			respell(header, name, spelling)
		}
	}
	body := r.Body
	if r.Credential.Body != nil {
		body = r.Credential.Body
	}
	if len(body) > 0 {
		request.Body, request.GetBody, request.ContentLength = io.NopCloser(bytes.NewReader(body)), bodyOf(body), int64(len(body))
	}
	return request.WithContext(ctx)
}

func respell(header http.Header, name, spelling string) {
	if values, ok := header[name]; ok {
		delete(header, name)
		header[spelling] = values
	}
}

func bodyOf(data []byte) func() (io.ReadCloser, error) {
	return func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(data)), nil }
}

func (c *call) read(ctx context.Context, raw *http.Response) (*Response, *fault.Error) {
	_, reason, _ := strings.Cut(raw.Status, " ")
	response := &Response{Status: raw.StatusCode, Reason: wire.HeaderText(reason), Header: raw.Header}
	wanted := c.request.accepts(response.Status) && !c.request.follows(response)
	limit := c.limit
	if !wanted {
		limit = min(limit, longestErrorBody)
	}
	var err error
	if wanted && c.request.streams(raw) {
		err = c.request.Events(response, &boundedReader{raw.Body, limit})
	} else {
		response.Body, err = wire.ReadBody(ctx, raw.Body, raw.Header.Get("Content-Encoding"), raw.ContentLength, limit)
	}
	raw.Header.Del("Content-Encoding")
	switch {
	case err == nil || !wanted:
		// A failure's status says what happened, even if its body is cut short.
		return response, nil
	case errors.Is(err, wire.ErrTooLarge):
		failure := coded(fault.Limit, fault.InDoubt, "the response of %s is larger than the limit of %d bytes (BELAY_MAX_RESPONSE_BYTES)", c.request.URL.Host, limit)
		failure.Permanent = true
		return nil, failure
	case ctx.Err() == nil && fault.From(err).Code == fault.Limit:
		failure := fault.From(err)
		failure.Delivery = fault.InDoubt
		return nil, failure
	}
	return nil, c.networkFailure(cmp.Or(context.Cause(ctx), err), fault.InDoubt)
}
