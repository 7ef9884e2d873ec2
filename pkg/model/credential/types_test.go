package credential_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/belay-engine/belay/pkg/model/credential"
	"github.com/belay-engine/belay/pkg/model/item"
)

func fieldsOf(t *testing.T, text string) *item.Object {
	t.Helper()
	value, err := item.Parse(text)
	if err != nil {
		t.Fatal(err)
	}
	return item.AsObject(value)
}

func TestCheckNamesWhatIsWrong(t *testing.T) {
	for _, test := range []struct{ kind, data, want string }{
		{"httpBasicAuth", `{"user":"ada","password":"made-up"}`, ""},
		{"oAuth2Api", `{"grantType":"pkce","oauthTokenData":{"access_token":"made-up"}}`, ""},
		{"hubspotApi", `{}`, `"hubspotApi" is not supported`},
		{"httpBasicAuth", `{"pasword":"made-up"}`, `no field "pasword"`},
		{"httpBasicAuth", `{"password":5}`, "must be a string"},
		{"httpCustomAuth", `{}`, `needs the field "json"`},
		{"jwtAuth", `{"algorithm":"none"}`, "must be one of HS256"},
	} {
		err := credential.Check(test.kind, fieldsOf(t, test.data))
		if (err == nil) != (test.want == "") || err != nil && !strings.Contains(err.Error(), test.want) {
			t.Errorf("%s %s gave %v; want %q", test.kind, test.data, err, test.want)
		}
	}
}

func TestSecretsHoldDerivedFormsAndNoNames(t *testing.T) {
	for _, test := range []struct{ kind, data, secret, public string }{
		{"httpBasicAuth", `{"user":"ada","password":"made-up"}`, "YWRhOm1hZGUtdXA=", "ada"},
		{"httpHeaderAuth", `{"name":"X-Key","value":"Token made-up-key"}`, "made-up-key", "Token"},
		{"httpQueryAuth", `{"name":"key","value":"made/up key"}`, "made%2Fup%20key", "key"},
		{"httpCustomAuth", `{"json":"{\"qs\":{\"v\":\"2\",\"key\":\"made-up-key\"}}"}`, "made-up-key", "2"},
		{"oAuth2Api", `{"clientId":"app","oauthTokenData":{"refresh_token":"made-up"}}`, "made-up", ""},
	} {
		secrets := credential.Secrets(test.kind, fieldsOf(t, test.data))
		if !slices.Contains(secrets, test.secret) || slices.Contains(secrets, test.public) {
			t.Errorf("%s gave %q; want %q and not %q", test.kind, secrets, test.secret, test.public)
		}
	}
}
