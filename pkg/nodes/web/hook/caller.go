package hook

import (
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"net/http"
	"net/netip"
	"regexp"
	"slices"
	"strings"

	"github.com/belay-engine/belay/pkg/model/credential"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/node/wire"
)

var botWords = regexp.MustCompile(`(?i)bot\b|bot/|crawl|spider|slurp|preview|scan|fetch|monitor|headless|lighthouse|powershell|https?:|@`)

// checkCaller applies the IP allow list and Ignore Bots.
func checkCaller(c *node.Context, request *http.Request) error {
	if allowed := splitList(c.Text("options.ipWhitelist")); len(allowed) > 0 && !isListed(request.RemoteAddr, allowed) {
		return refuse(http.StatusForbidden, "this address may not call the webhook")
	}
	if agent := request.UserAgent(); agent != "" && c.Bool("options.ignoreBots") && isBot(agent) {
		return refuse(http.StatusForbidden, "the webhook ignores bots")
	}
	return nil
}

func isListed(remote string, allowed []string) bool {
	peer, err := netip.ParseAddrPort(remote)
	if err != nil {
		return false
	}
	address := peer.Addr().Unmap().WithZone("")
	return slices.ContainsFunc(allowed, func(entry string) bool {
		if network, err := netip.ParsePrefix(entry); err == nil {
			return network.Contains(address)
		}
		single, err := netip.ParseAddr(entry)
		return err == nil && single.Unmap() == address
	})
}

func isBot(agent string) bool {
	browser := strings.HasPrefix(agent, "Mozilla/") || strings.HasPrefix(agent, "Opera/")
	return !browser || botWords.MatchString(agent)
}

// identity is what authentication learned about a caller.
type identity struct {
	// header is the name of the header that held a key.
	header string
	claims item.Value
}

func identify(c *node.Context, scheme string, call *node.Call) (identity, error) {
	if !call.Event {
		if err := checkCaller(c, call.Request); err != nil {
			return identity{}, err
		}
		return authenticate(c, scheme, call.Request)
	}
	if guarded := scheme != "none" || c.Text("options.ipWhitelist") != ""; guarded && !call.OptedIn {
		return identity{}, refuse(http.StatusForbidden, "the webhook checks its callers, and no policy rule says `events: accept` for it")
	}
	// An event needs no key. One that it has all the same must stay out of history.
	if caller, err := authenticate(c, scheme, call.Request); err == nil {
		return caller, nil
	}
	return identity{}, nil
}

func authenticate(c *node.Context, scheme string, request *http.Request) (identity, error) {
	switch scheme {
	case "basicAuth":
		return identity{}, checkLogin(c, request)
	case "headerAuth":
		return checkKey(c, request)
	case "jwtAuth":
		claims, err := checkToken(c, request)
		return identity{claims: claims}, err
	}
	return identity{}, nil
}

func checkLogin(c *node.Context, request *http.Request) error {
	login, err := c.Credential("httpBasicAuth")
	if err != nil {
		return err
	}
	if login.Text("user") == "" || login.Text("password") == "" {
		return errors.New("its Basic Auth credential lacks a user or a password")
	}
	user, password, given := request.BasicAuth()
	if !given {
		return refuse(http.StatusUnauthorized, "the webhook needs a login")
	}
	if !sameSecret(user+":"+password, login.Text("user")+":"+login.Text("password")) {
		return refuse(http.StatusUnauthorized, "the login is wrong")
	}
	return nil
}

func checkKey(c *node.Context, request *http.Request) (identity, error) {
	key, err := c.Credential("httpHeaderAuth")
	if err != nil {
		return identity{}, err
	}
	name, value := strings.TrimSpace(key.Text("name")), wire.HeaderValue(key.Text("value"))
	if name == "" || value == "" {
		return identity{}, errors.New("its Header Auth credential lacks a name or a value")
	}
	if !sameSecret(request.Header.Get(name), value) {
		return identity{}, refuse(http.StatusForbidden, "the key is missing or wrong")
	}
	return identity{header: name}, nil
}

// sameSecret compares hashes, so that its time tells neither the secret's content nor its length.
func sameSecret(given, secret string) bool {
	a, b := sha256.Sum256([]byte(given)), sha256.Sum256([]byte(secret))
	return subtle.ConstantTimeCompare(a[:], b[:]) == 1
}

// shortestCookieSecret keeps a cookie such as a language from being blanked all over history.
const shortestCookieSecret = 12

// mostSecretBytes bounds what a caller can make an execution mask. n8n takes no more than 16 KiB of headers in all.
const mostSecretBytes = 64 << 10

// secretsOf returns the texts in a call's headers that must stay out of history.
func secretsOf(request *http.Request, keyHeader string) ([]string, error) {
	var secrets []string
	for _, name := range []string{"Authorization", "Proxy-Authorization", keyHeader} {
		for _, value := range request.Header.Values(name) {
			value = wire.HeaderText(value)
			_, token, _ := strings.Cut(value, " ")
			secrets = append(secrets, value, strings.TrimSpace(token))
		}
	}
	for name, values := range request.Header {
		for _, value := range values {
			if len(value) >= credential.ShortestGuess && provesCaller(name) {
				secrets = append(secrets, wire.HeaderText(value))
			}
		}
	}
	cookies := wire.HeaderText(strings.Join(request.Header["Cookie"], "; "))
	for cookie := range strings.SplitSeq(cookies, ";") {
		if _, value, _ := strings.Cut(cookie, "="); len(value) >= shortestCookieSecret {
			secrets = append(secrets, strings.Trim(value, `" `))
		}
	}
	if cookies != "" {
		secrets = append(secrets, cookies)
	}
	slices.Sort(secrets)
	secrets = slices.Compact(secrets)
	size := 0
	for _, secret := range secrets {
		size += len(secret)
	}
	if size > mostSecretBytes {
		return nil, refuse(http.StatusRequestHeaderFieldsTooLarge, "the call's cookies, keys and tokens are larger than the limit of %d bytes", mostSecretBytes)
	}
	return credential.Echoes(secrets), nil
}

// provesCaller reports whether a header, by its canonical name, is likely to hold a key or a signature.
// With a signature and the body beside it, a reader of history could make the call again.
func provesCaller(name string) bool {
	// The last three are what gateways and sign-in proxies add.
	words := []string{"Signature", "Hmac", "Jwt", "Oidc-Data", "Functions-Key"}
	return name != "Cookie" && credential.SuggestsSecret(name) || slices.ContainsFunc(words, func(word string) bool { return strings.Contains(name, word) })
}
