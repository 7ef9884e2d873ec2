package request

import (
	"cmp"
	"net"
	"net/http"
	"net/url"
	"strings"

	"github.com/belay-engine/belay/pkg/expr/field"
	"github.com/belay-engine/belay/pkg/model/capacity"
	"github.com/belay-engine/belay/pkg/model/fault"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/node/outbound"
	"github.com/belay-engine/belay/pkg/node/wire"
)

// Fetch makes a script's call. legacy is true for helpers.request, and false for helpers.httpRequest.
func Fetch(client *outbound.Client, c *node.Context, options *item.Object, legacy bool) (item.Value, error) {
	// A script may catch a bad option and go on, so the failure must not stick to c.
	scratch := &node.Context{}
	call := readOptions(scratch, options)
	if scratch.Err() != nil {
		return nil, scratch.Err()
	}
	wantsJSON := item.Truthy(options.Get("json"))
	call.ParsedErrors = true
	call.AllHeaders = item.Truthy(options.Get("returnFullResponse")) || item.Truthy(options.Get("resolveWithFullResponse"))
	call.acceptByDefault(anyAnswer)

	response, err := call.send(c, client)
	if failure, ok := err.(*fault.Error); ok && failure.Status != 0 && !legacy { //nolint:errorlint // Only the call's own failure is reworded.
		// Scripts match on the wording that they get in n8n.
		reworded := *failure
		reworded.Message, reworded.Description = "Request failed with status code "+item.Number(failure.Status).String(), failure.Message
		return nil, &reworded
	} else if err != nil {
		return nil, err
	}
	if response == nil {
		return item.NewObject(0), nil
	}
	var body item.Value
	switch encoding := options.Get("encoding"); {
	case encoding == item.String("arraybuffer") || encoding == item.Null{}:
		if body, err = bufferOf(c, response.Body); err != nil {
			return nil, err
		}
	case encoding == item.String("text") || legacy && !wantsJSON:
		text, err := response.Text()
		if err != nil {
			return nil, err
		}
		body = item.String(text)
	default:
		if body, err = response.LooseWithin(c.Ctx); err != nil {
			return nil, err
		}
	}
	if call.AllHeaders {
		return response.Describe(item.NewObject(4).Set("body", body)), nil
	}
	return body, nil
}

func readOptions(c *node.Context, options *item.Object) *draft {
	address := cmp.Or(options.Text("url"), options.Text("uri"))
	if base := options.Text("baseURL"); base != "" && !strings.Contains(address, "://") {
		address = strings.TrimRight(base, "/") + "/" + strings.TrimLeft(address, "/")
	}
	d := newDraft(c, cmp.Or(options.Text("method"), http.MethodGet), address)
	d.query, d.arrays = item.AsObject(options.Get("qs")), wire.ArrayFormat(options.Text("arrayFormat"))
	if item.Truthy(options.Get("useQuerystring")) {
		d.arrays = wire.Repeat
	}
	c.Fail(setHeaders(d.Header, item.AsObject(options.Get("headers"))))
	if auth := item.AsObject(options.Get("auth")); auth.Has("bearer") {
		d.Header.Set("Authorization", "Bearer "+wire.HeaderValue(auth.Text("bearer")))
	} else if auth != nil {
		user, password := cmp.Or(auth.Text("username"), auth.Text("user")), cmp.Or(auth.Text("password"), auth.Text("pass"))
		d.Header.Set("Authorization", basicAuthorization(user, password))
	}
	d.body = optionBody(options)

	timeout, _ := options.Get("timeout").(item.Number)
	d.Timeout = cmp.Or(milliseconds(int(min(timeout, 1<<31))), defaultTimeout)
	d.Proxy = optionProxy(c, options.Get("proxy"))
	off := item.Bool(false)
	d.TLS.Insecure = item.Truthy(options.Get("skipSslCertificateValidation")) || options.Get("rejectUnauthorized") == off
	d.AnyStatus = item.Truthy(options.Get("ignoreHttpStatusErrors")) || options.Get("simple") == off
	if !item.Truthy(options.Get("disableFollowRedirect")) && options.Get("followRedirect") != off {
		d.Redirects.Most = outbound.DefaultRedirects
		if most, ok := options.Get("maxRedirects").(item.Number); ok {
			d.Redirects.Most = int(min(most, 1<<10))
		}
	}
	return d
}

func optionBody(options *item.Object) payload {
	if form := item.AsObject(options.Get("form")); form != nil {
		return payload{kind: formPayload, value: form}
	}
	if form := item.AsObject(options.Get("formData")); form != nil {
		return payload{kind: multipartPayload, parts: optionParts(form)}
	}
	body := cmp.Or(options.Get("body"), options.Get("form"))
	if data, ok := bufferBytes(body); ok {
		return payload{kind: bytesPayload, bytes: data, contentType: "application/octet-stream"}
	}
	switch object := item.AsObject(body); {
	case !item.Truthy(body) || object != nil && object.Len() == 0:
		return payload{}
	case field.IsComposite(body):
		return payload{kind: jsonPayload, value: body}
	}
	return rawPayload(body, formType)
}

// optionParts reads formData, whose fields are text, a Buffer, or {value, options: {filename, contentType}}.
func optionParts(form *item.Object) []wire.Part {
	var parts []wire.Part
	for name, value := range form.All() {
		options := item.AsObject(item.At(value, "options"))
		if options != nil {
			value = item.At(value, "value")
		}
		data, isFile := bufferBytes(value)
		part := wire.Part{Name: name, Data: data}
		if !isFile {
			part.Data = bytesOf(value)
		}
		if isFile || options != nil {
			part.FileName, part.ContentType = cmp.Or(options.Text("filename"), "file"), cmp.Or(options.Text("contentType"), "application/octet-stream")
		}
		parts = append(parts, part)
	}
	return parts
}

func optionProxy(c *node.Context, option item.Value) *url.URL {
	proxy := item.AsObject(option)
	if proxy == nil {
		text, _ := option.(item.String)
		return parseProxy(c, string(text))
	}
	address := &url.URL{
		Scheme: strings.TrimSuffix(cmp.Or(proxy.Text("protocol"), "http"), ":"),
		Host:   net.JoinHostPort(proxy.Text("host"), proxy.Text("port")),
	}
	if auth := item.AsObject(proxy.Get("auth")); auth != nil {
		address.User = url.UserPassword(auth.Text("username"), auth.Text("password"))
	}
	return address
}

func bufferBytes(value item.Value) ([]byte, bool) {
	numbers, ok := item.At(value, "data").(item.Array)
	if !ok || item.At(value, "type") != item.String("Buffer") {
		return nil, false
	}
	data := make([]byte, len(numbers))
	for i, number := range numbers {
		n, _ := number.(item.Number)
		data[i] = byte(n)
	}
	return data, true
}

func bufferOf(c *node.Context, data []byte) (item.Value, error) {
	const bytesPerValue = 16
	if len(data) > c.Limits.ScriptBytes/bytesPerValue {
		return nil, fault.New(fault.Limit, "a response of %d bytes does not fit the limit of %d bytes for JavaScript", len(data), c.Limits.ScriptBytes)
	}
	if err := capacity.Take(c.Ctx, bytesPerValue*len(data)); err != nil {
		return nil, err
	}
	var boxed [256]item.Value
	for n := range boxed {
		boxed[n] = item.Number(n)
	}
	numbers := make(item.Array, len(data))
	for i, b := range data {
		numbers[i] = boxed[b]
	}
	return item.NewObject(2).SetText("type", "Buffer").Set("data", numbers), nil
}
