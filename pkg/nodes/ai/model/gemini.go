package model

import (
	"cmp"
	"net/http"
	"net/url"
	"strings"

	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/nodes/ai/model/dialect"
)

func gemini() chatModel {
	return chatModel{
		kind: "lmChatGoogleGemini", name: "Google Gemini Chat Model", versions: []float64{1, 1.1},
		doc:      "One of Google's models, through the Gemini API.",
		provider: provider{"gcp.gemini", "googlePalmApi", reachGemini},
		parameters: []node.Parameter{
			{Path: "modelName", Doc: "The model's name.", Default: item.String("models/gemini-2.5-flash"), Before: 1.1},
			{Path: "modelName", Doc: "The model's name.", Default: item.String("models/gemini-3-flash-preview"), Since: 1.1},
		},
		options: []option{
			mostTokens("options.maxOutputTokens", "generationConfig.maxOutputTokens"),
			temperature("generationConfig.temperature"), topK("generationConfig.topK"), topP("generationConfig.topP"),
			{"options.safetySettings.values", "safetySettings", safetySettings, "A `threshold` for each `category` of harm."},
		},
		prepare: func(_ *node.Context, t *turn) {
			collection, name, isQualified := strings.Cut(t.model, "/")
			if !isQualified || collection != "tunedModels" {
				collection, name = "models", strings.TrimPrefix(t.model, "models/")
			}
			t.Dialect, t.path = dialect.Gemini{}, "/v1beta/"+collection+"/"+url.PathEscape(name)+":generateContent"
			t.settings.Delete("model")
		},
	}
}

func reachGemini(data *item.Object, _ string) (access, error) {
	return access{base: cmp.Or(data.Text("host"), "https://generativelanguage.googleapis.com"), header: http.Header{"X-Goog-Api-Key": {keyOf(data)}}}, nil
}

func safetySettings(c *node.Context, path string) item.Value {
	settings := item.Array{}
	for _, given := range item.AsArray(c.Value(path)) {
		setting := item.AsObject(given)
		settings = append(settings, dialect.Object(
			"category", cmp.Or(setting.Text("category"), "HARM_CATEGORY_UNSPECIFIED"),
			"threshold", cmp.Or(setting.Text("threshold"), "HARM_BLOCK_THRESHOLD_UNSPECIFIED"),
		))
	}
	return settings
}
