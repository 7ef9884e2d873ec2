package runner

import (
	"context"
	"slices"
	"strconv"
	"time"

	"github.com/belay-engine/belay/pkg/engine"
	"github.com/belay-engine/belay/pkg/model/fault"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/model/journal"
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/pb"
)

// Draft is an execution that has not started: the first entries of a journal,
// which travel in its first task.
type Draft struct {
	runner *Runner
	since  int64
}

// Draft opens a journal, and fills in what start leaves out. Since is the
// earliest time at which any process can have drafted this execution; all that
// draft it must agree on it, and 0 is always safe.
func (e *Environment) Draft(plan *engine.Plan, start *pb.Start, since int64) Draft {
	start.Origin, start.WorkflowId, start.VersionId, start.Started = start.Id, plan.ID, plan.VersionID, time.Now().UnixNano()
	if start.Queue == "" {
		start.Queue = e.startQueue(plan)
	}
	if start.Root == "" {
		// Ids repeat on another store or after a restore, and an API may remember the keys that it saw.
		start.Root = e.Keyring.Sign(journal.FormatID(start.Id) + " " + strconv.FormatInt(since, 10))
	}
	state := journal.NewState(e.Keyring)
	state.RecordStart(start)
	draft := e.Redraft(plan, state)
	draft.since = since
	return draft
}

// Redraft goes on from a state whose replay has begun.
func (e *Environment) Redraft(plan *engine.Plan, state *journal.State) Draft {
	return Draft{runner: e.New(plan, state)}
}

func (d Draft) newTry(ctx context.Context, n *engine.Node) *try {
	return newTry(ctx, &d.runner.execution, n)
}

// Start returns the journal's first entry, which may be changed until Task.
func (d Draft) Start() *pb.Start { return d.runner.State.Start }

// Since returns the time that the draft was made with.
func (d Draft) Since() int64 { return d.since }

// Conceal keeps texts out of the journal.
func (d Draft) Conceal(secrets ...string) { d.runner.State.RecordSecrets(secrets...) }

// Accept lets a webhook decide on a call.
func (d Draft) Accept(ctx context.Context, n *engine.Node, call *node.Call) (admission node.Admission, err error) {
	defer d.runner.session.Close()
	err = d.newTry(ctx, n).call(func(c *node.Context) error {
		admission = n.Program.Webhook.Accept(c, call)
		return nil
	})
	d.Conceal(admission.Secrets...)
	return admission, err
}

// Secrets returns all that the draft conceals.
func (d Draft) Secrets() []string { return d.runner.State.Mask.Texts() }

// Task returns the execution's first task. Earlier is the journal that a replay goes on from.
func (d Draft) Task(earlier []byte) *pb.Task {
	start, env := d.runner.State.Start, d.runner.env
	d.openTrace(context.Background())
	ticket := d.takeTicket()
	if env.Observer != nil {
		env.Observer.Drafted(d.runner)
	}
	encoded := d.runner.State.Drain()
	if earlier != nil {
		encoded = slices.Concat(earlier, encoded)
	}
	return &pb.Task{
		Kind: pb.Task_KIND_START, Id: start.Id, Queue: start.Queue, WorkflowId: start.WorkflowId, Journal: encoded, Since: d.since,
		Epoch: env.Epoch(start.Id), CatalogRevision: env.Catalog.Revision(), Sender: d.runner.Sender(), Ticket: ticket,
	}
}

// Trigger records the trigger's run. The execution joins the trace of ctx.
func (d Draft) Trigger(ctx context.Context, trigger *engine.Node, items []item.Item, output int) {
	r := d.runner
	d.openTrace(ctx)
	var failure *fault.Error
	if kind := trigger.Program.Trigger; kind == node.OnParent || kind == node.OnWebhook && trigger.Program.All != nil {
		defer r.session.Close()
		t := d.newTry(ctx, trigger)
		t.Inputs = [][]item.Item{items}
		if err := t.call(trigger.Program.All); err != nil {
			failure = fault.From(err)
		}
		items = append(t.Outputs, nil)[0]
	}
	if failure != nil {
		d.Fail(trigger, failure)
		return
	}
	run := &journal.Run{Node: trigger.Name, Started: time.Now(), Outputs: make([][]item.Item, max(output+1, trigger.Program.Outputs))}
	for _, it := range items {
		it.From = nil
		run.Outputs[output] = append(run.Outputs[output], it)
	}
	r.State.RecordRun(run, 0)
	d.readLabels(ctx, trigger, run.Outputs[output])
}

// Fail is Trigger for a trigger that failed.
func (d Draft) Fail(trigger *engine.Node, failure *fault.Error) {
	failure.Node = trigger.Name
	d.runner.State.RecordRun(&journal.Run{Node: trigger.Name, Started: time.Now(), Error: failure}, 0)
}
