package request

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/belay-engine/belay/pkg/model/capacity"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/node/outbound"
	"github.com/belay-engine/belay/pkg/node/wire"
)

// draft is a request whose query and body are still values, so that pagination
// and a credential can add to them.
type draft struct {
	outbound.Request
	query  *item.Object
	arrays wire.ArrayFormat
	body   payload
	// secretFields are what a Custom Auth credential adds to the body.
	secretFields *item.Object
}

// newDraft starts a request. Like the other readers of parameters, it reports through c.Fail.
func newDraft(c *node.Context, method, address string) *draft {
	d := &draft{Request: outbound.Request{Method: strings.ToUpper(strings.TrimSpace(method)), Header: http.Header{}}}
	if !httpguts.ValidHeaderFieldName(d.Method) {
		c.Fail(fmt.Errorf("%q is not an HTTP method", method))
	}
	var err error
	if d.URL, err = wire.ParseURL(address, nil); err != nil {
		c.Fail(err)
	} else if login := d.URL.User; login != nil {
		password, _ := login.Password()
		d.Header.Set("Authorization", basicAuthorization(login.Username(), password))
		d.URL.User = nil
	}
	return d
}

// setHeaders replaces headers by name, whatever their case. A blank name is skipped.
func setHeaders(header http.Header, fields *item.Object) error {
	for name, value := range fields.All() {
		if name = strings.TrimSpace(name); name == "" {
			continue
		}
		if !httpguts.ValidHeaderFieldName(name) {
			return fmt.Errorf("%q cannot be the name of a header", name)
		}
		if lines := wire.HeaderValues(value); len(lines) > 0 {
			header[http.CanonicalHeaderKey(name)] = lines
		}
	}
	return nil
}

// acceptByDefault sets Accept, unless the workflow has.
func (d *draft) acceptByDefault(types string) {
	if d.Header["Accept"] == nil {
		d.Header["Accept"] = []string{types}
	}
}

func parseProxy(c *node.Context, address string) *url.URL {
	if address = strings.TrimSpace(address); address == "" {
		return nil
	}
	if !strings.Contains(address, "://") {
		address = "http://" + address
	}
	proxy, err := url.Parse(address)
	if err != nil || proxy.Hostname() == "" {
		c.Fail(errors.New("the proxy is not a URL such as http://host:3128"))
	}
	return proxy
}

// send encodes the draft and sends it as one operation. It sets the draft's Content-Type.
func (d *draft) send(c *node.Context, client *outbound.Client) (*outbound.Response, error) {
	if c.Err() != nil {
		return nil, c.Err()
	}
	request := d.Request
	request.URL = wire.WithQuery(d.URL, wire.EncodeQuery(d.query, d.arrays))
	declared := request.Header.Get("Content-Type")
	loan := capacity.Borrow(c.Ctx)
	defer loan.Shrink(0)
	if err := loan.Cover(c.Ctx, d.body.encodedSize()); err != nil {
		return nil, err
	}
	body, contentType, err := d.body.encode(declared)
	if err != nil {
		return nil, err
	}
	if d.secretFields != nil {
		whole, err := d.body.with(d.secretFields)
		if err != nil {
			return nil, err
		}
		if request.Credential.Body, contentType, err = whole.encode(declared); err != nil {
			return nil, err
		}
		// A multipart boundary is made from the secret, so it goes with the credential.
		request.Credential.Header.Set("Content-Type", contentType)
	} else if contentType != "" {
		request.Header["Content-Type"] = []string{wire.HeaderValue(contentType)}
	}
	request.Body = body
	return client.Do(c, &request)
}
