package cases

import (
	"fmt"
	"slices"
	"strings"

	"github.com/belay-engine/belay/pkg/cli/cases/trial"
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/operator/view"
)

// verdict is what a fault led to. It is risky if a write may be repeated or is left in doubt, if an undo fails, or if nobody is told of a failure.
type verdict struct {
	text  string
	risky bool
}

// judge reads the verdict off a test run with a fault, beside the run without it. It decides nothing itself.
func judge(before, after *trial.Result) verdict {
	at := slices.IndexFunc(after.Calls, func(call *trial.Call) bool { return call.Injected })
	if at < 0 {
		return verdict{text: "the call was not made this time"}
	}
	var v verdict
	var parts []string
	say := func(happened, risky bool, text string) {
		if happened {
			parts, v.risky = append(parts, text), v.risky || risky
		}
	}
	list := func(risky bool, what string, places []trial.Place) {
		nodes := view.Each(places, func(place trial.Place) string { return place.Node })
		say(places != nil, risky, what+": "+strings.Join(distinct(nodes), ", "))
	}
	faulted := after.Calls[at]
	tries := slices.DeleteFunc(slices.Clone(after.Calls[at:]), func(call *trial.Call) bool { return !isSameOperation(faulted, call) })
	recovered := slices.ContainsFunc(tries, func(call *trial.Call) bool { return call.Succeeded && !call.Injected })
	repeated, keyed := repeatIn(after.Calls[at:])
	fallback, outcome := firstNewNode(before, after), after.Outcome()
	alert := alertOfFailure(before, after)
	unheard := alert == nil && (!recovered || outcome == "error" && before.Outcome() != outcome)

	say(len(tries) > 1, false, "retried")
	say(repeated && keyed, true, "may be repeated (same key)")
	say(repeated && !keyed, true, "may be repeated")
	if after.Loops {
		say(true, true, fmt.Sprintf("still loops after %d rounds", trial.MostRounds))
		return verdict{strings.Join(parts, "; "), v.risky}
	}
	say(after.ToldModel(faulted), false, "told the model")
	say(!recovered && fallback != "", false, "fell back to "+fallback)
	say(outcome == "success", false, "succeeds")
	say(outcome == "waiting", false, "still waits")
	if outcome == "error" {
		say(true, false, "fails at "+after.Executions[0].State.End.Node)
		list(false, "left done", after.LeftDone())
	}
	list(false, "undone", after.Undone())
	list(true, "undo fails", after.NotUndone())
	list(true, "in doubt", after.InDoubt())
	say(after.DeadLetters > 0, false, "dead letter")
	if alert != nil {
		say(alert.InErrorWorkflow, false, "alerted")
		say(!alert.InErrorWorkflow, false, "alerted by "+alert.Node)
	}
	say(unheard && after.DeadLetters > 0, true, "no alert")
	say(unheard && after.DeadLetters == 0, true, "nobody hears of it")
	v.text = strings.Join(parts, "; ")
	return v
}

// isSameOperation also knows a request that the workflow itself sends again, by a wire that leads back to its node.
func isSameOperation(a, b *trial.Call) bool {
	return a.Operation == b.Operation || a.Injected && (b.Injected || b.TriesAgain) || !a.Succeeded && b.Repeats(a)
}

// repeatIn reports whether a write arrived again after it may have taken effect, and whether the other side could always tell.
func repeatIn(calls []*trial.Call) (repeated, keyed bool) {
	keyed = true
	for i, first := range calls {
		if first.Effect != node.Write || !first.MayHaveActed() {
			continue
		}
		for _, later := range calls[i+1:] {
			if later.Arrived() && isSameOperation(first, later) {
				repeated, keyed = true, keyed && first.CarriesKey && first.Key == later.Key
			}
		}
	}
	return repeated, keyed
}

// firstNewNode returns the first node that only the fault led to, or "".
func firstNewNode(before, after *trial.Result) string {
	usual := map[trial.Place]bool{}
	for place := range before.NodesRun() {
		usual[place] = true
	}
	for _, call := range before.Calls {
		usual[call.Place] = true
	}
	for _, call := range after.Calls {
		if call.IsTurn && call.Slot.Node != call.Node && !usual[call.Place] && !call.InErrorWorkflow { // a fallback model has no run
			return call.Node
		}
	}
	for place := range after.NodesRun() {
		if !usual[place] {
			return place.Node
		}
	}
	return ""
}

// alertOfFailure returns an alert from an error workflow, or one that the test run without the fault does not send, or nil.
func alertOfFailure(before, after *trial.Result) *trial.Call {
	usual := map[trial.Place]int{}
	for _, alert := range before.Alerts() {
		usual[alert.Place]++
	}
	for _, alert := range after.Alerts() {
		if usual[alert.Place]--; !alert.Injected && (alert.InErrorWorkflow || usual[alert.Place] < 0) {
			return alert
		}
	}
	return nil
}

func distinct(names []string) (each []string) {
	for _, name := range names {
		if !slices.Contains(each, name) {
			each = append(each, name)
		}
	}
	return each
}
