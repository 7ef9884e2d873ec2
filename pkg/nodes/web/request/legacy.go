package request

import (
	"cmp"
	"net/http"
	"strings"
	"time"

	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/node/outbound"
	"github.com/belay-engine/belay/pkg/node/wire"
)

func legacyParameters() []node.Parameter {
	parameters := []node.Parameter{
		{
			Path: "authentication", Doc: "The credential's type.", Before: 2, Default: item.String("none"),
			Choices: []string{"none", "basicAuth", "digestAuth", "headerAuth", "queryAuth", "oAuth2"},
		},
		{Path: "requestMethod", Doc: "The method.", Default: item.String("GET")},
		{Path: "allowUnauthorizedCerts", Doc: "Accepts any server certificate."},
		{Path: "responseFormat", Doc: "How the body is read.", Default: item.String("json"), Choices: []string{"json", "string", "file"}},
		{Path: "dataPropertyName", Doc: "The field for text, or the name for a file.", Default: item.String("data")},
		{Path: "jsonParameters", Doc: "Takes the query, headers and body as JSON, and not as pairs."},
		{Path: "queryParametersUi.parameter", Doc: "Pairs of `name` and `value` for the query."},
		{Path: "headerParametersUi.parameter", Doc: "Pairs for the headers."},
		{Path: "bodyParametersUi.parameter", Doc: "Pairs for the body."},
		{Path: "queryParametersJson", Doc: "The query as JSON."},
		{Path: "headerParametersJson", Doc: "The headers as JSON."},
		{Path: "bodyParametersJson", Doc: "The body as JSON, or as text under `raw`."},
		{Path: "sendBinaryData", Doc: "Sends files, under `raw` or `multipart-form-data`."},
		{Path: "binaryPropertyName", Doc: "The file to send; for a form, a list such as `field:data,other:data2`.", Default: item.String("data")},
		{Path: "options.bodyContentType", Doc: "The body's form.", Default: item.String("json"), Choices: []string{"json", "raw", "multipart-form-data", "form-urlencoded"}},
		{Path: "options.bodyContentCustomMimeType", Doc: "The body's Content-Type."},
		{Path: "options.batchSize", Doc: "Items whose calls start together; -1 for all."},
		{Path: "options.batchInterval", Doc: "Milliseconds from the start of one batch to the next."},
		{Path: "options.followRedirect", Doc: "Follows the redirects of reads.", Default: item.Bool(true)},
		{Path: "options.followAllRedirects", Doc: "Follows the redirects of writes too."},
		{Path: "options.fullResponse", Doc: "Gives the headers and status as well as the body."},
		{Path: "options.ignoreResponseCode", Doc: "Takes any status as a success."},
		{Path: "options.splitIntoItems", Doc: "Makes an item of each element of an array."},
		{Path: "options.useQueryString", Doc: "Spells an array in the query by repeating its name."},
	}
	for i := range parameters {
		parameters[i].Before = cmp.Or(parameters[i].Before, 3)
	}
	return parameters
}

// readLegacy reads the parameters of versions 1 and 2.
func readLegacy(c *node.Context) (*draft, reading) {
	d := newDraft(c, c.Text("requestMethod"), c.Text("url"))
	if c.Bool("jsonParameters") {
		d.query = objectParameter(c, "queryParametersJson")
		c.Fail(setHeaders(d.Header, objectParameter(c, "headerParametersJson")))
	} else {
		d.query = pairs(c, "queryParametersUi.parameter", true)
		c.Fail(setHeaders(d.Header, pairs(c, "headerParametersUi.parameter", false)))
	}
	if c.Bool("options.useQueryString") {
		d.arrays = wire.Repeat
	}
	switch d.Method {
	case http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete:
		d.body = readLegacyBody(c)
		if custom := c.Text("options.bodyContentCustomMimeType"); custom != "" {
			d.Header.Set("Content-Type", custom)
		}
	}
	d.Timeout = cmp.Or(milliseconds(c.Int("options.timeout")), time.Hour)
	d.Proxy = parseProxy(c, c.Text("options.proxy"))
	d.TLS.Insecure = c.Bool("allowUnauthorizedCerts")
	if all := c.Bool("options.followAllRedirects"); all || c.Bool("options.followRedirect") {
		d.Redirects = outbound.Redirects{Most: outbound.DefaultRedirects, OnlyReads: !all}
	}
	d.AnyStatus = c.Bool("options.ignoreResponseCode")

	how := reading{
		format:   format(c.Text("responseFormat")),
		full:     c.Bool("options.fullResponse"),
		property: c.Text("dataPropertyName"),
		split:    c.Bool("options.splitIntoItems"),
	}
	if how.format == "string" {
		how.format, how.lenient = asText, true
	}
	d.acceptByDefault(how.format.accept())
	return d, how
}

func readLegacyBody(c *node.Context) payload {
	form := c.Text("options.bodyContentType")
	var value item.Value
	switch {
	case !c.Bool("jsonParameters"):
		if fields := pairs(c, "bodyParametersUi.parameter", false); fields.Len() > 0 {
			value = fields
		}
	case c.Bool("sendBinaryData") && form == "raw":
		return filePayload(c, c.Text("binaryPropertyName"))
	case c.Bool("sendBinaryData") && form == "multipart-form-data":
		return legacyUploads(c)
	case form == "raw":
		return rawPayload(c.Value("bodyParametersJson"), "")
	default:
		value = c.JSON("bodyParametersJson")
	}
	switch {
	case value == nil:
		return payload{}
	case form == "multipart-form-data":
		return payload{kind: multipartPayload, parts: textParts(item.AsObject(value))}
	case form == "form-urlencoded":
		return payload{kind: formPayload, value: value}
	}
	return payload{kind: jsonPayload, value: value}
}

func legacyUploads(c *node.Context) payload {
	body := payload{kind: multipartPayload}
	for entry := range strings.SplitSeq(c.Text("binaryPropertyName"), ",") {
		name, property, named := strings.Cut(strings.TrimSpace(entry), ":")
		if !named {
			name, property = "file", name
		}
		body.parts = append(body.parts, filePart(c, name, property))
	}
	return body
}
