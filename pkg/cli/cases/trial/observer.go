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

func (o observer) Attempted(*pb.Start, *engine.Node, *pb.Attempt) {}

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
