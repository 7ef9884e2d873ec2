package expr

import (
	"context"
	"time"

	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/model/journal"
	"github.com/belay-engine/belay/pkg/model/policy"
	"github.com/belay-engine/belay/pkg/model/workflow"
)

// Execution is what all the expressions of one execution share.
type Execution struct {
	ID string
	// Manual is true for a run started by hand, which n8n calls test mode.
	Manual   bool
	Workflow *workflow.Workflow
	Timezone *time.Location
	Runs     *journal.Runs
	// Viewpoint is set while an undo runs.
	Viewpoint *journal.Viewpoint
	Limits    *policy.Limits
	// Vars is $vars, and Env holds the environment variables that are allowed by name.
	Vars, Env *item.Object
	// Session is the execution's own JavaScript state.
	Session *Session
}

// Scope is what one expression or script sees. The scopes of one execution
// may be used from several goroutines at once, but each by only one.
type Scope struct {
	*Execution
	// Ctx ends when the execution times out or is stopped. Evaluation then
	// returns context.Cause(Ctx) at once.
	Ctx      context.Context
	Node     *workflow.Node
	RunIndex int
	// Inputs holds each input's items, also under Execute Once; Sources says where each came from.
	Inputs  [][]item.Item
	Sources []journal.Source
	// Index is the current item's place in the first input that has items.
	Index int
	// Extra holds further variables by their full names, such as $response.
	Extra *item.Object
	// Arguments are those of a tool's call, which $fromAI reads. They are nil in any other node.
	Arguments *item.Object
	World     World
}

// World is all that a script may learn or change outside its items. What it
// reads here is journaled, so that a repeat makes the same calls.
type World interface {
	// Now and Random are the only clock and source of chance.
	Now() time.Time
	Random() uint64
	// IdempotencyKey is the key that the item's next operation will carry.
	IdempotencyKey() string
	ResumeURL() string
	// StaticData returns the workflow's static data: "global", and "node:" and a name for each node.
	StaticData() (*item.Object, error)
	SetStaticData(*item.Object)
	// CustomData is $execution.customData.
	CustomData() *item.Object
	SetCustomData(key, value string)
	// Log keeps a line of console output with the execution.
	Log(line string)
}

// TimeSkipper is a World in which a script's timers move the clock on, and nobody waits.
type TimeSkipper interface{ Skip(time.Duration) }

// Items returns the first input that has items.
func (s *Scope) Items() []item.Item {
	for _, items := range s.Inputs {
		if len(items) > 0 {
			return items
		}
	}
	return nil
}

// Item returns the current item, or an empty one.
func (s *Scope) Item() item.Item {
	if items := s.Items(); s.Index < len(items) {
		return items[s.Index]
	}
	return item.Empty()
}
