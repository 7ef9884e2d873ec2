package policy

import (
	"fmt"
	"maps"
	"net/textproto"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"
	"golang.org/x/net/http/httpguts"

	"github.com/belay-engine/belay/pkg/model/fault"
)

// reader keeps the first mistake, so that what calls it need not check each value.
type reader struct {
	mistake *Mistake
	// field is the key whose value is being read.
	field string
}

// fields maps the keys that a mapping may have to what reads their values.
type fields map[string]func(*yaml.Node)

func (r *reader) refuse(n *yaml.Node, format string, args ...any) {
	if r.mistake == nil {
		r.mistake = &Mistake{max(n.Line, 1), fmt.Sprintf(format, args...)}
	}
}

func isNull(n *yaml.Node) bool { return n.Kind == yaml.ScalarNode && n.ShortTag() == "!!null" }

func resolved(n *yaml.Node) *yaml.Node {
	if n.Kind == yaml.AliasNode {
		return n.Alias
	}
	return n
}

// fields reads a mapping, and returns the keys that it had.
func (r *reader) fields(n *yaml.Node, what string, known fields) map[string]*yaml.Node {
	given, names := map[string]*yaml.Node{}, strings.Join(slices.Sorted(maps.Keys(known)), ", ")
	if n = resolved(n); n.Kind != yaml.MappingNode {
		r.refuse(n, "%s must be a mapping, with some of these keys: %s", what, names)
		return given
	}
	for pair := range slices.Chunk(n.Content, 2) {
		switch key := pair[0]; {
		case r.mistake != nil:
		case known[key.Value] == nil || key.Kind != yaml.ScalarNode:
			r.refuse(key, "%s has no key %q; it takes %s", what, key.Value, names)
		case given[key.Value] != nil:
			r.refuse(key, "%s is given twice", key.Value)
		default:
			given[key.Value], r.field = key, key.Value
			known[key.Value](resolved(pair[1]))
		}
	}
	return given
}

// listOf reads one value or a list of them.
func listOf[T any](r *reader, n *yaml.Node, read func(*yaml.Node) T) (list []T) {
	if n.Kind != yaml.SequenceNode {
		return []T{read(n)}
	}
	if len(n.Content) == 0 || len(n.Content) > maxListed {
		r.refuse(n, "%s must list 1 to %d values", r.field, maxListed)
		return nil
	}
	for _, element := range n.Content {
		list = append(list, read(resolved(element)))
	}
	return list
}

func (r *reader) text(n *yaml.Node) string {
	if n.Kind != yaml.ScalarNode || isNull(n) || n.Value == "" {
		r.refuse(n, "%s needs a single value", r.field)
	}
	return n.Value
}

func parsed[T any](r *reader, n *yaml.Node, parse func(string) (T, error)) T {
	value, err := parse(r.text(n))
	if err != nil {
		r.refuse(n, "%s: %v", r.field, err)
	}
	return value
}

func choice[T ~string](r *reader, n *yaml.Node, choices ...T) T {
	value := T(r.text(n))
	if !slices.Contains(choices, value) {
		r.refuse(n, "%s must be one of %v, not %q", r.field, choices, value)
	}
	return value
}

// truth takes the words in any case, and also those of YAML 1.1, such as yes and off.
func (r *reader) truth(n *yaml.Node) bool {
	switch strings.ToLower(r.text(n)) {
	case "true", "yes", "on":
		return true
	case "false", "no", "off":
		return false
	}
	r.refuse(n, "%s must be true or false, not %q", r.field, n.Value)
	return false
}

const maxCount = 1_000_000

func (r *reader) count(n *yaml.Node) int {
	count, err := strconv.Atoi(r.text(n))
	if err != nil || count < 1 || count > maxCount {
		r.refuse(n, "%s must be a whole number from 1 to %d, not %q", r.field, maxCount, n.Value)
	}
	return count
}

func (r *reader) number(n *yaml.Node, least, most float64) float64 {
	number, err := strconv.ParseFloat(r.text(n), 64)
	if within := number >= least && number <= most; err != nil || !within {
		r.refuse(n, "%s must be a number from %v to %v, not %q", r.field, least, most, n.Value)
	}
	return number
}

var namePattern = regexp.MustCompile(`^[A-Za-z0-9_-]{1,64}$`)

func (r *reader) name(n *yaml.Node) string {
	if !namePattern.MatchString(r.text(n)) {
		r.refuse(n, "%s must be 1 to 64 letters, digits, '-' and '_', not %q", r.field, n.Value)
	}
	return n.Value
}

func (r *reader) header(n *yaml.Node) string {
	if r.text(n) == NoHeader {
		return NoHeader
	}
	taken := []string{"Host", "Content-Length", "Content-Type", "Transfer-Encoding", "Connection", "Authorization", "None", "False"}
	name := textproto.CanonicalMIMEHeaderKey(n.Value)
	if !httpguts.ValidHeaderFieldName(name) || slices.Contains(taken, name) {
		r.refuse(n, "header must be none, or the name of a header that can carry a key, not %q", n.Value)
	}
	return name
}

// failurePattern covers statuses, their classes, and codes in capitals, which come from other systems and cannot be listed.
var failurePattern = regexp.MustCompile(`^((http_)?[1-5]\d\d|[1-5]xx|[A-Z0-9][A-Z0-9_]{3,63})$`)

func (r *reader) failure(n *yaml.Node) string {
	words := []string{Transient, AnyFailure, string(fault.NodeFailed), string(fault.Expression), string(fault.Script), string(fault.Stopped), string(fault.Timeout)}
	if term := r.text(n); !slices.Contains(words, term) && !failurePattern.MatchString(term) {
		r.refuse(n, "%s takes a status such as 503, a class such as 5xx, a code such as ECONNRESET, or one of %v, not %q", r.field, words, term)
	}
	return n.Value
}
