package console

import (
	"github.com/belay-engine/belay/pkg/client"
	"github.com/belay-engine/belay/pkg/engine"
	"github.com/belay-engine/belay/pkg/model/fault"
	"github.com/belay-engine/belay/pkg/model/journal"
	"github.com/belay-engine/belay/pkg/operator/view"
)

// course is how an execution has gone, run by run. Every part of its page takes its words from here, so they all agree.
type course struct {
	execution client.Execution
	journal   *journal.State
	// runs and byNode leave out those that only hand a result to an undo.
	runs   []*view.Run
	byNode map[string][]*view.Run
}

func courseOf(execution client.Execution, contents *view.Contents) *course {
	c := &course{execution: execution, journal: contents.State, byNode: map[string][]*view.Run{}}
	for _, run := range contents.Runs() {
		if !run.IsUndoInput() {
			c.runs, c.byNode[run.Node] = append(c.runs, run), append(c.byNode[run.Node], run)
		}
	}
	return c
}

func (c *course) ended() bool { return c.journal.End != nil }

func stateOfFailure(code fault.Code) state {
	if engine.IsStop(code) {
		return state{"canceled", "Stopped"}
	}
	return state{"error", "Failed"}
}

func stateOfHandled(failures int) state {
	if failures > 0 {
		return state{"handled", counted(failures, "failure") + " handled"}
	}
	return state{"success", "Succeeded"}
}

func (c *course) stateOfRun(run *view.Run) state {
	switch {
	case run.Error != nil:
		return stateOfFailure(run.Error.Code)
	case !run.Unfinished:
		return stateOfHandled(run.Handled)
	case c.ended():
		return state{"canceled", "Cut short"}
	case c.execution.Status == client.Waiting:
		return outcome(c.execution)
	}
	return state{"open", "Under way"}
}

func (c *course) stateOfNode(name string) state {
	runs, handled := c.byNode[name], 0
	for _, run := range runs {
		if run.Error != nil || run.Unfinished {
			return c.stateOfRun(run)
		}
		handled += run.Handled
	}
	switch end := c.journal.End; {
	case len(runs) > 0:
		return stateOfHandled(handled)
	case end == nil:
		return state{"idle", "Not reached yet"}
	case end.Node == name:
		return stateOfFailure(fault.Code(end.Error.GetCode()))
	case isProgressLost(fault.Code(end.Error.GetCode())):
		return state{"idle", "No run is recorded"}
	}
	return state{"idle", "Did not run"}
}

func isProgressLost(code fault.Code) bool { return code == fault.StateLost || code == fault.WorkerLost }

func (c *course) stateOfItem(run *view.Run, item *view.TriedItem) state {
	switch try := item.Tries[item.Deciding()]; {
	case try.Failure == nil:
		return state{"success", "Succeeded on a retry"}
	case run.Unfinished && !c.ended() && try.DelayMillis != nil:
		return state{"open", "Awaits a retry"}
	case run.Unfinished || run.Error != nil:
		return stateOfFailure(try.Failure.Code)
	}
	return state{"handled", "Handled"}
}

// shownTry is a try, with what came after it.
type shownTry struct {
	*view.Try
	state
	Link    string
	Current bool
	// Sequel says whether it was retried. Due, if set, is the time that ends that sentence.
	Sequel string
	Due    client.Time
}

func (c *course) showTry(at place, try *view.Try, focus place) shownTry {
	shown := shownTry{Try: try, state: state{"success", "Succeeded"}, Link: at.Link(), Current: at == focus}
	if try.Failure != nil {
		shown.state = stateOfFailure(try.Failure.Code)
	}
	if try.DelayMillis == nil {
		return shown
	}
	delay := milliseconds(*try.DelayMillis)
	switch due := try.StoppedAt.Add(delay); {
	case try.Followed:
		shown.Sequel = "Retried after " + span(delay)
	case !c.ended():
		shown.Sequel, shown.Due = "Next try due", client.Time{Time: due}
	case due.After(c.execution.StoppedAt.Time):
		shown.Sequel = "Not retried: the execution ended first"
	default:
		shown.Sequel = "No further try is recorded"
	}
	return shown
}
