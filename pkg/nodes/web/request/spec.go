// Package request holds the HTTP Request node, and the same calls for scripts.
package request

import (
	"slices"

	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/node/outbound"
)

// Spec returns the spec of the HTTP Request node, which sends through client.
func Spec(client *outbound.Client) node.Spec {
	return node.Spec{
		Type:     "n8n-nodes-base.httpRequest",
		Name:     "HTTP Request",
		Versions: []float64{1, 2, 3, 4, 4.1, 4.2, 4.3, 4.4, 4.5},
		Doc: "Makes one call for each item, side by side. POST and PATCH carry an `Idempotency-Key` unless the workflow sets its own.\n\n" +
			"[Making calls](http.md#making-calls) has the details, and [Differences from n8n](differences.md#http-and-webhooks) says where it departs from n8n's node. " +
			"Unlike n8n, it never parses and writes out again an answer that is read as text.",
		Parameters: slices.Concat(commonParameters(), since(3, currentParameters()), since(3, paginationParameters()), legacyParameters()),
		Compile:    func(config *node.Config) (node.Program, error) { return compile(client, config) },
	}
}

func since(version float64, parameters []node.Parameter) []node.Parameter {
	for i := range parameters {
		parameters[i].Since = max(parameters[i].Since, version)
	}
	return parameters
}

func commonParameters() []node.Parameter {
	return []node.Parameter{
		{Path: "url", Doc: "The address to call."},
		{
			Path: "authentication", Doc: "Where the credential's type is named.", Since: 2, Default: item.String("none"),
			Choices: []string{"none", "genericCredentialType", "predefinedCredentialType"},
		},
		{
			Path: "genericAuthType", Doc: "The credential's type. Left blank, it is that of the node's credential, if it has one.", Since: 2,
			Choices: append(credentialTypes(), ""), When: node.When{"authentication": {"genericCredentialType"}},
		},
		{
			Path: "nodeCredentialType", Doc: "The credential's type.", Since: 2,
			Choices: credentialTypes(), When: node.When{"authentication": {"predefinedCredentialType"}},
		},
		{Path: "options.proxy", Doc: "The URL of an HTTP, HTTPS or SOCKS5 proxy."},
		{Path: "options.timeout", Doc: "Milliseconds to wait for the answer to start, and for each part of it: 5 minutes, or an hour before version 3."},
		{Path: "options.retry.maxRetries", Doc: "The tries after the first. Retry On Fail wins where both are set."},
		{Path: "options.retry.waitBetweenRetries", Doc: "Milliseconds between tries.", Default: item.Number(1000)},
	}
}

func currentParameters() []node.Parameter {
	blankPair := item.Array{item.NewObject(2).SetText("name", "").SetText("value", "")}
	sendingBody := node.When{"sendBody": {"true"}}
	return []node.Parameter{
		{Path: "method", Doc: "The method.", Default: item.String("GET")},
		{Path: "provideSslCertificates", Doc: "Connects with the node's SSL Certificates credential."},
		{Path: "sendQuery", Doc: "Adds to the URL's query."},
		{Path: "specifyQuery", Doc: "`keypair` or `json`.", Default: item.String("keypair")},
		{Path: "queryParameters.parameters", Doc: "Pairs of `name` and `value`. From version 4.3 a repeated name makes an array."},
		{Path: "jsonQuery", Doc: "The query as a JSON object."},
		{Path: "sendHeaders", Doc: "Adds headers."},
		{Path: "specifyHeaders", Doc: "`keypair` or `json`.", Default: item.String("keypair")},
		{Path: "headerParameters.parameters", Doc: "Pairs of `name` and `value`."},
		{Path: "jsonHeaders", Doc: "The headers as a JSON object."},
		{Path: "sendBody", Doc: "Adds a body."},
		{Path: "contentType", Doc: "The body's form; `json` by default.", Choices: bodyForms(), When: sendingBody},
		{Path: "bodyContentType", Doc: "Stands in for `contentType`, and makes `jsonBody` the body.", Choices: bodyForms(), When: sendingBody},
		{Path: "specifyBody", Doc: "`keypair` (the default), `json` for a JSON body, or `string` for a form."},
		{Path: "bodyParameters.parameters", Doc: "Pairs of `name` and `value`; from version 4, dots nest in a JSON body. A multipart pair of `parameterType` `formBinaryData` sends the file `inputDataFieldName`.", Default: blankPair},
		{Path: "jsonBody", Doc: "JSON text, or an object with expressions at any depth."},
		{Path: "body", Doc: "A raw body, or a form as one string."},
		{Path: "rawContentType", Doc: "The Content-Type of a raw body."},
		{Path: "inputDataFieldName", Doc: "The file to send as the body."},
		{Path: "options.allowUnauthorizedCerts", Doc: "Accepts any server certificate."},
		{Path: "options.batching.batch.batchSize", Doc: "Items whose calls start together; -1 for all.", Default: item.Number(50)},
		{Path: "options.batching.batch.batchInterval", Doc: "Milliseconds from the start of one batch to the next.", Default: item.Number(1000)},
		{Path: "options.lowercaseHeaders", Doc: "When false, header names are sent exactly as written.", Default: item.Bool(true)},
		{Path: "options.queryParameterArrays", Doc: "How an array is spelled in the query.", Default: item.String("indices"), Choices: []string{"indices", "brackets", "repeat"}},
		{Path: "options.redirect.redirect.followRedirects", Doc: "Follows redirects.", Default: item.Bool(false), Before: 4},
		{Path: "options.redirect.redirect.followRedirects", Doc: "Follows redirects.", Default: item.Bool(true), Since: 4},
		{Path: "options.redirect.redirect.maxRedirects", Doc: "The most redirects to follow.", Default: item.Number(outbound.DefaultRedirects)},
		{Path: "options.sendCredentialsOnCrossOriginRedirect", Doc: "Credentials never go to another origin.", Choices: []string{"false"}},
		{Path: "options.response.response.fullResponse", Doc: "Gives the headers and status as well as the body."},
		{Path: "options.response.response.neverError", Doc: "Takes any status as a success."},
		{Path: "options.response.response.responseFormat", Doc: "How the body is read.", Default: item.String("autodetect"), Choices: []string{"autodetect", "json", "text", "file"}},
		{Path: "options.response.response.outputPropertyName", Doc: "The field for text, or the name for a file.", Default: item.String("data")},
	}
}

func bodyForms() []string {
	return []string{"json", "form-urlencoded", "multipart-form-data", "binaryData", "raw"}
}
