// Package runner carries out the engine's decisions for one execution: it
// calls the nodes, journals their operations, and parks or ends the execution.
// It knows nothing of queues or of who holds the lease.
package runner

import (
	"context"
	"errors"
	"net/netip"
	"time"

	"github.com/belay-engine/belay/pkg/engine"
	"github.com/belay-engine/belay/pkg/model/credential"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/model/journal"
	"github.com/belay-engine/belay/pkg/model/policy"
	"github.com/belay-engine/belay/pkg/model/workflow"
	"github.com/belay-engine/belay/pkg/pb"
	"github.com/belay-engine/belay/pkg/store/conversation"
	"github.com/belay-engine/belay/pkg/store/ledger"
	"github.com/belay-engine/belay/pkg/store/turn"
	"github.com/belay-engine/belay/pkg/telemetry"
)

// Settings are an installation's choices for all its executions.
type Settings struct {
	Limits   policy.Limits
	Timezone *time.Location
	// Timeout applies to workflows that set none, and MaxTimeout caps those that do. 0 is no bound.
	Timeout, MaxTimeout time.Duration
	// ErrorWorkflow handles the failures of workflows that name none.
	ErrorWorkflow string
	// Env holds the environment variables that expressions may read.
	Env *item.Object
	// HandBackEachNode makes every node a task of its own.
	HandBackEachNode bool
}

// Environment is what all the executions of a process share.
type Environment struct {
	Settings
	Catalog Catalog
	Keyring *credential.Keyring
	// Epoch returns the ledger's epoch for an execution.
	Epoch func(id uint64) string
	// Ledger holds what executions share, and Turns is where this process's executions queue for static data.
	Ledger ledger.Shared
	Turns  *turn.Waiters
	// Conversations holds the sessions of Simple Memory.
	Conversations conversation.Sessions
	// Wake hands a task to the scheduler, durably.
	Wake func(context.Context, *pb.Task) error
	// Stores returns the addresses of Belay's own stores.
	Stores func() []netip.AddrPort
	// DryRun, if set, gets each write in place of its being sent.
	DryRun func(summary, request string)
	// StandIn is nil outside `belay test`.
	StandIn StandIn
	// Policies may be nil, and then nothing is governed or paused.
	Policies *Policies
	// Observer may be nil.
	Observer Observer
	// Tracer is nil while tracing is off, and Metrics may be nil.
	Tracer  *telemetry.Tracer
	Metrics *telemetry.Metrics
}

// Catalog is what has been deployed. Its methods wait out a store that is down,
// so that an outage never fails a node.
type Catalog interface {
	Revision() uint64
	PublicURL() string
	ConsoleURL() string
	// Plan returns a version, as engine.Types.Compile does. Runnable returns a workflow's published version, or else its saved one.
	Plan(ctx context.Context, versionID string) (*engine.Plan, error)
	Runnable(ctx context.Context, workflowID string) (*engine.Plan, error)
	// Inline stores a workflow that a node gives as JSON.
	Inline(ctx context.Context, definition []byte) (*engine.Plan, error)
	Credential(ref workflow.CredentialRef, credentialType string) (*item.Object, error)
	ChangeCredential(ctx context.Context, ref workflow.CredentialRef, credentialType string, change func(*item.Object) (*item.Object, error)) error
	Variables() *item.Object
	// StaticData returns the stored revision too. SaveStaticData does nothing unless the change replaces that revision.
	StaticData(ctx context.Context, plan *engine.Plan) (*item.Object, uint64, error)
	SaveStaticData(ctx context.Context, workflowID string, change *pb.StaticData) error
	Remember(ctx context.Context, workflowID, key string, change func([]byte) ([]byte, error)) error
}

// Observer follows executions as they go. A try and a sub-node's call hold no secrets; a run does, until the mask hides them.
type Observer interface {
	// Drafted comes before an execution's first task is published, and may come again for the same execution.
	Drafted(*Runner)
	Tried(*pb.Start, *engine.Node, *pb.Attempt)
	Called(*pb.Start, *pb.SubCall)
	Ran(*pb.Start, *engine.Node, *journal.Run, *journal.Mask)
	// Released follows the commit of a park or of the end.
	Released(*Runner)
}

// ErrLeaseLost means that another worker owns the execution now.
var ErrLeaseLost = errors.New("the lease was lost")

// Lease is the right to write an execution's journal.
type Lease interface {
	// Write appends part, which may be empty, and replaces the head unless that
	// is nil. It returns once they are durable. Any error is final.
	Write(part pb.Pieces, head *pb.Head, release bool) error
	// Fresh reports whether the lease cannot have run out yet.
	Fresh() bool
	// Hold says how much memory the execution holds, and waits until the worker can spare it.
	Hold(ctx context.Context, bytes int)
}

// Zone returns the time zone that a workflow runs in.
func (s *Settings) Zone(plan *engine.Plan) *time.Location {
	if plan.Settings.Timezone != nil {
		return plan.Settings.Timezone
	}
	return s.Timezone
}

func (s *Settings) timeout(plan *engine.Plan) time.Duration {
	timeout := plan.Settings.Timeout
	if timeout == 0 {
		timeout = s.Timeout
	}
	if timeout > 0 && s.MaxTimeout > 0 {
		return min(timeout, s.MaxTimeout)
	}
	return max(timeout, 0)
}

// ErrorWorkflowPlan returns the version of an error workflow that a failure would start.
func (e *Environment) ErrorWorkflowPlan(ctx context.Context, workflowID string) (*engine.Plan, error) {
	plan, err := e.Catalog.Runnable(ctx, workflowID)
	if err == nil && !plan.HandlesFailures() {
		err = errors.New("workflow " + workflowID + " has no Error Trigger")
	}
	return plan, err
}
