package trial

import (
	"slices"
	"time"

	"github.com/belay-engine/belay/pkg/cli/cases/casefile"
	"github.com/belay-engine/belay/pkg/engine"
	"github.com/belay-engine/belay/pkg/model/journal"
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/pb"
	"github.com/belay-engine/belay/pkg/worker/runner"
)

// observer implements runner.Observer.
type observer struct{ *world }

func (o observer) Tried(*pb.Start, *engine.Node, *pb.Attempt) {}

func (o observer) Called(*pb.Start, *pb.SubCall) {}

func (o observer) Ran(_ *pb.Start, n *engine.Node, _ *journal.Run, _ *journal.Mask) {
	o.lastNode.Store(&n.Name)
}

func (o observer) Drafted(r *runner.Runner) {
	o.locked(func() {
		if _, known := o.chains[r.State.Start.Root]; !known {
			o.note(r)
		}
	})
}

func (o observer) Released(r *runner.Runner) {
	o.changing(func() {
		o.note(r)
		if wait := r.State.Park.GetCallNode(); wait != "" && !o.linked[r.ResumeURL()] {
			o.linked[r.ResumeURL()] = true
			o.planResume(r.Plan, r.Plan.Compiled(wait), r.ResumeURL())
		}
		for _, call := range r.State.Unanswered() {
			o.planAnswer(r, call)
		}
	})
}

func (o observer) note(r *runner.Runner) {
	if o.ctx.Err() != nil {
		return // the result has been taken
	}
	root, executions := r.State.Start.Root, &o.result.Executions
	if _, known := o.chains[root]; !known {
		o.chains[root], *executions = len(*executions), append(*executions, nil)
	}
	(*executions)[o.chains[root]] = &Execution{r.State.Summary(r.Plan.Name), r.State}
}

// planResume gives a wait that has just begun the first of the case's calls that fits it.
func (o observer) planResume(plan *engine.Plan, wait *engine.Node, url string) {
	at := slices.IndexFunc(o.result.Unused, func(resume casefile.Resume) bool {
		return resume.Node.Text == "" || Place{plan.Name, wait.Name}.Is(resume.Node.Text)
	})
	if at < 0 {
		return
	}
	resume := o.result.Unused[at]
	o.result.Unused = slices.Delete(o.result.Unused, at, at+1)
	o.queue.add(&message{act: func() {
		o.call(url, wait, resume.Request, func(response node.Response) { o.result.Resumed = append(o.result.Resumed, response) })
	}}, time.Now().Add(resume.After))
}

// planAnswer gives the case's word, if it has one, on a tool's call that waits.
func (o observer) planAnswer(r *runner.Runner, call *pb.Operation) {
	fits := func(approval casefile.Approval) bool { return Place{r.Plan.Name, call.SubNode}.Is(approval.Tool.Text) }
	at := slices.IndexFunc(o.trial.Approvals, fits)
	if at < 0 || o.linked[call.Approval.Id] {
		return
	}
	o.linked[call.Approval.Id], o.result.Unasked = true, slices.DeleteFunc(o.result.Unasked, fits)
	word := &pb.Resumption{Approval: call.Approval.Id, Approves: o.trial.Approvals[at].Approves, At: time.Now().UnixNano()}
	start := r.State.Start
	task := &pb.Task{
		Kind: pb.Task_KIND_CALL, Id: start.Id, Queue: start.Queue, WorkflowId: start.WorkflowId,
		Signal: &pb.Signal{Slot: call.Slot, Resumption: word, Caller: &pb.Caller{}},
	}
	o.queue.add(&message{data: pb.Encode(task)}, time.Now())
}
