package journal

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/pb"
)

// The bounds on an execution's labels, which keep its summary within a message's headers.
const (
	MostLabels      = 20
	labelNameBytes  = 64
	labelValueBytes = 256
)

// Label is a name and a value by which executions are found. The zero Label is none.
type Label struct{ Name, Value string }

// ParseLabel reads NAME=VALUE. It refuses what no label can be, so that finding nothing means that there is nothing.
func ParseLabel(text string) (Label, error) {
	name, value, _ := strings.Cut(text, "=")
	switch {
	case name == "" || value == "":
		return Label{}, fmt.Errorf("must be a label's name and its value, such as order=1234, not %.80q", text)
	case len(name) > labelNameBytes || len(value) > labelValueBytes:
		return Label{}, fmt.Errorf("is too long: a label's name has at most %d bytes, and its value %d", labelNameBytes, labelValueBytes)
	}
	return Label{name, value}, nil
}

// RecordLabels gives the execution labels, unless it has them already. A later value replaces an earlier one.
func (s *State) RecordLabels(values *item.Object) {
	if fresh := s.freshLabels(values); len(fresh) > 0 {
		s.record(&pb.Entry{Fact: &pb.Entry_Labels{Labels: &pb.Labels{Values: fresh}}})
	}
}

// freshLabels returns what the values would change, as it is shown: with no secret, and within the bounds.
func (s *State) freshLabels(values *item.Object) map[string]string {
	fresh := map[string]string{}
	for name, value := range values.All() {
		name, text := s.Mask.Hide(name), cutLabel(s.Mask.Hide(item.Text(value)), labelValueBytes)
		name = cutLabel(name, labelNameBytes)
		_, known := s.Labels[name]
		hasRoom := known || len(s.Labels) < MostLabels
		if hasRoom && name != "" && !strings.Contains(name, "=") && text != "" && s.Labels[name] != text {
			fresh[name] = text
		}
	}
	return fresh
}

// cutLabel marks what it cuts, so that a long value is never taken for the shorter one that it begins with.
func cutLabel(text string, most int) string {
	const mark = "…"
	if text = strings.ToValidUTF8(text, "\uFFFD"); len(text) > most {
		return strings.ToValidUTF8(text[:most-len(mark)], "") + mark
	}
	return text
}

// addLabels makes a new map, because summaries share the old one.
func (s *State) addLabels(fresh map[string]string) {
	labels := make(map[string]string, len(s.Labels)+len(fresh))
	maps.Copy(labels, s.Labels)
	for _, name := range slices.Sorted(maps.Keys(fresh)) {
		if _, known := labels[name]; known || len(labels) < MostLabels {
			labels[name] = fresh[name]
		}
	}
	s.Labels = labels
}
