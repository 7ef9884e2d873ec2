package policy

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/belay-engine/belay/pkg/model/yamlfile"
)

// Labels name the values by which executions can be found.
type Labels []Label

// Label is a name, and the expression that gives its value.
type Label struct {
	Name  string
	Value Expression
}

// mostLabels leaves an execution room for as many fields of custom data.
const mostLabels = 10

func hasLabels(r *Rule) bool { return r.Labels != nil }

func (labels Labels) has(name string) bool {
	return slices.ContainsFunc(labels, func(label Label) bool { return label.Name == name })
}

// TriggerLabels returns those that a trigger's rules read from its items. Of each name, the first rule that has it governs.
func (rules Rules) TriggerLabels() (labels Labels) {
	for _, r := range rules {
		for _, label := range r.Labels {
			if !labels.has(label.Name) {
				labels = append(labels, label)
			}
		}
	}
	return labels
}

// NodeLabels is TriggerLabels for any other node. A rule that names only a workflow reads its trigger alone.
func (rules Rules) NodeLabels() Labels {
	return rules.where(func(r *Rule) bool { return hasLabels(r) && (r.Match.Nodes != nil || r.Match.Types != nil) }).TriggerLabels()
}

func (r *reader) labels(n *yaml.Node) (labels Labels) {
	if n.Kind != yaml.MappingNode || len(n.Content) == 0 {
		r.Refuse(n, `labels must be a mapping, such as {order: "{{ $json.body.id }}"}`)
		return nil
	}
	for pair := range slices.Chunk(n.Content, 2) {
		name := r.name(pair[0])
		if labels.has(name) {
			r.Refuse(pair[0], "the label %s is given twice", name)
		}
		labels = append(labels, Label{name, r.expression(yamlfile.Resolved(pair[1]))})
	}
	if len(labels) > mostLabels {
		r.Refuse(n, "a rule can give at most %d labels", mostLabels)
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
