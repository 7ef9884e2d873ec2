package outbound

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"github.com/belay-engine/belay/pkg/model/credential"
	"github.com/belay-engine/belay/pkg/model/item"
)

// fetchTokens returns the credential's tokens with the new ones in their place. The rest, such as `resource`, stays for the next renewal.
func (c *call) fetchTokens(ctx context.Context, data *item.Object) (*item.Object, error) {
	if standInOf(ctx) != nil {
		return item.NewObject(1).SetText("access_token", "made-up-renewed-token"), nil
	}
	transport, err := c.transport(TLS{Insecure: item.Truthy(data.Get("ignoreSSLIssues"))}, tokenTimeout)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, tokenTimeout)
	defer cancel()
	ctx = context.WithValue(ctx, oauth2.HTTPClient, &http.Client{
		Transport: plainLogin{transport, data.Text("clientId"), data.Text("clientSecret")},
		// A redirect would carry the client's secret elsewhere.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	})
	token, err := requestToken(ctx, data)
	if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		return nil, errors.New(strings.TrimSpace(fmt.Sprintf("the token endpoint answered %d %s", refusal.Response.StatusCode, refusal.ErrorCode)))
	} else if failed, ok := errors.AsType[*url.Error](err); ok {
		return nil, failed.Err
	} else if err != nil {
		return nil, err
	}
	earlier, _ := credential.ObjectField(data, credential.TokenField)
	tokens := earlier.Clone().SetText("access_token", token.AccessToken)
	tokens.Delete("expires_at")
	if token.RefreshToken != "" {
		tokens.SetText("refresh_token", token.RefreshToken)
	}
	if !token.Expiry.IsZero() {
		tokens.SetText("expires_at", token.Expiry.UTC().Format(time.RFC3339))
	}
	return tokens, nil
}

// plainLogin sends the client's id and secret unescaped, as n8n does. The
// library escapes them, which many servers do not undo.
type plainLogin struct {
	transport  http.RoundTripper
	id, secret string
}

func (p plainLogin) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.Header.Get("Authorization") != "" {
		request = request.Clone(request.Context())
		request.SetBasicAuth(p.id, p.secret)
	}
	return p.transport.RoundTrip(request)
}

func requestToken(ctx context.Context, data *item.Object) (*oauth2.Token, error) {
	if item.Truthy(data.Get("jweEnabled")) {
		return nil, errors.New("encrypted tokens (jweEnabled) are not supported")
	}
	style := oauth2.AuthStyleInHeader
	if data.Text("authentication") == "body" {
		style = oauth2.AuthStyleInParams
	}
	config := clientcredentials.Config{ClientID: data.Text("clientId"), ClientSecret: data.Text("clientSecret"), TokenURL: data.Text("accessTokenUrl"), AuthStyle: style}
	var err error
	if data.Text("grantType") == clientCredentials {
		config.EndpointParams, err = clientGrant(data)
	} else {
		// The library's own refresh takes no further parameters, and this request differs in nothing else.
		config.EndpointParams, err = refreshGrant(data)
	}
	if err != nil {
		return nil, err
	}
	return config.Token(ctx)
}

func refreshGrant(data *item.Object) (url.Values, error) {
	tokens, _ := credential.ObjectField(data, credential.TokenField)
	if tokens.Text("refresh_token") == "" {
		return nil, errors.New("the credential has no refresh token; connect it in n8n and import it again")
	}
	grant := url.Values{"grant_type": {"refresh_token"}, "refresh_token": {tokens.Text("refresh_token")}}
	if resource := tokens.Text("resource"); resource != "" {
		grant.Set("resource", resource)
	}
	return grant, nil
}

func clientGrant(data *item.Object) (url.Values, error) {
	grant := url.Values{}
	if scopes := strings.Fields(data.Text("scope")); len(scopes) > 0 {
		grant.Set("scope", strings.Join(scopes, " "))
	}
	if !item.Truthy(data.Get("sendAdditionalBodyProperties")) {
		return grant, nil
	}
	extra, err := credential.ObjectField(data, "additionalBodyProperties")
	for name, value := range extra.All() {
		grant.Set(name, item.Text(value))
	}
	return grant, err
}
