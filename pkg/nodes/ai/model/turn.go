package model

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/http"
	"strings"
	"time"

	"github.com/belay-engine/belay/pkg/model/credential"
	"github.com/belay-engine/belay/pkg/model/fault"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/model/policy"
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/node/outbound"
	"github.com/belay-engine/belay/pkg/node/wire"
	"github.com/belay-engine/belay/pkg/nodes/ai/chat"
	"github.com/belay-engine/belay/pkg/nodes/ai/model/dialect"
)

// usualTimeout is that of the providers' own clients. A model that reasons is silent for minutes.
const usualTimeout = 10 * time.Minute

// provider is a service, and the way to it from a credential.
type provider struct {
	// name is OpenTelemetry's.
	name       string
	credential string
	reach      func(data *item.Object, model string) (access, error)
}

// access is what a credential gives. The address is base, then the turn's path, then query.
type access struct {
	base, query string
	header      http.Header
}

// withBearer reaches a provider at the address in a credential's field, or else at the usual one.
func withBearer(field, usual string) func(*item.Object, string) (access, error) {
	return func(data *item.Object, _ string) (access, error) {
		header := http.Header{}
		if key := keyOf(data); key != "" {
			header.Set("Authorization", "Bearer "+key)
		}
		return access{base: cmp.Or(data.Text(field), usual), header: header}, nil
	}
}

func keyOf(data *item.Object) string { return wire.HeaderValue(strings.TrimSpace(data.Text("apiKey"))) }

// turn is one request to a model, with the node's parameters read.
type turn struct {
	dialect.Turn
	provider provider
	model    string
	path     string
	settings *item.Object
	timeout  time.Duration
	// base, if set, is an address that the workflow chose in place of the credential's.
	base string
	// keepsAnswer records the provider's whole answer with a reply that calls no tool.
	keepsAnswer bool
}

// newTurn begins a turn in Chat Completions, which the provider may change.
func newTurn(c *node.Context, p provider, modelPath string, prompt *chat.Prompt) *turn {
	model := c.Value(modelPath)
	if locator := item.AsObject(model); locator != nil {
		model = locator.Get("value")
	}
	t := &turn{provider: p, model: strings.TrimSpace(item.Text(model)), path: "/chat/completions", timeout: usualTimeout}
	if t.model == "" {
		c.Fail(fmt.Errorf("parameter %s names no model", modelPath))
	}
	if given := c.Int("options.timeout"); given > 0 {
		t.timeout = time.Duration(given) * time.Millisecond
	}
	t.Turn = dialect.Turn{Dialect: dialect.Completions{}, Author: p.name + " " + t.model, Prompt: prompt}
	t.settings = dialect.Object("model", t.model)
	return t
}

// take makes the turn as one operation, and ends a model's function with its reply.
func (t *turn) take(c *node.Context, client *outbound.Client) error {
	c.Turn = &node.Turn{Provider: t.provider.name, Model: t.model}
	request, err := t.request(c)
	if err != nil {
		return err
	}
	op := request.Operation()
	op.Effect = node.Read
	op.Send = func(ctx context.Context, _ string) ([]byte, error) {
		// With a key, a provider could give a retry the same unusable answer.
		response, err := client.Send(node.WithKeyHeader(ctx, policy.NoHeader), c, request, "")
		if err != nil {
			return nil, err
		}
		answer, err := response.LooseWithin(ctx)
		if err != nil {
			return nil, err
		}
		return t.result(c, answer, outbound.IsStoodIn(ctx))
	}
	recorded, err := c.Do(op)
	if err != nil || recorded == nil {
		return err
	}
	return chat.Answer(c, recorded)
}

// result reads a provider's answer, and encodes the reply.
func (t *turn) result(c *node.Context, answer item.Value, inTest bool) (encoded []byte, err error) {
	var reply chat.Reply
	if script := scriptIn(answer); inTest && script != nil {
		reply, answer, err = t.scripted(script)
	} else {
		reply, err = t.Reply(answer)
	}
	if err != nil {
		c.Turn.InputTokens, c.Turn.OutputTokens = reply.InputTokens, reply.OutputTokens // they are paid for
		return nil, err
	}
	if t.keepsAnswer && reply.Calls == nil {
		reply.Whole = item.AppendJSON(nil, answer)
	}
	return reply.Encode(), nil
}

func (t *turn) request(c *node.Context) (*outbound.Request, error) {
	data, err := c.Credential(t.provider.credential)
	if err != nil {
		return nil, err
	}
	way, err := t.provider.reach(data, t.model)
	if err != nil {
		return nil, err
	}
	address, err := wire.ParseURL(strings.TrimRight(strings.TrimSpace(cmp.Or(t.base, way.base)), "/")+t.path+way.query, nil)
	if err != nil {
		return nil, fmt.Errorf("the model's address is unusable: %w", err)
	}
	if t.base != "" && !credential.AllowsHost(data, address.Hostname()) {
		return nil, fmt.Errorf("the credential's allowed domains do not include %s", address.Hostname())
	}
	maps.Copy(way.header, customHeader(data))
	body, err := t.Body(t.settings)
	return &outbound.Request{
		Method: http.MethodPost, URL: address, Body: body, Timeout: t.timeout, ParsedErrors: true, Judge: judge,
		Header:     http.Header{"Content-Type": {"application/json"}, "Accept": {"application/json"}},
		Credential: outbound.Credential{Header: way.header},
		Redirects:  outbound.Redirects{Most: outbound.DefaultRedirects},
	}, err
}

// customHeader is the one that OpenAI's and Anthropic's credentials may add.
func customHeader(data *item.Object) http.Header {
	header := http.Header{}
	if name := strings.TrimSpace(data.Text("headerName")); item.Truthy(data.Get("header")) && name != "" {
		header.Set(name, wire.HeaderValue(data.Text("headerValue")))
	}
	return header
}

func judge(response *outbound.Response, failure *fault.Error) *fault.Error {
	if failure == nil {
		return nil
	}
	return dialect.Classify(failure, response.Header, response.Loose())
}
