package engine_test

import (
	"errors"
	"math"
	"testing"
	"time"

	"github.com/belay-engine/belay/internal/sketch"
	"github.com/belay-engine/belay/pkg/engine"
	"github.com/belay-engine/belay/pkg/model/fault"
	"github.com/belay-engine/belay/pkg/model/journal"
	"github.com/belay-engine/belay/pkg/model/policy"
	"github.com/belay-engine/belay/pkg/pb"
)

func TestWaitOrPark(t *testing.T) {
	plan := compile(t, sketch.Series(sketch.Request("Pay", "POST", "http://shop.example")))
	soon, late := epoch.Add(time.Second/2), epoch.Add(time.Minute)
	const waits, over = pb.Park_Kind(-1), pb.Park_KIND_UNSPECIFIED
	for name, test := range map[string]struct {
		hold engine.Hold
		at   engine.Moment
		want pb.Park_Kind
	}{
		"a short delay is sat out":          {engine.Hold{Kind: engine.HoldForRetry, Due: soon}, engine.Moment{}, waits},
		"a long one parks":                  {engine.Hold{Kind: engine.HoldForRetry, Due: late}, engine.Moment{}, pb.Park_KIND_TIMER},
		"a draining worker hands over":      {engine.Hold{Kind: engine.HoldForTime, Due: soon}, engine.Moment{Draining: true}, pb.Park_KIND_HAND_OVER},
		"a stop ends a wait":                {engine.Hold{Kind: engine.HoldForCall}, engine.Moment{Interrupted: true}, over},
		"but not that for a child's report": {engine.Hold{Kind: engine.HoldForChild}, engine.Moment{Interrupted: true}, pb.Park_KIND_CHILD},
		"a call is waited for parked":       {engine.Hold{Kind: engine.HoldForCall, Due: soon}, engine.Moment{}, pb.Park_KIND_CALL},
		"a pause parks":                     {engine.Hold{Kind: engine.HoldForPause, Due: epoch, PausedBy: "host shop"}, engine.Moment{}, pb.Park_KIND_PAUSED},
		"a line that moves is polled":       {engine.Hold{Kind: engine.HoldForPoll, Due: soon}, engine.Moment{}, waits},
		"one that has stalled parks":        {engine.Hold{Kind: engine.HoldForPoll, Due: soon}, engine.Moment{Stalled: time.Minute}, pb.Park_KIND_TIMER},
	} {
		work := engine.NewWork(&engine.Step{Node: plan.Compiled("Pay"), Sources: []journal.Source{{}}}, begun(1).Runs)
		work.Take(epoch)
		work.Hold(&test.hold)
		test.at.Now = epoch
		park, isOver := work.Idle(test.at)
		got := park.GetKind()
		if !isOver {
			got = waits
		}
		same(t, name, got, test.want)
	}
}

func TestWhatAParkMeansForTheCallerAndTheDeadline(t *testing.T) {
	deadline := epoch.Add(time.Hour)
	for name, test := range map[string]struct {
		park    *pb.Park
		waits   time.Duration
		release engine.Release
		until   int64
	}{
		"a short wait":           {&pb.Park{Kind: pb.Park_KIND_TIMER, Until: 5}, time.Minute, engine.KeepCaller, 5},
		"a long wait":            {&pb.Park{Kind: pb.Park_KIND_TIMER, Until: math.MaxInt64}, 2 * time.Hour, engine.AnswerNow, deadline.UnixNano()},
		"a call":                 {&pb.Park{Kind: pb.Park_KIND_CALL}, 0, engine.AnswerNow, deadline.UnixNano()},
		"a pause":                {&pb.Park{Kind: pb.Park_KIND_PAUSED}, 0, engine.AnswerPaused, 0},
		"a child":                {&pb.Park{Kind: pb.Park_KIND_CHILD}, 0, engine.KeepCaller, 0},
		"a child that is paused": {&pb.Park{Kind: pb.Park_KIND_CHILD, ChildPausedBy: "host shop"}, 0, engine.AnswerPaused, 0},
	} {
		same(t, name, engine.ReleaseOf(test.park, epoch.Add(test.waits), epoch), test.release)
		engine.BoundPark(test.park, deadline, epoch)
		same(t, name, test.park.Until, test.until)
	}
}

func TestAPauseHoldsTheSubWorkflowsBelowIt(t *testing.T) {
	inForce := policy.InForce{Pauses: []string{"workflow top"}}
	same(t, "a grandchild", engine.PauseOf(inForce, &pb.Start{Ancestors: []*pb.Ancestor{{WorkflowId: "top"}, {WorkflowId: "middle"}}}), "workflow top")
	same(t, "another's child", engine.PauseOf(inForce, &pb.Start{Ancestors: []*pb.Ancestor{{WorkflowId: "middle"}}}), "")
}

func TestAnUnrunnableWorkflowIsGivenUpInTheEnd(t *testing.T) {
	var park *pb.Park
	var failure *fault.Error
	now := epoch
	for looks := 0; failure == nil && looks < 100; looks++ {
		if park, failure = engine.Unrunnable(park, errors.New("no such node type"), now); park != nil {
			now = time.Unix(0, park.Until)
		}
	}
	same(t, "the code", failure.Code, fault.Unrunnable)
	same(t, "the time", now.Sub(epoch), engine.UnrunnableFor)
}

func TestWhatATaskDoesToAParkedExecution(t *testing.T) {
	forChild := &pb.Park{Kind: pb.Park_KIND_CHILD, Number: 2}
	forPausedChild := &pb.Park{Kind: pb.Park_KIND_CHILD, Number: 2, ChildPausedBy: "host api"}
	news := &pb.Task{Kind: pb.Task_KIND_CHILD_PAUSED}
	for name, c := range map[string]struct {
		visit              engine.Visit
		wakes, republishes bool
	}{
		"its own wake-up":          {engine.Visit{Task: &pb.Task{Kind: pb.Task_KIND_WAKE, Park: 2}, Park: forChild}, true, true},
		"an earlier wake-up":       {engine.Visit{Task: &pb.Task{Kind: pb.Task_KIND_WAKE, Park: 1}, Park: forChild}, false, true},
		"any task after a stop":    {engine.Visit{Task: &pb.Task{Kind: pb.Task_KIND_WAKE, Park: 1}, Park: forChild, Stopped: true}, true, true},
		"a child's end":            {engine.Visit{Task: &pb.Task{Kind: pb.Task_KIND_CHILD_ENDED}, Park: forPausedChild}, true, true},
		"news of a pause":          {engine.Visit{Task: news, Park: forChild}, true, false},
		"that news, after a stop":  {engine.Visit{Task: news, Park: forChild, Stopped: true}, false, false},
		"the same news again":      {engine.Visit{Task: news, Park: forPausedChild}, false, false},
		"that news, after a crash": {engine.Visit{Task: news, Park: forPausedChild, Redelivered: true}, false, true},
	} {
		if wakes, republishes := c.visit.Wakes(), c.visit.Republishes(); wakes != c.wakes || republishes != c.republishes {
			t.Errorf("%s: wakes %t, republishes %t", name, wakes, republishes)
		}
	}
}
