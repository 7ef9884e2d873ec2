package casefile

import (
	"regexp"
	"slices"
	"strconv"

	"go.yaml.in/yaml/v4"

	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/model/yamlfile"
)

// mostValues bounds what a file's aliases can expand to.
const mostValues = 5_000_000

// checkSize refuses a document whose aliases contain themselves or multiply, so that nothing else need look out for that.
func (r *reader) checkSize(root *yaml.Node) {
	values := 0
	var walk func(n *yaml.Node, depth int)
	walk = func(n *yaml.Node, depth int) {
		if values++; values > mostValues || depth > item.MaxDepth {
			r.Refuse(n, "the file passes the limit of %d values or of %d levels, with its aliases counted", mostValues, item.MaxDepth)
		}
		for _, child := range yamlfile.Resolved(n).Content {
			if r.Err() == nil {
				walk(child, depth+1)
			}
		}
	}
	walk(root, 0)
}

// entries reads a mapping whose keys the user chooses.
func (r *reader) entries(n *yaml.Node, read func(key Name, value *yaml.Node)) {
	if n.Kind != yaml.MappingNode {
		r.Refuse(n, "%s must be a mapping", r.Field)
		return
	}
	given := map[string]bool{}
	for pair := range slices.Chunk(n.Content, 2) {
		key := yamlfile.Resolved(pair[0])
		switch {
		case key.Kind != yaml.ScalarNode:
			r.Refuse(key, "a key must be a single value; put text with {{ }} in quotes")
		case key.ShortTag() == "!!merge":
			r.Refuse(key, "<< is not supported; what all cases share can stand at the top of the file")
		case given[key.Value]:
			r.Refuse(key, "%s is given twice", key.Value)
		}
		given[key.Value] = true
		read(Name{key.Value, pair[0].Line, r.atTop}, yamlfile.Resolved(pair[1]))
	}
}

var jsonNumber = regexp.MustCompile(`^-?(0|[1-9]\d*)(\.\d+)?([eE][-+]?\d+)?$`)

// value reads data. Only what JSON takes for a number is one, so a postcode such as 01234 and a date stay text.
func (r *reader) value(n *yaml.Node) item.Value {
	switch tag := n.ShortTag(); {
	case n.Kind == yaml.MappingNode:
		return r.object(n)
	case n.Kind == yaml.SequenceNode:
		list := make(item.Array, len(n.Content))
		for i, element := range n.Content {
			list[i] = r.value(yamlfile.Resolved(element))
		}
		return list
	case tag == "!!null":
		return item.Null{}
	case tag == "!!bool":
		return item.Bool(r.Truth(n))
	case (tag == "!!int" || tag == "!!float") && jsonNumber.MatchString(n.Value):
		number, _ := strconv.ParseFloat(n.Value, 64) // one that is too large is infinite, as in JSON
		return item.Exactly(number, n.Value)
	}
	return item.String(n.Value)
}

func (r *reader) object(n *yaml.Node) *item.Object {
	object := item.NewObject(len(n.Content) / 2)
	r.entries(n, func(key Name, value *yaml.Node) { object.Set(key.Text, r.value(value)) })
	return object
}

// anyText is Text for a value that may be empty.
func (r *reader) anyText(n *yaml.Node) string {
	if n.Kind != yaml.ScalarNode || yamlfile.IsNull(n) {
		return r.Text(n)
	}
	return n.Value
}

func (r *reader) name(n *yaml.Node) Name { return Name{r.Text(n), n.Line, r.atTop} }

// listOf reads one value or a list of them, which may be empty.
func listOf[T any](r *reader, n *yaml.Node, read func(*yaml.Node) T) []T {
	if n.Kind == yaml.SequenceNode && len(n.Content) == 0 {
		return []T{}
	}
	return yamlfile.ListOf(&r.Reader, n, mostValues, read)
}
