package model

import (
	"cmp"
	"errors"
	"net/http"
	"net/url"
	"regexp"
	"strings"

	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/nodes/ai/model/dialect"
)

// These are the providers that speak only Chat Completions.

func completionOptions() []option {
	return []option{
		temperature("temperature"), topP("top_p"), mostTokens("options.maxTokens", "max_tokens"),
		frequencyPenalty("options.frequencyPenalty", "frequency_penalty"), presencePenalty("options.presencePenalty", "presence_penalty"),
		{"options.responseFormat", "response_format.type", textUnless("text"), "`json_object` makes the model answer in JSON."},
	}
}

func speaks(d dialect.Dialect) func(*node.Context, *turn) {
	return func(_ *node.Context, t *turn) { t.Dialect = d }
}

func azure() chatModel {
	const keyed = "azureOpenAiApi"
	return chatModel{
		kind: "lmChatAzureOpenAi", name: "Azure OpenAI Chat Model", versions: []float64{1},
		doc:      "A deployment in Azure OpenAI or Foundry, through Chat Completions.",
		provider: provider{"azure.ai.openai", keyed, reachAzure},
		parameters: []node.Parameter{
			{Path: "model", Doc: "The deployment's name."},
			{Path: "authentication", Doc: "The type of credential.", Default: item.String(keyed), Choices: []string{keyed}},
		},
		options: completionOptions(),
		prepare: func(_ *node.Context, t *turn) { t.fitReasoningModel() },
	}
}

var resourceName = regexp.MustCompile(`^[a-zA-Z0-9-]+$`)

func reachAzure(data *item.Object, deployment string) (access, error) {
	if data.Text("endpointType") == "foundry" {
		return withBearer("foundryEndpoint", "")(data, deployment)
	}
	endpoint, resource := strings.TrimRight(data.Text("endpoint"), "/"), data.Text("resourceName")
	if endpoint == "" && !resourceName.MatchString(resource) {
		return access{}, errors.New("the Azure credential needs an endpoint, or a resource name of letters, digits and hyphens")
	}
	return access{
		base:   cmp.Or(endpoint, "https://"+resource+".openai.azure.com") + "/openai/deployments/" + url.PathEscape(deployment),
		query:  "?api-version=" + url.QueryEscape(cmp.Or(data.Text("apiVersion"), "2025-03-01-preview")),
		header: http.Header{"Api-Key": {keyOf(data)}},
	}, nil
}

func openRouter() chatModel {
	const routing = "options.providerRouting."
	return chatModel{
		kind: "lmChatOpenRouter", name: "OpenRouter Chat Model", versions: []float64{1},
		doc:        "Any model that OpenRouter offers.",
		provider:   provider{"openrouter", "openRouterApi", withBearer("url", "https://openrouter.ai/api/v1")},
		parameters: []node.Parameter{modelParameter("openai/gpt-4.1-mini")},
		options: append(completionOptions(),
			option{routing + "order", "provider.order", names, "The providers to try first, with commas between them."},
			option{routing + "only", "provider.only", names, "The only providers to use."},
			option{routing + "ignore", "provider.ignore", names, "The providers never to use."},
			option{routing + "sort", "provider.sort", text, "Prefers providers by `price`, `throughput` or `latency`."},
			option{routing + "allowFallbacks", "provider.allow_fallbacks", flag, "Whether other providers may step in."},
			option{routing + "requireParameters", "provider.require_parameters", flag, "Uses only providers that take all the options."},
			option{routing + "dataCollection", "provider.data_collection", text, "`deny` leaves out providers that may store data."},
			option{routing + "zdr", "provider.zdr", flag, "Uses only providers that retain no data."},
		),
		prepare: speaks(dialect.Completions{}),
	}
}

func groq() chatModel {
	return chatModel{
		kind: "lmChatGroq", name: "Groq Chat Model", versions: []float64{1},
		doc:        "A model that Groq runs.",
		provider:   provider{"groq", "groqApi", withBearer("url", "https://api.groq.com/openai/v1")},
		parameters: []node.Parameter{modelParameter("llama3-8b-8192")},
		options:    []option{temperature("temperature"), mostTokens("options.maxTokensToSample", "max_completion_tokens")},
		prepare:    speaks(dialect.Completions{}),
	}
}

func deepSeek() chatModel {
	return chatModel{
		kind: "lmChatDeepSeek", name: "DeepSeek Chat Model", versions: []float64{1},
		doc:        "One of DeepSeek's models.",
		provider:   provider{"deepseek", "deepSeekApi", withBearer("url", "https://api.deepseek.com")},
		parameters: []node.Parameter{modelParameter("deepseek-chat")},
		options:    completionOptions(),
		prepare:    speaks(dialect.Completions{NeedsReasoning: true}),
	}
}

func mistral() chatModel {
	return chatModel{
		kind: "lmChatMistralCloud", name: "Mistral Cloud Chat Model", versions: []float64{1},
		doc:        "One of Mistral's models.",
		provider:   provider{"mistral_ai", "mistralCloudApi", withBearer("url", "https://api.mistral.ai/v1")},
		parameters: []node.Parameter{modelParameter("mistral-small")},
		options: []option{
			temperature("temperature"), topP("top_p"), mostTokens("options.maxTokens", "max_tokens"),
			{"options.safeMode", "safe_prompt", flag, "Has Mistral put its safety prompt first."},
			{"options.randomSeed", "random_seed", number, "Makes the sampling repeatable."},
		},
		prepare: speaks(dialect.Completions{DocumentsByURL: true}),
	}
}

func xAI() chatModel {
	return chatModel{
		kind: "lmChatXAiGrok", name: "xAI Grok Chat Model", versions: []float64{1},
		doc:        "One of xAI's models.",
		provider:   provider{"x_ai", "xAiApi", withBearer("url", "https://api.x.ai/v1")},
		parameters: []node.Parameter{modelParameter("grok-2-vision-1212")},
		options: append(completionOptions(),
			option{"options.reasoning", "reasoning_effort", text, effortDoc},
			option{"options.priority", "service_tier", either(item.String("priority"), nil), "Asks for priority processing."},
		),
		prepare: speaks(dialect.Completions{}),
	}
}
