package model

import (
	"cmp"
	"net/http"
	"regexp"
	"time"

	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/nodes/ai/model/dialect"
)

const thinkingModeSince = 1.5

func anthropic() chatModel {
	versioned := func(usual string, since, before float64) node.Parameter {
		parameter := modelParameter(usual)
		parameter.Since, parameter.Before = since, before
		return parameter
	}
	return chatModel{
		kind: "lmChatAnthropic", name: "Anthropic Chat Model", versions: []float64{1, 1.1, 1.2, 1.3, 1.4, 1.5, 1.6},
		doc: "One of Anthropic's models, through the Messages API. " +
			"The options for sampling are left out while the model thinks, and for the models that refuse them.",
		provider: provider{"anthropic", "anthropicApi", reachAnthropic},
		parameters: []node.Parameter{
			versioned("claude-3-5-sonnet-20240620", 0, 1.3), versioned("claude-sonnet-4-5-20250929", 1.3, 1.4),
			versioned("claude-sonnet-4-6", 1.4, 1.6), versioned("claude-sonnet-5", 1.6, 0),
			{Path: "options.thinking", Doc: "Has the model think within a budget.", Before: thinkingModeSince},
			{Path: "options.thinkingMode", Doc: "How the model thinks.", Choices: []string{"disabled", "adaptive", "manual"}, Since: thinkingModeSince},
			{Path: "options.thinkingBudget", Doc: "The budget, in tokens.", Default: item.Number(1024)},
			{Path: "options.effort", Doc: "How hard the model thinks in adaptive mode.", Default: item.String("medium"), Since: thinkingModeSince},
			{Path: "options.streaming", Doc: "Waits up to an hour for the answer, which still comes in one piece."},
		},
		options: []option{
			mostTokens("options.maxTokensToSample", "max_tokens"), temperature("temperature"), topK("top_k"), topP("top_p"),
			{"options.promptCaching", "cache_control.ttl", textUnless("disabled"), "How long Anthropic caches the prompt: `5m` or `1h`."},
		},
		prepare: prepareAnthropic,
	}
}

func reachAnthropic(data *item.Object, _ string) (access, error) {
	header := http.Header{"X-Api-Key": {keyOf(data)}, "Anthropic-Version": {"2023-06-01"}}
	return access{base: cmp.Or(data.Text("url"), "https://api.anthropic.com"), header: header}, nil
}

var (
	claudesWithoutSampling = regexp.MustCompile(`^claude-(opus-4-[7-9]($|-)|[a-z]+-[5-9]|mythos)`)
	claudesOf8K            = regexp.MustCompile(`^claude-3-[57]-`)
	claudesOf16K           = regexp.MustCompile(`^claude-[a-z]+-4`)
)

func prepareAnthropic(c *node.Context, t *turn) {
	t.Dialect, t.path = dialect.Anthropic{}, "/v1/messages"
	thinks := setThinking(c, t.settings)
	if thinks || claudesWithoutSampling.MatchString(t.model) {
		t.settings.Delete("temperature")
		t.settings.Delete("top_k")
		t.settings.Delete("top_p")
	}
	if !t.settings.Has("max_tokens") {
		t.settings.Set("max_tokens", usualMostTokens(t.model, thinks, t.settings))
	}
	if t.settings.Has("cache_control") {
		put(t.settings, "cache_control.type", item.String("ephemeral"))
	}
	if c.Bool("options.streaming") {
		t.timeout = time.Hour
	}
}

func setThinking(c *node.Context, settings *item.Object) (thinks bool) {
	mode := ""
	if c.Node.Version >= thinkingModeSince {
		mode = c.Text("options.thinkingMode")
	} else if c.Bool("options.thinking") {
		mode = "manual"
	}
	switch mode {
	case "manual":
		settings.Set("thinking", dialect.Object("type", "enabled").Set("budget_tokens", item.Number(c.Int("options.thinkingBudget"))))
	case "adaptive":
		settings.Set("thinking", dialect.Object("type", mode)).Set("output_config", dialect.Object("effort", c.Text("options.effort")))
	case "disabled":
		settings.Set("thinking", dialect.Object("type", mode))
	}
	return mode == "manual" || mode == "adaptive"
}

// usualMostTokens is the limit that n8n sends, as the API needs one. It is raised past a budget for thinking, which the API would refuse.
func usualMostTokens(model string, thinks bool, settings *item.Object) item.Number {
	const least = 4096
	budget, _ := item.AsNumber(item.At(settings, "thinking", "budget_tokens"))
	switch {
	case budget >= least:
		return budget + least
	case thinks:
	case claudesOf16K.MatchString(model):
		return 16384
	case claudesOf8K.MatchString(model):
		return 8192
	}
	return least
}
