package outbound

import (
	"maps"
	"net/http"
	"strconv"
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

// statusStopped marks the recorded result of a call that was redirected to a paused host. What has been sent is
// then done, and the rest of the way is an operation of its own, which waits for the pause like any other.
const statusStopped = 0

func stoppedAt(redirects []*Response) *Response {
	stopped := &Response{Status: statusStopped, Header: http.Header{}}
	for _, redirect := range redirects {
		stopped.Header.Add("Location", strconv.Itoa(redirect.Status)+" "+redirect.Header.Get("Location"))
	}
	return stopped
}

// after returns the request that goes on from where a call has stopped.
func (r *Request) after(stopped *Response) (*Request, *fault.Error) {
	rest := *r
	for _, hop := range stopped.Header.Values("Location") {
		number, location, _ := strings.Cut(hop, " ")
		status, _ := strconv.Atoi(number) // only stoppedAt writes these
		if failure := rest.redirect(&Response{Status: status, Header: http.Header{"Location": {location}}}); failure != nil {
			return nil, failure
		}
		rest.Redirects.Most--
	}
	return &rest, nil
}
