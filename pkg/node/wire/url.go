package wire

import (
	"errors"
	"fmt"
	"net/url"
	"strings"
)

// ParseURL reads an http or https URL as leniently as a browser does, escaping
// what may not travel bare. A relative URL is resolved against base, if that is
// set. Errors do not quote the URL, which may hold a secret.
func ParseURL(text string, base *url.URL) (*url.URL, error) {
	text, _, _ = strings.Cut(strings.TrimSpace(text), "#")
	if text == "" {
		return nil, errors.New("the URL is empty")
	}
	address, query, hasQuery := strings.Cut(text, "?")
	pathStart := 0
	if scheme, rest, ok := strings.Cut(address, "//"); ok && !strings.Contains(scheme, "/") {
		authority, _, _ := strings.Cut(rest, "/")
		pathStart = len(scheme) + len("//") + len(authority)
	}
	parsed, err := url.Parse(address[:pathStart] + escapeBare(address[pathStart:], "\"<>`{}|^\\%"))
	if err != nil {
		return nil, errors.New("the URL has an invalid host or port")
	}
	parsed.RawQuery, parsed.ForceQuery = escapeBare(query, `"<>'`), hasQuery
	if base != nil {
		parsed = base.ResolveReference(parsed)
	} else if strings.Contains(parsed.Path, "/.") {
		parsed = parsed.ResolveReference(parsed)
	}
	if parsed.Scheme != "http" && parsed.Scheme != "https" || parsed.Hostname() == "" {
		return nil, errors.New("the URL must start with http:// or https:// and a host")
	}
	parsed.Host = strings.ToLower(parsed.Host)
	return parsed, nil
}

// escapeBare escapes spaces, non-ASCII bytes and the given characters, and
// drops tabs and line breaks. An escape that is already there stays.
func escapeBare(text, unsafe string) string {
	var out strings.Builder
	out.Grow(len(text))
	for i := range len(text) {
		switch b := text[i]; {
		case b == '\t' || b == '\n' || b == '\r':
		case b == '%' && i+2 < len(text) && isHex(text[i+1]) && isHex(text[i+2]):
			out.WriteByte(b)
		case b <= ' ' || b > '~' || strings.IndexByte(unsafe, b) >= 0:
			fmt.Fprintf(&out, "%%%02X", b)
		default:
			out.WriteByte(b)
		}
	}
	return out.String()
}

func isHex(b byte) bool { return strings.IndexByte("0123456789abcdefABCDEF", b) >= 0 }

// WithQuery returns a URL with an encoded query added to its own.
func WithQuery(address *url.URL, query string) *url.URL {
	if query == "" {
		return address
	}
	extended := *address
	if extended.RawQuery != "" {
		extended.RawQuery += "&"
	}
	extended.RawQuery += query
	return &extended
}
