package model

import (
	"cmp"
	"slices"

	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/nodes/ai/model/dialect"
)

// These are the parameters of the Responses API that the chat model and the OpenAI node share.

const (
	textOptions = "options.textFormat.textOptions"
	webSearch   = "builtInTools.webSearch"
	fileSearch  = "builtInTools.fileSearch"
)

func responseSampling() []option {
	return []option{temperature("temperature"), topP("top_p"), mostTokens("options.maxTokens", "max_output_tokens")}
}

func responseOptions() []option {
	return []option{
		{"options.promptCacheKey", "prompt_cache_key", text, "Groups requests for OpenAI's cache."},
		{"options.safetyIdentifier", "safety_identifier", text, "Names the end user to OpenAI."},
		{"options.serviceTier", "service_tier", text, "The tier of service."},
		{"options.metadata", "metadata", fields, "A JSON object that OpenAI stores with the response."},
		{"options.topLogprobs", "top_logprobs", positive, "How many likely tokens the response lists for each place."},
	}
}

func responseParameters() []node.Parameter {
	return append(describe(responseOptions()...),
		node.Parameter{Path: textOptions, Doc: "The answer's `type` and `verbosity`, and for `json_schema` its `name`, `schema`, `description` and `strict`."},
		node.Parameter{Path: webSearch, Doc: "Lets the model search the web, with `searchContextSize`, `allowedDomains`, `country`, `city` and `region`."},
		node.Parameter{Path: fileSearch, Doc: "Lets the model search `vectorStoreIds`, with `filters` and `maxResults`."},
	)
}

// refuseOutsideEffects refuses what could not be sent twice without harm. A stored prompt may bring tools of any kind.
func refuseOutsideEffects(config *node.Config) error {
	return refuseSet(config, "options.conversationId", "options.promptConfig.promptOptions.promptId", "builtInTools.codeInterpreter")
}

// useResponses moves a turn from Chat Completions to the Responses API, which has no penalties.
func (t *turn) useResponses(c *node.Context) {
	t.Dialect, t.path, t.Author = dialect.Responses{}, "/responses", t.Author+" responses"
	t.settings = dialect.Object("model", t.model)
	apply(c, t.settings, responseSampling()...)
	apply(c, t.settings, responseOptions()...)
	if item.AsObject(c.Value(textOptions)) != nil {
		t.settings.Set("text", textSettings(c))
	}
	if tools := builtInTools(c); tools != nil {
		t.settings.Set("tools", tools)
	}
}

// includeReasoning asks for reasoning in a form that a later turn can send back, even if OpenAI stores nothing.
func (t *turn) includeReasoning() {
	const encrypted = item.String("reasoning.encrypted_content")
	if included := item.AsArray(t.settings.Get("include")); len(t.Prompt.Tools) > 0 && !slices.Contains(included, item.Value(encrypted)) {
		t.settings.Set("include", append(slices.Clip(included), encrypted))
	}
}

func textSettings(c *node.Context) *item.Object {
	settings := dialect.Object("verbosity", cmp.Or(c.Text(textOptions+".verbosity"), "medium"))
	switch kind := c.Text(textOptions + ".type"); kind {
	case "":
	case "json_schema":
		format := dialect.Object("type", kind, "name", cmp.Or(c.Text(textOptions+".name"), "my_schema")).Set("schema", exampleSchema())
		settings.Set("format", apply(c, format,
			option{path: textOptions + ".schema", field: "schema", read: fields},
			option{path: textOptions + ".description", field: "description", read: text},
			option{path: textOptions + ".strict", field: "strict", read: flag},
		))
	default:
		settings.Set("format", dialect.Object("type", kind))
	}
	return settings
}

// exampleSchema is the one that the editor starts with, and so leaves out of an export.
func exampleSchema() *item.Object {
	properties := item.NewObject(1).Set("message", dialect.Object("type", "string"))
	return dialect.Object("type", "object").Set("properties", properties).
		Set("additionalProperties", item.Bool(false)).Set("required", item.Array{item.String("message")})
}

func builtInTools(c *node.Context) (tools item.Array) {
	if item.AsObject(c.Value(webSearch)) != nil {
		search := apply(c, dialect.Object("type", "web_search", "search_context_size", "medium"),
			option{path: webSearch + ".searchContextSize", field: "search_context_size", read: text},
			option{path: webSearch + ".allowedDomains", field: "filters.allowed_domains", read: names},
			option{path: webSearch + ".country", field: "user_location.country", read: text},
			option{path: webSearch + ".city", field: "user_location.city", read: text},
			option{path: webSearch + ".region", field: "user_location.region", read: text},
		)
		if search.Has("user_location") {
			put(search, "user_location.type", item.String("approximate"))
		}
		tools = append(tools, search)
	}
	if item.AsObject(c.Value(fileSearch)) != nil {
		tools = append(tools, apply(c, dialect.Object("type", "file_search"),
			option{path: fileSearch + ".vectorStoreIds", field: "vector_store_ids", read: elements},
			option{path: fileSearch + ".filters", field: "filters", read: fields},
			option{path: fileSearch + ".maxResults", field: "max_num_results", read: positive},
		))
	}
	return tools
}
