package custom

import "testing"

func TestAWorkerThatWouldConfuseTheFleetIsRefused(t *testing.T) {
	named := func(name string) Type { return Node[struct{}, struct{}]{Type: name} }
	for what, worker := range map[string]struct {
		queue string
		types []Type
	}{
		"a shared queue":  {"default", []Type{named("acme.a")}},
		"a built-in type": {"billing", []Type{named("n8n-nodes-base.set")}},
		"a type twice":    {"billing", []Type{named("acme.a"), named("acme.a")}},
		"no type":         {"billing", []Type{named("")}},
	} {
		if _, err := withBuiltIn(worker.queue, worker.types); err == nil {
			t.Errorf("a worker with %s was let through", what)
		}
	}
}
