package outbound

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"net/http"
	"time"

	"github.com/belay-engine/belay/pkg/model/credential"
	"github.com/belay-engine/belay/pkg/model/fault"
	"github.com/belay-engine/belay/pkg/model/item"
)

// The types of credential that OAuth2 reads and updates.
const (
	OAuth2Type    = "oAuth2Api"
	MCPOAuth2Type = "mcpOAuth2Api"
)

const (
	clientCredentials = "clientCredentials"
	// clientField is where stored tokens say whose they are.
	clientField = "belay_client"
	// expiryMargin renews a token that would run out on its way to the server.
	expiryMargin = 10 * time.Second
	tokenTimeout = 30 * time.Second
)

// OAuth2 is a credential whose token is fetched when needed, and stored for the whole fleet.
type OAuth2 struct {
	// ID tells the credential from others, so that calls share one renewal.
	ID string
	// Type is the credential's.
	Type string
	Data *item.Object
	// Evaluated is true if Data came from expressions, and so may differ from item to item.
	Evaluated bool
}

// client tells apart the logins that one credential's expressions give, so that none uses
// another's token. It is empty if the token belongs to the credential as a whole.
func (o *OAuth2) client() string {
	if !o.Evaluated || o.Data.Text("grantType") != clientCredentials {
		return ""
	}
	login := o.Data.Clone()
	login.Delete(credential.TokenField)
	sum := sha256.Sum256(item.AppendJSON(nil, login))
	return hex.EncodeToString(sum[:])
}

// usableToken returns the access token among some fields, unless it is another client's or known to have expired.
func (o *OAuth2) usableToken(data *item.Object) string {
	tokens, _ := credential.ObjectField(data, credential.TokenField)
	expiry, err := time.Parse(time.RFC3339, tokens.Text("expires_at"))
	if expired := err == nil && time.Until(expiry) < expiryMargin; expired || tokens.Text(clientField) != o.client() {
		return ""
	}
	return tokens.Text("access_token")
}

// withToken sends the request with a token, and again with a new one if the server says that it has expired.
func (c *call) withToken(ctx context.Context, login *OAuth2) (*Response, *fault.Error) {
	token := login.usableToken(login.Data)
	if token != "" {
		response, failure := c.exchange(ctx, "Bearer "+token)
		expired, _ := login.Data.Get("tokenExpiredStatusCode").(item.Number)
		if failure != nil || response.Status != cmp.Or(int(expired), http.StatusUnauthorized) {
			return response, failure
		}
	}
	token, err := c.renew(ctx, login, token)
	if _, forbidden := errors.AsType[*forbiddenError](err); forbidden {
		return nil, NetworkFailure("the token endpoint for "+c.request.URL.Host, 0, err, fault.Unsent)
	}
	if err != nil {
		return nil, coded("ERR_OAUTH2_TOKEN", fault.Unsent, "no OAuth2 token could be had for %s: %v", c.request.URL.Host, err)
	}
	return c.exchange(ctx, "Bearer "+token)
}

// renew returns a token other than the rejected one. The renewal outlives a
// caller that gives up: a refresh token may be good for only one use.
func (c *call) renew(ctx context.Context, login *OAuth2, rejected string) (string, error) {
	given := *login
	renewal := c.client.tokens.DoChan(login.ID+"\n"+login.client()+"\n"+rejected, func() (any, error) {
		return c.storeToken(context.WithoutCancel(ctx), &given, rejected)
	})
	select {
	case <-ctx.Done():
		return "", context.Cause(ctx)
	case result := <-renewal:
		if result.Err != nil {
			return "", result.Err
		}
		login.Data = login.Data.Clone().Set(credential.TokenField, result.Val.(item.Value))
	}
	c.host.Conceal(credential.Secrets(login.Type, login.Data)...)
	tokens, err := credential.ObjectField(login.Data, credential.TokenField)
	return tokens.Text("access_token"), err
}

// storeToken returns fresh tokens, which another worker may have fetched.
func (c *call) storeToken(ctx context.Context, login *OAuth2, rejected string) (item.Value, error) {
	var tokens item.Value
	err := c.host.UpdateCredential(login.Type, func(stored *item.Object) (*item.Object, error) {
		tokens = stored.Get(credential.TokenField)
		if token := login.usableToken(stored); token != "" && token != rejected {
			return stored, nil
		}
		latest := stored
		if login.Evaluated {
			latest = login.Data.Clone().Set(credential.TokenField, tokens)
		}
		fetched, err := c.fetchTokens(ctx, latest)
		if err != nil {
			return nil, err
		}
		if fetched.Delete(clientField); login.client() != "" {
			fetched.SetText(clientField, login.client())
		}
		tokens = fetched
		return stored.Clone().Set(credential.TokenField, tokens), nil
	})
	return tokens, err
}
