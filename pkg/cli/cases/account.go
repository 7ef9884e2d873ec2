package cases

import (
	"cmp"
	"fmt"
	"strconv"

	"github.com/belay-engine/belay/pkg/cli/cases/casefile"
	"github.com/belay-engine/belay/pkg/cli/cases/trial"
	"github.com/belay-engine/belay/pkg/model/item"
)

// accountLines is how many calls the account of a failed case lists. Half are its first, and half its last.
const accountLines = 20

// account tells what happened in a test run, in lines whose cells tabs divide.
func account(result *trial.Result) (lines []string) {
	for calls := result.Calls; len(calls) > 0; {
		first, count := calls[0], 1
		for count < len(calls) && isAlike(first, calls[count]) {
			count++
		}
		answer := answerName(first.Answer)
		if first.Assumed {
			answer = "no answer"
		}
		lines, calls = append(lines, row(casefile.Elapsed(first.After), first.Node+times(count), shortened(first.Summary), answer)), calls[count:]
	}
	if more := len(lines) - accountLines; more > 0 {
		lines = append(append(lines[:accountLines/2:accountLines/2], row("…", fmt.Sprint(more, " more"), "", "")), lines[len(lines)-accountLines/2:]...)
	}
	return lines
}

func isAlike(a, b *trial.Call) bool {
	sameSecond := casefile.Elapsed(a.After) == casefile.Elapsed(b.After)
	return sameSecond && a.Place == b.Place && a.Assumed == b.Assumed && answerName(a.Answer) == answerName(b.Answer)
}

func answerName(answer casefile.Answer) string {
	return cmp.Or(string(answer.Trouble), strconv.Itoa(answer.Status))
}

// ending says how the case's own execution came out.
func ending(result *trial.Result) string {
	if result.Executions == nil {
		return fmt.Sprintf("The webhook started nothing, and answered %d: %s", result.Response.Status, shortened(string(result.Response.Body)))
	}
	state := result.Executions[0].State
	switch cause := item.AsObject(errorOf(result)); {
	case cause != nil:
		return fmt.Sprintf("It failed at %q: %s", cause.Text("node"), shortened(cause.Text("message")))
	case state.End != nil:
		return fmt.Sprintf("It succeeded, and its last node was %q.", state.Runs.Last().Node)
	case len(state.Unanswered()) > 0:
		return fmt.Sprintf("It still waits for the approval of %q, which the case can give under approvals.", state.Unanswered()[0].SubNode)
	case state.Park.GetCallNode() != "":
		return fmt.Sprintf("It still waits for a call at %q.", state.Park.CallNode)
	}
	return fmt.Sprintf("It still waits, after %q.", state.Runs.Last().Node)
}
