package casefile

import (
	"encoding/base64"
	"errors"
	"net/http"
	"net/netip"
	"strings"

	"go.yaml.in/yaml/v4"
	"golang.org/x/net/http/httpguts"

	"github.com/belay-engine/belay/pkg/expr/seal"
	"github.com/belay-engine/belay/pkg/model/yamlfile"
)

func (r *reader) request(request *Request) yamlfile.Fields {
	known := r.content(&request.Content)
	known["method"] = func(n *yaml.Node) { request.Method = strings.ToUpper(r.Text(n)) }
	known["path"] = func(n *yaml.Node) { request.Path = strings.Trim(r.Text(n), "/") }
	known["address"] = func(n *yaml.Node) { request.Address = yamlfile.Parsed(&r.Reader, n, netip.ParseAddr).String() }
	known["query"] = func(n *yaml.Node) { request.Query = r.object(n) }
	known["claims"] = func(n *yaml.Node) { request.Claims = r.object(n) }
	known["signature"] = func(n *yaml.Node) { request.Signature = r.signature(n, request.Signature) }
	return known
}

func (r *reader) content(content *Content) yamlfile.Fields {
	return yamlfile.Fields{
		"headers": func(n *yaml.Node) { content.Header = r.headers(n, content.Header) },
		"body":    func(n *yaml.Node) { content.Body, content.Raw = r.value(n), nil },
		"raw":     func(n *yaml.Node) { content.Body, content.Raw = nil, r.raw(n) },
		"file":    func(n *yaml.Node) { content.Body, content.Raw = nil, yamlfile.Parsed(&r.Reader, n, r.open) },
	}
}

func (r *reader) checkOneBody(given map[string]*yaml.Node) {
	var first string
	for _, key := range []string{"body", "raw", "file"} {
		switch {
		case given[key] == nil:
		case first != "":
			r.Refuse(given[key], "%s and %s both give the body; keep one", first, key)
		default:
			first = key
		}
	}
}

// headers adds to a copy of the earlier ones.
func (r *reader) headers(n *yaml.Node, earlier http.Header) http.Header {
	header := earlier.Clone()
	if header == nil {
		header = http.Header{}
	}
	r.entries(n, func(key Name, value *yaml.Node) {
		r.Field = "the header " + key.Text
		if !httpguts.ValidHeaderFieldName(key.Text) {
			r.Refuse(value, "%q cannot be the name of a header", key.Text)
		}
		header[http.CanonicalHeaderKey(key.Text)] = listOf(r, value, r.anyText)
	})
	return header
}

func (r *reader) raw(n *yaml.Node) []byte {
	if n.ShortTag() != "!!binary" {
		return append([]byte{}, r.anyText(n)...)
	}
	return yamlfile.Parsed(&r.Reader, n, func(text string) ([]byte, error) {
		return base64.StdEncoding.DecodeString(strings.Join(strings.Fields(text), ""))
	})
}

// signature changes a copy of the earlier one, if there is one.
func (r *reader) signature(n *yaml.Node, earlier *Signature) *Signature {
	if yamlfile.IsNull(n) {
		return nil
	}
	s := Signature{Algorithm: "sha256"}
	if earlier != nil {
		s = *earlier
	}
	r.Fields(n, "signature", yamlfile.Fields{
		"header":    func(n *yaml.Node) { s.Header = r.Text(n) },
		"secret":    func(n *yaml.Node) { s.Secret = r.Text(n) },
		"algorithm": func(n *yaml.Node) { s.Algorithm = yamlfile.Parsed(&r.Reader, n, parseAlgorithm) },
		"encoding":  func(n *yaml.Node) { s.Base64 = yamlfile.Choice(&r.Reader, n, "hex", "base64") == "base64" },
		"prefix":    func(n *yaml.Node) { s.Prefix = r.anyText(n) },
		"before":    func(n *yaml.Node) { s.Before = r.anyText(n) },
	})
	if s.Header == "" || s.Secret == "" {
		r.Refuse(n, "signature needs a header and a secret")
	}
	return &s
}

func parseAlgorithm(name string) (string, error) {
	if _, known := seal.HashNamed(name); !known {
		return "", errors.New("give the name of a hash, such as sha256, sha1 or sha512")
	}
	return name, nil
}
