package credential

import (
	"encoding/base64"
	"fmt"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/belay-engine/belay/pkg/model/item"
)

// Type is a kind of credential, under n8n's names.
type Type struct {
	// Name is what workflows and the API call it, such as "httpBasicAuth".
	Name string
	// Title is what the editor calls it.
	Title  string
	Fields []Field
}

// Field is one key of a credential's data.
type Field struct {
	Name string
	// Kind is the field's type in the API's schema: string, number, boolean, json or notice.
	Kind string
	// Choices, if set, are the only values allowed.
	Choices  []string
	Required bool
	// Secret fields stay out of history.
	Secret bool
}

func plainField(name string, choices ...string) Field {
	return Field{Name: name, Kind: "string", Choices: choices}
}

func secretField(name string) Field { return Field{Name: name, Kind: "string", Secret: true} }

// sentFields adds the fields that limit where a credential may be sent.
func sentFields(fields ...Field) []Field {
	return append(fields, plainField("allowedHttpRequestDomains", "all", "domains", "none"), plainField("allowedDomains"))
}

// Types returns the kinds of credential that Belay's nodes use.
func Types() []Type {
	notice := Field{Name: "useCustomAuth", Kind: "notice"}
	return append([]Type{
		{"httpBasicAuth", "Basic Auth", sentFields(plainField("user"), secretField("password"))},
		{"httpBearerAuth", "Bearer Auth", sentFields(secretField("token"), notice)},
		{"httpCustomAuth", "Custom Auth", sentFields(Field{Name: "json", Kind: "json", Required: true, Secret: true})},
		{"httpDigestAuth", "Digest Auth", sentFields(plainField("user"), secretField("password"))},
		{"httpHeaderAuth", "Header Auth", sentFields(plainField("name"), secretField("value"), notice)},
		{"httpQueryAuth", "Query Auth", sentFields(plainField("name"), secretField("value"))},
		{"httpSslAuth", "SSL Certificates", []Field{plainField("ca"), plainField("cert"), secretField("key"), secretField("passphrase")}},
		{"oAuth2Api", "OAuth2 API", sentFields(
			plainField("grantType", "authorizationCode", "clientCredentials", "pkce"),
			plainField("serverUrl"), plainField("authUrl"), plainField("accessTokenUrl"),
			plainField("clientId"), secretField("clientSecret"), plainField("scope"), plainField("authQueryParameters"),
			plainField("authentication", "body", "header"),
			Field{Name: "sendAdditionalBodyProperties", Kind: "boolean"},
			Field{Name: "additionalBodyProperties", Kind: "json"},
			Field{Name: "ignoreSSLIssues", Kind: "boolean"},
			Field{Name: "tokenExpiredStatusCode", Kind: "number"},
			Field{Name: "jweEnabled", Kind: "boolean"}, plainField("jwksUri"), Field{Name: "inlineJwks", Kind: "boolean"},
			Field{Name: "oauthTokenData", Kind: "json"},
		)},
		{"jwtAuth", "JWT Auth", []Field{
			plainField("keyType", "passphrase", "pemKey"), secretField("secret"), secretField("privateKey"), plainField("publicKey"),
			plainField("algorithm", "HS256", "HS384", "HS512", "RS256", "RS384", "RS512", "ES256", "ES384", "ES512", "PS256", "PS384", "PS512"),
		}},
		{"crypto", "Crypto", []Field{
			secretField("hmacSecret"), secretField("signPrivateKey"),
			secretField("encryptionPassphrase"), plainField("encryptionPublicKey"), secretField("encryptionPrivateKey"),
		}},
	}, serviceTypes()...)
}

// TypeNamed returns the kind of credential of that name.
func TypeNamed(name string) (Type, bool) {
	for _, candidate := range Types() {
		if candidate.Name == name {
			return candidate, true
		}
	}
	return Type{}, false
}

