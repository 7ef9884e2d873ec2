// Package model holds the chat models, and the OpenAI node. Each turn is one operation, which changes nothing outside.
package model

import (
	"cmp"
	"errors"
	"slices"
	"strconv"
	"time"

	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/model/policy"
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/node/outbound"
	"github.com/belay-engine/belay/pkg/nodes/ai/chat"
)

const typePrefix = "@n8n/n8n-nodes-langchain."

// Specs returns the family's node types.
func Specs() (specs []node.Spec) {
	client := &outbound.Client{}
	for _, m := range []chatModel{openAI(), azure(), openRouter(), groq(), deepSeek(), mistral(), xAI(), ollama(), anthropic(), gemini()} {
		specs = append(specs, m.spec(client))
	}
	return append(specs, messageSpec(client))
}

// chatModel describes one provider's node.
type chatModel struct {
	// kind is the end of the node's type.
	kind, name, doc string
	versions        []float64
	provider        provider
	// parameters begin with the one that names the model.
	parameters []node.Parameter
	// options go into the request's settings before prepare, which does the rest.
	options []option
	prepare func(*node.Context, *turn)
	// refuse, if set, names what Belay does not run.
	refuse func(*node.Config) error
}

func (m chatModel) spec(client *outbound.Client) node.Spec {
	each := func(c *node.Context) error {
		prompt, isAsked := c.Request.(*chat.Prompt)
		if !isAsked {
			return errors.New("a chat model runs only for the node that it is attached to")
		}
		t := newTurn(c, m.provider, m.parameters[0].Path, prompt)
		apply(c, t.settings, m.options...)
		m.prepare(c, t)
		return t.take(c, client)
	}
	return node.Spec{
		Type: typePrefix + m.kind, Name: m.name, Versions: m.versions,
		Doc:        m.doc + " See [Chat models](models.md).",
		Parameters: slices.Concat(m.parameters, describe(m.options...), waitingParameters()),
		Compile: func(config *node.Config) (program node.Program, err error) {
			if m.refuse != nil {
				err = m.refuse(config)
			}
			retry, problem := retryOf(config)
			return node.Program{Each: each, Service: chat.ModelService{}, Retry: retry}, cmp.Or(err, problem)
		},
	}
}

func modelParameter(usual string) node.Parameter {
	return node.Parameter{Path: "model", Doc: "The model's name.", Default: item.String(usual)}
}

func waitingParameters() []node.Parameter {
	return []node.Parameter{
		{Path: "options.timeout", Doc: "How long to wait for an answer, in milliseconds.", Default: item.Number(usualTimeout.Milliseconds())},
		{Path: "options.maxRetries", Doc: "How often a turn is tried again after a transient failure.", Default: item.Number(2)},
	}
}

func retryOf(config *node.Config) (policy.Retry, error) {
	const mostRetries = 1000
	given := config.Param("options.maxRetries")
	retries, err := strconv.ParseFloat(item.Text(given.Raw()), 64)
	if given.Dynamic() {
		return policy.Retry{}, node.Unsupported("an expression in options.maxRetries")
	}
	if err != nil {
		return policy.Retry{}, errors.New("parameter options.maxRetries must be a number")
	}
	// Groq answers 498 when it is full. A 402 that is not permanent has named a delay.
	passing := policy.Failures{Include: []string{policy.Transient, "5xx", "402", "409", "498"}}
	backoff := &policy.Backoff{Factor: 2, Jitter: 0.25, Longest: time.Minute, On: passing}
	return policy.Retry{Tries: int(max(min(retries, mostRetries), 0)) + 1, Wait: time.Second, Backoff: backoff}, nil
}
