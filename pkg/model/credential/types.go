package credential

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/belay-engine/belay/pkg/model/item"
)

// TokenField is where an OAuth2 credential keeps the tokens that its provider gave.
const TokenField = "oauthTokenData"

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

// AllowsHost applies a credential's Allowed HTTP Request Domains, in which *.example.com means any subdomain.
func AllowsHost(data *item.Object, host string) bool {
	switch data.Text("allowedHttpRequestDomains") {
	case "none":
		return false
	case "domains":
		return slices.ContainsFunc(strings.Split(strings.ToLower(data.Text("allowedDomains")), ","), func(domain string) bool {
			parent, wildcard := strings.CutPrefix(strings.TrimSpace(domain), "*.")
			return !wildcard && host == parent || wildcard && strings.HasSuffix(host, "."+parent)
		})
	}
	return true
}

func oauth2Fields() []Field {
	return sentFields(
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
	)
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
		{"httpMultipleHeadersAuth", "Multiple Headers Auth", sentFields(Field{Name: "headers", Kind: "json", Secret: true})},
		{"oAuth2Api", "OAuth2 API", oauth2Fields()},
		{"mcpOAuth2Api", "MCP OAuth2 API", append(oauth2Fields(), Field{Name: "useDynamicClientRegistration", Kind: "boolean"}, plainField("resourceUrl"))},
		{"jwtAuth", "JWT Auth", []Field{
			plainField("keyType", "passphrase", "pemKey"), secretField("secret"), secretField("privateKey"), plainField("publicKey"),
			plainField("algorithm", "HS256", "HS384", "HS512", "RS256", "RS384", "RS512", "ES256", "ES384", "ES512", "PS256", "PS384", "PS512"),
		}},
		{"crypto", "Crypto", []Field{
			secretField("hmacSecret"), secretField("signPrivateKey"),
			secretField("encryptionPassphrase"), plainField("encryptionPublicKey"), secretField("encryptionPrivateKey"),
		}},
	}, append(serviceTypes(), modelTypes()...)...)
}

var knownTypes = sync.OnceValue(Types)

// TypeNamed returns the kind of credential of that name.
func TypeNamed(name string) (Type, bool) {
	for _, candidate := range knownTypes() {
		if candidate.Name == name {
			return candidate, true
		}
	}
	return Type{}, false
}

// Field returns the field of that name.
func (t Type) Field(name string) (Field, bool) {
	if at := slices.IndexFunc(t.Fields, func(f Field) bool { return f.Name == name }); at >= 0 {
		return t.Fields[at], true
	}
	return Field{}, false
}

// IsExpression reports whether a field's value is an expression. Tokens come from outside, so they never are.
func IsExpression(name string, value item.Value) bool {
	text, isText := value.(item.String)
	return isText && strings.HasPrefix(string(text), "=") && name != TokenField
}

// Check says why data is not a credential of a type. Its errors never quote a value.
// An expression may stand for any value.
func Check(credentialType string, data *item.Object) error { return check(credentialType, data, true) }

// CheckEvaluated is Check for fields whose expressions have been evaluated, so that a leading "=" is only text.
func CheckEvaluated(credentialType string, data *item.Object) error {
	return check(credentialType, data, false)
}

func check(credentialType string, data *item.Object, expressions bool) error {
	known, ok := TypeNamed(credentialType)
	if !ok {
		return fmt.Errorf("credential type %q is not supported", credentialType)
	}
	for key := range data.All() {
		if _, found := known.Field(key); !found {
			return fmt.Errorf("credential type %s has no field %q", credentialType, key)
		}
	}
	for _, field := range known.Fields {
		value := data.Get(field.Name)
		switch {
		case value == nil && field.Required:
			return fmt.Errorf("credential type %s needs the field %q", credentialType, field.Name)
		case value == nil, expressions && IsExpression(field.Name, value):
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