// Check says why data is not a credential of a type. Its errors never quote a value.
func Check(credentialType string, data *item.Object) error {
	known, ok := TypeNamed(credentialType)
	if !ok {
		return fmt.Errorf("credential type %q is not supported", credentialType)
	}
	for key := range data.All() {
		if !slices.ContainsFunc(known.Fields, func(f Field) bool { return f.Name == key }) {
			return fmt.Errorf("credential type %s has no field %q", credentialType, key)
		}
	}
	for _, field := range known.Fields {
		value := data.Get(field.Name)
		switch {
		case value == nil && field.Required:
			return fmt.Errorf("credential type %s needs the field %q", credentialType, field.Name)
		case value == nil:
		case field.Kind != "json" && field.Kind != "notice" && item.TypeName(value) != field.Kind:
			return fmt.Errorf("credential field %q must be a %s", field.Name, field.Kind)
		case field.Choices != nil && !slices.Contains(field.Choices, item.Text(value)):
			return fmt.Errorf("credential field %q must be one of %s", field.Name, strings.Join(field.Choices, ", "))
		}
	}
	return nil
}

// ObjectField returns a field of kind json, which may hold an object or its
// text. A field that is absent or blank gives nil.
func ObjectField(data *item.Object, name string) (*item.Object, error) {
	value := data.Get(name)
	if !item.Truthy(value) {
		return nil, nil
	}
	if text, ok := value.(item.String); ok {
		// The parser's error is dropped because it could quote the secret.
		value, _ = item.Parse(string(text))
	}
	if object := item.AsObject(value); object != nil {
		return object, nil
	}
	return nil, fmt.Errorf("credential field %q is not a JSON object", name)
}

// Secrets returns the texts of a credential that must stay out of history, in
// each form in which a server could echo them.
func Secrets(credentialType string, data *item.Object) []string {
	known, _ := TypeNamed(credentialType)
	var texts []string
	for _, field := range known.Fields {
		if text, ok := data.Get(field.Name).(item.String); ok && field.Secret {
			texts = append(texts, string(text))
		}
	}
	switch credentialType {
	case "httpBasicAuth":
		texts = append(texts, basicToken(data.Text("user"), data.Text("password")))
	case "discordWebhookApi":
		texts = appendSecretLeaves(texts, item.String(path.Base(data.Text("webhookUri"))))
	case "slackOAuth2Api":
		texts = append(texts, SlackToken(data))
	case "httpCustomAuth":
		custom, _ := ObjectField(data, "json")
		texts = appendSecretLeaves(texts, item.Array{custom.Get("headers"), custom.Get("qs")})
	case "oAuth2Api":
		tokens, _ := ObjectField(data, "oauthTokenData")
		texts = append(texts, basicToken(data.Text("clientId"), data.Text("clientSecret")),
			tokens.Text("access_token"), tokens.Text("refresh_token"), tokens.Text("id_token"))
	}
	return withEncodings(texts)
}

// BodySecrets returns the texts among the fields that Custom Auth adds to a
// body. They become part of the workflow's data, which an API may return as
// such, so they are masked only once a call has failed.
func BodySecrets(fields *item.Object) []string { return withEncodings(appendSecretLeaves(nil, fields)) }

func withEncodings(texts []string) []string {
	var forms []string
	for _, text := range texts {
		escaped := url.QueryEscape(text)
		forms = append(forms, text, withoutScheme(text), escaped, strings.ReplaceAll(escaped, "+", "%20"))
	}
	slices.Sort(forms)
	return slices.DeleteFunc(slices.Compact(forms), func(form string) bool { return form == "" })
}

func basicToken(user, password string) string {
	return base64.StdEncoding.EncodeToString([]byte(user + ":" + password))
}

// shortestSecretPart keeps words such as a version or a region, which sit
// beside the secret in a credential, from being blanked all over history.
const shortestSecretPart = 8

// withoutScheme returns the token of a text such as "Bearer token", or "".
func withoutScheme(text string) string {
	if words := strings.Fields(text); len(words) == 2 && len(words[1]) >= shortestSecretPart {
		return words[1]
	}
	return ""
}

func appendSecretLeaves(texts []string, value item.Value) []string {
	switch value := value.(type) {
	case item.String:
		if len(value) >= shortestSecretPart {
			texts = append(texts, string(value))
		}
	case item.Array:
		for _, element := range value {
			texts = appendSecretLeaves(texts, element)
		}
	case *item.Object:
		for key, field := range value.All() {
			if !strings.EqualFold(key, "content-type") && !strings.EqualFold(key, "accept") {
				texts = appendSecretLeaves(texts, field)
			}
		}
	}
	return texts
}
