package outbound

import (
	"cmp"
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
	"github.com/belay-engine/belay/pkg/model/fault"
	"github.com/belay-engine/belay/pkg/model/item"
)

const (
	// OAuth2Type is the type of the credential that OAuth2 reads and updates.
	OAuth2Type = "oAuth2Api"
	tokenField = "oauthTokenData"
	// expiryMargin renews a token that would run out on its way to the server.
	expiryMargin = 10 * time.Second
	tokenTimeout = 30 * time.Second
)

// OAuth2 is a credential whose token is fetched when needed, and stored for the whole fleet.
type OAuth2 struct {
	// ID tells the credential from others, so that calls share one renewal.
	ID   string
	Data *item.Object
}

// withToken sends the request with a token, and again with a new one if the server says that it has expired.
func (c *call) withToken(ctx context.Context, login *OAuth2) (*Response, *fault.Error) {
	token := usableToken(login.Data)
	if token != "" {
		response, failure := c.exchange(ctx, "Bearer "+token)
		expired, _ := login.Data.Get("tokenExpiredStatusCode").(item.Number)
		if failure != nil || response.Status != cmp.Or(int(expired), http.StatusUnauthorized) {
			return response, failure
		}
	}
	token, err := c.renew(ctx, login, token)
	if err != nil {
		return nil, coded("ERR_OAUTH2_TOKEN", fault.Unsent, "no OAuth2 token could be had for %s: %v", c.request.URL.Host, err)
	}
	return c.exchange(ctx, "Bearer "+token)
}

// usableToken returns the stored access token, unless it is known to have expired.
func usableToken(data *item.Object) string {
	tokens, _ := credential.ObjectField(data, tokenField)
	if expiry, err := time.Parse(time.RFC3339, tokens.Text("expires_at")); err == nil && time.Until(expiry) < expiryMargin {
		return ""
	}
	return tokens.Text("access_token")
}

// renew returns a token other than the rejected one. The renewal outlives a
// caller that gives up: a refresh token may be good for only one use.
func (c *call) renew(ctx context.Context, login *OAuth2, rejected string) (string, error) {
	renewal := c.client.tokens.DoChan(login.ID+"\n"+rejected, func() (any, error) {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), tokenTimeout)
		defer cancel()
		return c.storeToken(ctx, rejected)
	})
	select {
	case <-ctx.Done():
		return "", context.Cause(ctx)
	case result := <-renewal:
		if result.Err != nil {
			return "", result.Err
		}
		login.Data = result.Val.(*item.Object)
	}
	c.host.Conceal(credential.Secrets(OAuth2Type, login.Data)...)
	tokens, err := credential.ObjectField(login.Data, tokenField)
	return tokens.Text("access_token"), err
}

// storeToken returns the credential with a fresh token, which another worker may have fetched.
func (c *call) storeToken(ctx context.Context, rejected string) (*item.Object, error) {
	var updated, tokens *item.Object
	err := c.host.UpdateCredential(OAuth2Type, func(data *item.Object) (*item.Object, error) {
		if stored := usableToken(data); stored != "" && stored != rejected {
			updated = data
			return data, nil
		}
		if tokens == nil {
			var err error
			if tokens, err = c.fetchTokens(ctx, data); err != nil {
				return nil, err
			}
		}
		updated = data.Clone().Set(tokenField, tokens)
		return updated, nil
	})
	return updated, err
}

func (c *call) fetchTokens(ctx context.Context, data *item.Object) (*item.Object, error) {
	transport, err := c.client.pool(TLS{Insecure: item.Truthy(data.Get("ignoreSSLIssues"))})
	if err != nil {
		return nil, err
	}
	ctx = context.WithValue(ctx, routeKey{}, &route{proxy: c.request.Proxy, stores: c.host.Stores})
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
	tokens := item.NewObject(3).SetText("access_token", token.AccessToken)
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
	id, secret := data.Text("clientId"), data.Text("clientSecret")
	endpoint := oauth2.Endpoint{TokenURL: data.Text("accessTokenUrl"), AuthStyle: oauth2.AuthStyleInHeader}
	if data.Text("authentication") == "body" {
		endpoint.AuthStyle = oauth2.AuthStyleInParams
	}
	if data.Text("grantType") != "clientCredentials" {
		stored, _ := credential.ObjectField(data, tokenField)
		if stored.Text("refresh_token") == "" {
			return nil, errors.New("the credential has no refresh token; connect it in n8n and import it again")
		}
		config := oauth2.Config{ClientID: id, ClientSecret: secret, Endpoint: endpoint}
		return config.TokenSource(ctx, &oauth2.Token{RefreshToken: stored.Text("refresh_token")}).Token()
	}
	config := clientcredentials.Config{
		ClientID: id, ClientSecret: secret, TokenURL: endpoint.TokenURL, AuthStyle: endpoint.AuthStyle,
		Scopes: strings.Fields(data.Text("scope")), EndpointParams: url.Values{},
	}
	if item.Truthy(data.Get("sendAdditionalBodyProperties")) {
		extra, err := credential.ObjectField(data, "additionalBodyProperties")
		if err != nil {
			return nil, err
		}
		for name, value := range extra.All() {
			config.EndpointParams.Set(name, item.Text(value))
		}
	}
	return config.Token(ctx)
}
