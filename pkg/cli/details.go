package cli

import (
	"cmp"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/belay-engine/belay/pkg/client"
	"github.com/belay-engine/belay/pkg/operator/view"
)

type namedRun struct {
	node string
	client.NodeRun
}

func printDetails(out io.Writer, details client.Details) {
	var runs []namedRun
	for node, ofNode := range details.Data.ResultData.RunData {
		for _, run := range ofNode {
			runs = append(runs, namedRun{node, run})
		}
	}
	slices.SortFunc(runs, func(a, b namedRun) int { return cmp.Compare(a.ExecutionIndex, b.ExecutionIndex) })
	var logs, hints [][]string
	for _, run := range runs {
		for _, line := range run.Logs {
			logs = append(logs, []string{run.node, line})
		}
		for _, hint := range run.Hints {
			hints = append(hints, []string{run.node, hint.Message})
		}
	}
	printSection(out, "Nodes", "NODE,STATUS,ITEMS,TOOK", runs, func(run namedRun) []string {
		return []string{run.node, string(run.ExecutionStatus), itemCounts(run.Data), millis(&run.ExecutionTime)}
	})
	printSection(out, "Turns and tool calls", "NODE,ITEM,CALL,TOOK,TOKENS,INPUT,RESULT", details.Calls, callCells)
	printSection(out, "Waiting for approval", approvalHeading, details.Approvals, approvalCells)
	printSection(out, "Tries", "NODE,ITEM,TRY,AT,THEN WAITED,ERROR", details.Attempts, func(a client.Attempt) []string {
		return []string{a.Who(), strconv.Itoa(a.Item), strconv.Itoa(a.Try), moment(a.StartedAt), millis(a.DelayMillis), messageOf(a.Error)}
	})
	printSection(out, "Handled failures", "NODE,ITEMS,TRIES,CAUSE", details.HandledFailures, func(h client.HandledFailure) []string {
		return []string{h.Who(), strconv.Itoa(h.Items), strconv.Itoa(h.Tries), messageOf(h.Cause)}
	})
	printSection(out, "Writes in doubt", writeHeading+",STATE", details.Doubts, func(d client.Doubt) []string {
		return append(writeCells(d.Effect), view.DoubtState(d))
	})
	printUndos(out, details.Undos)
	printSection(out, "Hints", "NODE,MESSAGE", hints, slices.Clone)
	printSection(out, "Logs", "NODE,LINE", logs, slices.Clone)
}

// gistWidth lets a call's input and its result share a line.
const gistWidth = 60

func callCells(c client.SubCall) []string {
	result := view.Gist(c, c.Output)
	if c.Error != nil {
		result = "failed: " + c.Error.Message
	} else if c.Decision != nil {
		result = "(" + view.DecisionInWords(c.Decision) + ") " + result
	}
	called := strings.Join(append(c.Within, c.SubNode), " › ")
	return []string{c.Node, strconv.Itoa(c.Item), called, millis(&c.TookMillis), positive(c.Tokens.Total()), cut(view.Gist(c, c.Input), gistWidth), result}
}

const writeHeading = "KEY,NODE,ITEM,REQUEST"

func writeCells(e client.Effect) []string {
	return []string{e.Key, e.Who(), strconv.Itoa(e.Item), e.Summary}
}

// itemCounts gives the count of each output, as in "3 + 1".
func itemCounts(outputs *client.Outputs) (counts string) {
	for i := 0; outputs != nil && i < len(outputs.Main); i++ {
		if i > 0 {
			counts += " + "
		}
		counts += strconv.Itoa(len(outputs.Main[i]))
	}
	return counts
}

func millis(count *int64) string {
	if count == nil {
		return ""
	}
	return (time.Duration(*count) * time.Millisecond).String()
}

func messageOf(failure *client.Failure) string {
	if failure == nil {
		return ""
	}
	return failure.Message
}
