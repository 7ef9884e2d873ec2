package model

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/nodes/ai/model/dialect"
)

const effortDoc = "How hard the model reasons."

var (
	reasoningModels = regexp.MustCompile(`^(o\d|gpt-[5-9])`)
	// responsesOnly are the models that n8n takes to the Responses API, whatever the node says.
	responsesOnly = regexp.MustCompile(`codex|^gpt-\d\.\d+-pro`)
)

func reasons(model string) bool {
	return reasoningModels.MatchString(model) && !strings.Contains(model, "-chat")
}

func openAIProvider() provider {
	return provider{"openai", "openAiApi", withBearer("url", "https://api.openai.com/v1")}
}

func openAI() chatModel {
	const baseURLBefore, responsesSince = 1.1, 1.3
	inResponses := responseParameters()
	for i := range inResponses {
		inResponses[i].Since, inResponses[i].When = responsesSince, node.When{"responsesApiEnabled": {"true"}}
	}
	return chatModel{
		kind: "lmChatOpenAi", name: "OpenAI Chat Model", versions: []float64{1, 1.1, 1.2, 1.3},
		doc: "One of OpenAI's models, or one on any server that speaks its API. " +
			"A conversation, a stored prompt and the code interpreter are refused, because with them a turn may change something outside.",
		provider: openAIProvider(),
		parameters: slices.Concat([]node.Parameter{
			modelParameter("gpt-5-mini"),
			{Path: "responsesApiEnabled", Doc: "Uses the Responses API in place of Chat Completions.", Default: item.Bool(true), Since: responsesSince},
			{Path: "options.baseURL", Doc: "An address in place of the credential's. It must be among the credential's allowed domains.", Before: baseURLBefore},
			{Path: "options.reasoningEffort", Doc: effortDoc},
			{Path: "options.extraBody", Doc: "A JSON object of further fields for the request."},
		}, inResponses),
		options: completionOptions(),
		prepare: func(c *node.Context, t *turn) {
			if c.Node.Version < baseURLBefore { // a later export may still hold one, which n8n ignores
				t.base = c.Text("options.baseURL")
			}
			prepareOpenAI(c, t, c.Node.Version >= responsesSince && c.Bool("responsesApiEnabled"))
		},
		refuse: func(config *node.Config) error {
			extra, _ := item.Parse(config.Literal("options.extraBody")) // an expression is checked when it has its value
			if config.Node.Version < responsesSince || config.Literal("responsesApiEnabled") == "false" {
				return refuseExtra(extra)
			}
			return cmp.Or(refuseExtra(extra), refuseOutsideEffects(config))
		},
	}
}

func prepareOpenAI(c *node.Context, t *turn, responsesEnabled bool) {
	effort := option{"options.reasoningEffort", "reasoning_effort", text, ""}
	if responsesEnabled || responsesOnly.MatchString(t.model) {
		format := t.settings.Get("response_format")
		t.useResponses(c)
		if format != nil && !responsesEnabled {
			put(t.settings, "text.format", format)
		}
		if reasons(t.model) {
			t.Dialect = dialect.Responses{SystemRole: "developer"}
			t.includeReasoning()
		}
		effort.field = "reasoning.effort"
	} else {
		t.fitReasoningModel()
	}
	if reasoningModels.MatchString(t.model) { // n8n drops an effort that is left from another model
		apply(c, t.settings, effort)
	}
	extra := item.AsObject(fields(c, "options.extraBody"))
	c.Fail(refuseExtra(extra))
	for field, value := range extra.All() {
		t.settings.Set(field, value)
	}
}

// fitReasoningModel uses the names that Chat Completions has for a model that reasons. Some other servers lack them.
func (t *turn) fitReasoningModel() {
	if limit := t.settings.Get("max_tokens"); limit != nil && reasoningModels.MatchString(t.model) {
		t.settings.Delete("max_tokens")
		t.settings.Set("max_completion_tokens", limit)
	}
	if reasons(t.model) {
		t.Dialect = dialect.Completions{SystemRole: "developer"}
	}
}

// refuseExtra refuses the fields with which a request would be more than a question and its whole answer.
func refuseExtra(extra item.Value) error {
	for _, field := range []string{"conversation", "background", "prompt", "tools", "stream"} {
		if item.Truthy(item.At(extra, field)) {
			return node.Unsupported("the field %q in options.extraBody", field)
		}
	}
	return nil
}
