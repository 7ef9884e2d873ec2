package hook

import (
	"cmp"
	"crypto"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/golang-jwt/jwt/v5"

	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/node/wire"
)

// jwtKey returns the credential's one algorithm, and its key to sign or to verify with.
func jwtKey(c *node.Context, signing bool) (jwt.SigningMethod, crypto.PrivateKey, error) {
	data, err := c.Credential("jwtAuth")
	if err != nil {
		return nil, nil, err
	}
	method := jwt.GetSigningMethod(cmp.Or(data.Text("algorithm"), "HS256"))
	var key crypto.PrivateKey
	switch method.(type) {
	case *jwt.SigningMethodHMAC:
		if key = []byte(data.Text("secret")); data.Text("secret") == "" {
			err = errors.New("it has no secret")
		}
	case *jwt.SigningMethodRSA, *jwt.SigningMethodRSAPSS:
		if signing {
			key, err = jwt.ParseRSAPrivateKeyFromPEM(wire.PEM(data.Text("privateKey")))
		} else {
			key, err = jwt.ParseRSAPublicKeyFromPEM(wire.PEM(data.Text("publicKey")))
		}
	case *jwt.SigningMethodECDSA:
		if signing {
			key, err = jwt.ParseECPrivateKeyFromPEM(wire.PEM(data.Text("privateKey")))
		} else {
			key, err = jwt.ParseECPublicKeyFromPEM(wire.PEM(data.Text("publicKey")))
		}
	default:
		err = fmt.Errorf("the algorithm %q is not supported", data.Text("algorithm"))
	}
	if err != nil {
		return nil, nil, fmt.Errorf("the JWT credential is unusable: %w", err)
	}
	return method, key, nil
}

// checkToken verifies a call's bearer token and returns its claims, in their own order.
func checkToken(c *node.Context, request *http.Request) (item.Value, error) {
	method, key, err := jwtKey(c, false)
	if err != nil {
		return nil, err
	}
	_, token, _ := strings.Cut(request.Header.Get("Authorization"), " ")
	if token == "" {
		return nil, refuse(http.StatusUnauthorized, "the webhook needs a bearer token")
	}
	parser := jwt.NewParser(jwt.WithValidMethods([]string{method.Alg()}))
	if _, err := parser.Parse(token, func(*jwt.Token) (any, error) { return key, nil }); err != nil {
		return nil, refuse(http.StatusForbidden, "%v", err)
	}
	payload, err := parser.DecodeSegment(strings.Split(token, ".")[1])
	if err != nil {
		return nil, err
	}
	return item.Parse(string(payload))
}

// orderedClaims lets the library sign an object without sorting its keys.
type orderedClaims struct {
	jwt.RegisteredClaims
	*item.Object
}

func signToken(c *node.Context, claims *item.Object) (string, error) {
	method, key, err := jwtKey(c, true)
	if err != nil {
		return "", err
	}
	if !claims.Has("iat") {
		claims = claims.Clone().Set("iat", item.Number(c.World.Now().Unix()))
	}
	return jwt.NewWithClaims(method, orderedClaims{Object: claims}).SignedString(key)
}
