package policy

import (
	"net/textproto"
	"regexp"
	"slices"
	"strconv"

	"go.yaml.in/yaml/v4"
	"golang.org/x/net/http/httpguts"

	"github.com/belay-engine/belay/pkg/model/fault"
	"github.com/belay-engine/belay/pkg/model/yamlfile"
)

// reader reads the values that are particular to a policy file.
type reader struct{ yamlfile.Reader }

// listOf reads one value or a list of them.
func listOf[T any](r *reader, n *yaml.Node, read func(*yaml.Node) T) []T {
	return yamlfile.ListOf(&r.Reader, n, maxListed, read)
}

const maxCount = 1_000_000

func (r *reader) count(n *yaml.Node) int { return r.Whole(n, 1, maxCount) }

func (r *reader) number(n *yaml.Node, least, most float64) float64 {
	number, err := strconv.ParseFloat(r.Text(n), 64)
	if within := number >= least && number <= most; err != nil || !within {
		r.Refuse(n, "%s must be a number from %v to %v, not %q", r.Field, least, most, n.Value)
	}
	return number
}

var namePattern = regexp.MustCompile(`^[A-Za-z0-9_-]{1,64}$`)

func (r *reader) name(n *yaml.Node) string {
	if !namePattern.MatchString(r.Text(n)) {
		r.Refuse(n, "%s must be 1 to 64 letters, digits, '-' and '_', not %q", r.Field, n.Value)
	}
	return n.Value
}

func (r *reader) header(n *yaml.Node) string {
	if r.Text(n) == NoHeader {
		return NoHeader
	}
	taken := []string{"Host", "Content-Length", "Content-Type", "Transfer-Encoding", "Connection", "Authorization", "None", "False"}
	name := textproto.CanonicalMIMEHeaderKey(n.Value)
	if !httpguts.ValidHeaderFieldName(name) || slices.Contains(taken, name) {
		r.Refuse(n, "header must be none, or the name of a header that can carry a key, not %q", n.Value)
	}
	return name
}

// failurePattern covers statuses, their classes, and codes in capitals, which come from other systems and cannot be listed.
var failurePattern = regexp.MustCompile(`^((http_)?[1-5]\d\d|[1-5]xx|[A-Z0-9][A-Z0-9_]{3,63})$`)

func (r *reader) failure(n *yaml.Node) string {
	words := []string{Transient, AnyFailure, string(fault.NodeFailed), string(fault.Expression), string(fault.Script), string(fault.Stopped), string(fault.Timeout)}
	if term := r.Text(n); !slices.Contains(words, term) && !failurePattern.MatchString(term) {
		r.Refuse(n, "%s takes a status such as 503, a class such as 5xx, a code such as ECONNRESET, or one of %v, not %q", r.Field, words, term)
	}
	return n.Value
}
