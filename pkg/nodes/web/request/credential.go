package request

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/belay-engine/belay/pkg/model/credential"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/node/outbound"
	"github.com/belay-engine/belay/pkg/node/wire"
)

const sslType = "httpSslAuth"

// credentialTypes are the types that can authenticate a call.
func credentialTypes() []string {
	return []string{"httpBasicAuth", "httpBearerAuth", "httpCustomAuth", "httpDigestAuth", "httpHeaderAuth", "httpQueryAuth", outbound.OAuth2Type, "sendGridApi", "aws"}
}

// credentialTypeOf returns the type of credential that a node uses, or "".
func credentialTypeOf(config *node.Config) string {
	switch choice := config.Literal("authentication"); choice {
	case "none":
		return ""
	case "oAuth2":
		return outbound.OAuth2Type
	case "basicAuth", "digestAuth", "headerAuth", "queryAuth":
		return "http" + strings.ToUpper(choice[:1]) + choice[1:]
	case "predefinedCredentialType":
		return cmp.Or(config.Literal("nodeCredentialType"), attachedType(config))
	}
	return cmp.Or(config.Literal("genericAuthType"), attachedType(config))
}

func attachedType(config *node.Config) string {
	for _, name := range slices.Sorted(maps.Keys(config.Node.Credentials)) {
		if name != sslType {
			return name
		}
	}
	return ""
}

func checkCredentialType(name string) error {
	if name != "" && !slices.Contains(credentialTypes(), name) {
		return node.Unsupported("credential type %q", name)
	}
	return nil
}

func basicAuthorization(user, password string) string {
	return "Basic " + base64.StdEncoding.EncodeToString([]byte(user+":"+password))
}

// authenticate gives the draft the node's credentials.
func (d *draft) authenticate(c *node.Context, credentialType string) error {
	if c.Bool("provideSslCertificates") {
		ssl, err := c.Credential(sslType)
		if err != nil {
			return err
		}
		d.TLS.Authority, d.TLS.Certificate = ssl.Text("ca"), ssl.Text("cert")
		d.TLS.Key, d.TLS.Passphrase = ssl.Text("key"), ssl.Text("passphrase")
	}
	if credentialType == "" {
		return nil
	}
	stored, err := c.Host.Credential(credentialType)
	if err != nil {
		return err
	}
	data, err := c.EvalCredential(credentialType, stored)
	if err != nil {
		return err
	}
	if !credential.AllowsHost(data, d.URL.Hostname()) {
		return fmt.Errorf("the credential's allowed domains do not include %s", d.URL.Hostname())
	}
	var headers, query *item.Object
	switch credentialType {
	case "httpBasicAuth":
		headers = item.NewObject(1).SetText("Authorization", basicAuthorization(data.Text("user"), data.Text("password")))
	case "httpBearerAuth":
		headers = item.NewObject(1).SetText("Authorization", "Bearer "+data.Text("token"))
	case "sendGridApi":
		headers = item.NewObject(1).SetText("Authorization", "Bearer "+data.Text("apiKey"))
	case "aws":
		d.Credential.AWS = &outbound.AWS{Data: data}
	case "httpHeaderAuth":
		// An expression that gives nothing leaves the header out, as in n8n.
		if data.Has("value") || !stored.Has("value") {
			headers = item.NewObject(1).SetText(data.Text("name"), data.Text("value"))
		}
	case "httpQueryAuth":
		query = item.NewObject(1).SetText(data.Text("name"), data.Text("value"))
	case "httpDigestAuth":
		d.Credential.Digest = url.UserPassword(data.Text("user"), data.Text("password"))
	case "httpMultipleHeadersAuth":
		if headers = credential.Headers(data); node.NewParam(headers).Dynamic() {
			return fmt.Errorf("the %s credential needs n8n: %w among its headers", credentialType, node.ErrCannotEvaluate)
		}
	case outbound.OAuth2Type, outbound.MCPOAuth2Type:
		reference := c.Node.Credentials[credentialType]
		d.Credential.OAuth2 = &outbound.OAuth2{ID: reference.ID + "/" + reference.Name, Type: credentialType, Data: data, Evaluated: data != stored}
	case "httpCustomAuth":
		custom, err := credential.ObjectField(data, "json")
		if err != nil {
			return err
		}
		headers, query = item.AsObject(custom.Get("headers")), item.AsObject(custom.Get("qs"))
		d.secretFields = item.AsObject(custom.Get("body"))
	}
	d.query = without(d.query, query)
	d.Credential.Query = wire.EncodeQuery(query, d.arrays)
	d.Credential.Header = http.Header{}
	return setHeaders(d.Credential.Header, headers)
}

// without returns fields less the names that another object has.
func without(fields, names *item.Object) *item.Object {
	kept := item.NewObject(fields.Len())
	for name, value := range fields.All() {
		if !names.Has(name) {
			kept.Set(name, value)
		}
	}
	return kept
}
