package credential

import (
	"encoding/base64"
	"path"
	"slices"
	"strings"

	"github.com/belay-engine/belay/pkg/model/item"
)

// ShortestGuess is the least length of a text that is taken for a secret by where it stands. It keeps
// words such as a version or a region, which sit beside the secret, from being blanked all over history.
const ShortestGuess = 8

// Secrets returns the texts of a credential that must stay out of history, in
// each form in which a server could echo them.
func Secrets(credentialType string, data *item.Object) []string {
	known, _ := TypeNamed(credentialType)
	var texts []string
	for _, field := range known.Fields {
		if text, ok := data.Get(field.Name).(item.String); ok && field.Secret && field.Kind != "json" {
			texts = append(texts, string(text))
		}
	}
	switch credentialType {
	case "httpBasicAuth":
		texts = append(texts, basicToken(data.Text("user"), data.Text("password")))
	case "discordWebhookApi":
		texts = appendSecretLeaves(texts, "", item.String(path.Base(data.Text("webhookUri"))))
	case "slackOAuth2Api":
		texts = append(texts, SlackToken(data))
	case "httpCustomAuth":
		custom, _ := ObjectField(data, "json")
		texts = appendSecretLeaves(texts, "", custom)
	case "httpMultipleHeadersAuth":
		texts = appendSecretLeaves(texts, "", Headers(data))
	case "oAuth2Api", "mcpOAuth2Api":
		tokens, _ := ObjectField(data, TokenField)
		texts = append(texts, basicToken(data.Text("clientId"), data.Text("clientSecret")),
			tokens.Text("access_token"), tokens.Text("refresh_token"), tokens.Text("id_token"))
	}
	return Echoes(texts)
}

// Headers returns those of a Multiple Headers Auth credential, by name.
func Headers(data *item.Object) *item.Object {
	list, _ := ObjectField(data, "headers")
	headers := item.NewObject(0)
	for _, header := range item.AsArray(list.Get("values")) {
		headers.Set(item.AsObject(header).Text("name"), item.At(header, "value"))
	}
	return headers
}

// HoldsSecret reports whether any of a type's secret fields is set.
func HoldsSecret(credentialType string, data *item.Object) bool {
	known, _ := TypeNamed(credentialType)
	return slices.ContainsFunc(known.Fields, func(f Field) bool { return f.Secret && data.Has(f.Name) })
}

// SuggestsSecret reports whether a header or a field of that name is likely to hold a credential.
func SuggestsSecret(name string) bool {
	name = strings.ToLower(name)
	words := []string{"auth", "cookie", "token", "secret", "password", "api-key", "api_key", "apikey", "access-key", "subscription-key"}
	return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(name, word) })
}

func basicToken(user, password string) string {
	return base64.StdEncoding.EncodeToString([]byte(user + ":" + password))
}

func appendSecretLeaves(texts []string, name string, value item.Value) []string {
	switch value := value.(type) {
	case item.String:
		if len(value) >= ShortestGuess || SuggestsSecret(name) {
			texts = append(texts, string(value))
		}
	case item.Array:
		for _, element := range value {
			texts = appendSecretLeaves(texts, name, element)
		}
	case *item.Object:
		for key, field := range value.All() {
			if !strings.EqualFold(key, "content-type") && !strings.EqualFold(key, "accept") {
				texts = appendSecretLeaves(texts, key, field)
			}
		}
	}
	return texts
}
