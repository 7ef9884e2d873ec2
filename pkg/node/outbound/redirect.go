package outbound

import (
	"maps"
	"net/http"
	"strings"

	"github.com/belay-engine/belay/pkg/model/fault"
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/node/wire"
)

// DefaultRedirects is how many redirects n8n follows unless told otherwise.
const DefaultRedirects = 21

// Redirects says which redirects are followed. The zero value follows none.
type Redirects struct {
	Most int
	// OnlyReads leaves the redirects of other methods unfollowed.
	OnlyReads bool
}

func (r *Request) follows(response *Response) bool {
	if r.Redirects.Most <= 0 || r.Redirects.OnlyReads && effectOf(r.Method) != node.Read {
		return false
	}
	return response.Status/100 == 3 && response.Header.Get("Location") != ""
}

// redirect turns the request into the one that a redirect asks for.
func (r *Request) redirect(response *Response) *fault.Error {
	target, err := wire.ParseURL(response.Header.Get("Location"), r.URL)
	if err != nil {
		return coded("ERR_INVALID_REDIRECT", fault.Answered, "%s redirected the call, but %v", r.URL.Host, err)
	}
	if !SameOrigin(r.URL, target) {
		r.Anonymize()
	}
	r.URL = target

	moved := response.Status == http.StatusMovedPermanently || response.Status == http.StatusFound
	if moved && r.Method == http.MethodPost || response.Status == http.StatusSeeOther && r.Method != http.MethodHead {
		r.Method, r.Body, r.Credential.Body = http.MethodGet, nil, nil
		r.Header = r.Header.Clone()
		maps.DeleteFunc(r.Header, func(name string, _ []string) bool { return strings.HasPrefix(name, "Content-") })
	}
	return nil
}
