// Package model holds the chat models. Each turn is one operation, which changes nothing outside.
package model

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/belay-engine/belay/pkg/model/credential"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/model/policy"
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/node/outbound"
	"github.com/belay-engine/belay/pkg/node/wire"
	"github.com/belay-engine/belay/pkg/nodes/ai/chat"
	"github.com/belay-engine/belay/pkg/nodes/ai/model/dialect"
)

// Specs returns the family's node types.
func Specs() []node.Spec {
	client := &outbound.Client{}
	return []node.Spec{{
		Type: "@n8n/n8n-nodes-langchain.lmChatOpenAi", Name: "OpenAI Chat Model", Versions: []float64{1, 1.1, 1.2, 1.3},
		Doc: "A chat model that speaks OpenAI's Chat Completions.",
		Parameters: []node.Parameter{
			{Path: "model", Doc: "The model's name.", Default: item.String("gpt-5-mini")},
			{Path: "options.timeout", Doc: "How long to wait for an answer, in milliseconds.", Default: item.Number(60000)},
			{Path: "options.maxRetries", Doc: "How often a turn is tried again after a transient failure.", Default: item.Number(2)},
		},
		Compile: func(config *node.Config) (node.Program, error) {
			if config.Node.Version >= 1.3 && config.Literal("responsesApiEnabled") != "false" {
				return node.Program{}, node.Unsupported("the Responses API")
			}
			retries, _ := item.AsNumber(config.Param("options.maxRetries").Raw())
			backoff := &policy.Backoff{Factor: 2, Jitter: 0.25, Longest: time.Minute, On: policy.Failures{Include: []string{policy.Transient}}}
			return node.Program{
				Service: chat.ModelService{}, Retry: policy.Retry{Tries: int(retries) + 1, Wait: time.Second, Backoff: backoff},
				Each: func(c *node.Context) error { return turn(c, client) },
			}, nil
		},
	}}
}

func turn(c *node.Context, client *outbound.Client) error {
	prompt, asked := c.Request.(*chat.Prompt)
	if !asked {
		return errors.New("a chat model runs only for the node that it is attached to")
	}
	name := c.Text("model")
	if item.AsObject(c.Value("model")) != nil {
		name = c.Text("model.value")
	}
	c.Turn = &node.Turn{Provider: "openai", Model: name}
	data, err := c.Credential("openAiApi")
	if err != nil {
		return err
	}
	base := "https://api.openai.com/v1"
	for _, given := range []string{data.Text("url"), c.Text("options.baseURL")} {
		if given != "" {
			base = given
		}
	}
	address, err := wire.ParseURL(strings.TrimRight(base, "/")+"/chat/completions", nil)
	if err != nil {
		return fmt.Errorf("the model's address is unusable: %w", err)
	}
	if c.Text("options.baseURL") != "" && !credential.AllowsHost(data, address.Hostname()) {
		return fmt.Errorf("the credential's allowed domains do not include %s", address.Hostname())
	}
	body := dialect.Object("model", name)
	for _, option := range [][2]string{
		{"temperature", "temperature"}, {"topP", "top_p"}, {"frequencyPenalty", "frequency_penalty"}, {"presencePenalty", "presence_penalty"},
	} {
		if !item.IsMissing(c.Value("options." + option[0])) {
			body.Set(option[1], item.Number(c.Number("options."+option[0])))
		}
	}
	if err := (dialect.Completions{}).Write(body, prompt); err != nil {
		return err
	}
	request := &outbound.Request{
		Method: http.MethodPost, URL: address, Body: item.AppendJSON(nil, body), ParsedErrors: true,
		Timeout:    time.Duration(c.Int("options.timeout")) * time.Millisecond,
		Header:     http.Header{"Content-Type": {"application/json"}, "Accept": {"application/json"}},
		Credential: outbound.Credential{Header: http.Header{"Authorization": {wire.HeaderValue("Bearer " + data.Text("apiKey"))}}},
	}
	op := request.Operation()
	op.Effect = node.Read
	op.Send = func(ctx context.Context, _ string) ([]byte, error) {
		response, err := client.Send(node.WithKeyHeader(ctx, policy.NoHeader), c, request, "")
		if err != nil {
			return nil, err
		}
		reply, err := dialect.Parse(dialect.Completions{}, prompt, response.Loose())
		if err != nil {
			return nil, err
		}
		return reply.Encode(), nil
	}
	recorded, err := c.Do(op)
	if err != nil || recorded == nil {
		return err
	}
	return chat.Answer(c, recorded)
}
