package policy

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"
)

// Labels name the values by which executions can be found.
type Labels []Label

// Label is a name, and the expression that gives its value.
type Label struct {
	Name  string
	Value Expression
}

func hasLabels(r *Rule) bool { return r.Labels != nil }

func (r *reader) labels(n *yaml.Node) (labels Labels) {
	if n.Kind != yaml.MappingNode || len(n.Content) == 0 {
		r.refuse(n, `labels must be a mapping, such as {order: "{{ $json.body.id }}"}`)
		return nil
	}
	for pair := range slices.Chunk(n.Content, 2) {
		labels = append(labels, Label{r.name(pair[0]), r.expression(resolved(pair[1]))})
	}
	return labels
}

func (labels Labels) String() string {
	parts := make([]string, len(labels))
	for i, label := range labels {
		parts[i] = label.Name + " from " + label.Value.Source
	}
	return strings.Join(parts, "; ")
}
