// Package node is the contract between a node type and the engine.
//
// A node type says what to do with one item, or with all of them. Retries, On
// Error, idempotency keys, the journal and lineage belong to the engine. A
// node's function may be called again for the same item, after a failed try or
// a crash, so it touches the outside world only through Context.Do and reads
// time and chance only through Context.World.
package node

import (
	"fmt"

	"github.com/belay-engine/belay/pkg/model/fault"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/model/policy"
)

// Spec describes a node type once, for defaults, validation and the reference page.
type Spec struct {
	// Type is n8n's name for it, such as "n8n-nodes-base.set".
	Type string
	// Name is what the editor calls it.
	Name     string
	Versions []float64
	// Doc is Markdown for the reference page.
	Doc        string
	Parameters []Parameter
	// ToolOf is set in the spec of a node's tool form, and is that node's Type.
	ToolOf string
	// Queue, if set, is the only queue whose workers run nodes of this type.
	Queue string
	// Compile runs once for each node of a workflow version.
	Compile func(*Config) (Program, error)
	// Adopt is set only in the spec of AnyType. It gets each enabled node with what
	// its own type made of it, a program or a refusal, and has the last word.
	Adopt func(config *Config, native Program, refusal error) (Program, error)
}

// AnyType is the type of the spec that takes on what the others refuse.
const AnyType = "*"

// Parameter describes one parameter. Several may share a path, for different versions or modes.
type Parameter struct {
	// Path is the parameter's keys joined by dots, such as "options.timeout".
	Path    string
	Doc     string
	Default item.Value
	// Choices, if set, are the values that Belay runs; any other is refused by name.
	Choices []string
	// Since and Before, if set, bound the versions that have the parameter.
	Since, Before float64
	// When, if set, names parameters listed earlier and the values for which this one applies.
	When When
}

// When maps a parameter's path to values, as text.
type When map[string][]string

// Program is a compiled node. Executions share it, so it must not change.
type Program struct {
	// Inputs and Outputs default to 1. Outputs does not count the error output.
	Inputs, Outputs int
	// Required lists the inputs without whose data a node of several inputs does
	// not run. With none listed, any one input will do once nothing else can run.
	Required []int

	// Each runs once for each item, and All once for the whole input. Set one.
	Each, All func(*Context) error
	// Parallel lets Each run for several items at once, and go on with the rest after one fails.
	Parallel bool
	// Width, if set, is the most items that a Parallel node has under way.
	Width int
	// InOrder holds the next item back while one waits for another try.
	InOrder bool
	// FailsAsOne makes a failure of All one item under Continue. An error output always gets every input item.
	FailsAsOne bool
	// Rejects, if set, is the output by which a failed item leaves under Continue,
	// unchanged. A condition that could not be tested must not pass for true.
	Rejects int
	// Details, if set, gives what a failed item holds under `details`, beside its `error`, or nil.
	Details func(failure *fault.Error, itemIndex int) *item.Object
	// Retry applies when the node has no Retry On Fail.
	Retry policy.Retry

	// Trigger is set if the node starts executions. Its items are the
	// execution's input, which All, if set, may check and reshape.
	Trigger  Trigger
	Webhook  *Webhook
	Schedule Schedule
	// Delegated is true if the user's n8n runs the node, or forwards its events.
	Delegated bool
	// Wakeable is true for a node that gives out Host.WakeURL.
	Wakeable bool
	// ReturnsAllRuns is true for a trigger whose parent gets every run of the last node.
	ReturnsAllRuns bool
	// Responds is true for a node that answers the webhook's caller.
	Responds bool
	// Script is what is known of the node's JavaScript, if it runs any.
	Script Script
	// Service is set for a sub-node that a native node can call.
	Service Service
	// Children are the ids of the workflows that the node is known to run.
	Children []string
}

// Script says what a node's JavaScript may do, as far as its text shows.
type Script struct {
	// Lack names what the script uses and Belay lacks, for which the node is refused or delegated.
	Lack string
	// SharesState is true if the items of a run leave each other things, such as globals.
	SharesState    bool
	MayCall        bool
	UsesStaticData bool
}

// Trigger is what starts an execution at a node.
type Trigger int

// The kinds of trigger.
const (
	NoTrigger Trigger = iota
	OnManual
	OnWebhook
	OnSchedule
	OnFailure
	OnParent
)

// UnsupportedError is something that n8n runs and Belay cannot.
type UnsupportedError struct{ What string }

func (e *UnsupportedError) Error() string { return e.What + " is not supported" }

// Unsupported returns an UnsupportedError. Any other error from Compile means that the node is invalid.
func Unsupported(format string, args ...any) error {
	return &UnsupportedError{fmt.Sprintf(format, args...)}
}
