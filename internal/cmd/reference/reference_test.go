package main

import (
	"testing"

	"github.com/belay-engine/belay/pkg/nodes"
)

func TestEveryNodeIsDescribed(t *testing.T) {
	anchors := map[string]bool{anchor("Credentials"): true}
	for _, spec := range nodes.All() {
		if spec.Doc == "" || anchors[anchor(spec.Name)] {
			t.Errorf("%s needs a Doc and a name of its own", spec.Type)
		}
		anchors[anchor(spec.Name)] = true
		for _, parameter := range spec.Parameters {
			if parameter.Doc == "" {
				t.Errorf("%s: parameter %s has no Doc", spec.Type, parameter.Path)
			}
		}
	}
}
