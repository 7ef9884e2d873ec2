package custom

import (
	"fmt"
	"os"
	"slices"

	"github.com/belay-engine/belay/pkg/cli"
	"github.com/belay-engine/belay/pkg/model/journal"
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/nodes"
)

// Type is a Node, whatever its parameters and its result.
type Type interface{ Spec(queue string) node.Spec }

// Main runs a worker for one queue and exits when it has drained. It has the
// flags, the environment variables, the probes and the metrics of Belay's own worker.
func Main(queue string, types ...Type) {
	specs, err := withBuiltIn(queue, types)
	if err != nil {
		fmt.Fprintln(os.Stderr, "worker:", err)
		os.Exit(2)
	}
	os.Exit(cli.Main(cli.QueueWorker(specs, queue)))
}

// withBuiltIn adds Belay's own types, because a worker compiles the whole of each workflow that it has a part in.
func withBuiltIn(queue string, types []Type) ([]node.Spec, error) {
	if queue == journal.DefaultQueue || queue == journal.ErrorQueue {
		return nil, fmt.Errorf("custom nodes need a queue of their own, and workers without them serve %q", queue)
	}
	specs := nodes.All()
	for _, t := range types {
		spec := t.Spec(queue)
		taken := slices.ContainsFunc(specs, func(other node.Spec) bool { return other.Type == spec.Type })
		if taken || spec.Type == "" || spec.Type == node.AnyType {
			return nil, fmt.Errorf("a custom node needs a Type that no other has, not %q", spec.Type)
		}
		specs = append(specs, spec)
	}
	return specs, nil
}
