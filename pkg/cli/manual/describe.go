package manual

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/belay-engine/belay/pkg/cli/terminal"
	"github.com/belay-engine/belay/pkg/client"
	"github.com/belay-engine/belay/pkg/engine"
	"github.com/belay-engine/belay/pkg/model/journal"
	"github.com/belay-engine/belay/pkg/model/workflow"
	"github.com/belay-engine/belay/pkg/operator/view"
	"github.com/belay-engine/belay/pkg/pb"
	"github.com/belay-engine/belay/pkg/worker/runner"
)

// longestMessage keeps an API's error page from filling the screen.
const longestMessage = 300

func role(start *pb.Start) string {
	switch {
	case start.Handles != 0:
		return "Error workflow"
	case start.Parent != nil:
		return "Sub-workflow"
	}
	return "Workflow"
}

func describeTry(n *engine.Node, try *pb.Attempt, batch bool) string {
	var which []string
	if batch && n.Program.Each != nil {
		which = append(which, fmt.Sprintf("item %d", try.Slot.Item+1))
	}
	if try.Allowed > 1 {
		which = append(which, fmt.Sprintf("try %d of %d", try.Try, try.Allowed))
	} else if try.Allowed == 0 {
		which = append(which, fmt.Sprintf("try %d", try.Try))
	}
	subject := n.Name
	if which != nil {
		subject += ": " + strings.Join(which, ", ")
	}
	message := shorten(try.Error.GetMessage(), longestMessage)
	switch {
	case try.Error == nil:
		return fmt.Sprintf("↻ %s succeeded", subject)
	case try.Retried:
		return fmt.Sprintf("↻ %s failed: %s; next try in %s", subject, message, rounded(time.Duration(try.Delay)))
	}
	return fmt.Sprintf("✗ %s failed: %s", subject, message)
}

// longestGist leaves a call's line room for its input and its result.
const longestGist = 100

func describeCall(call client.SubCall, batch bool) string {
	subject, notes := strings.Join(append(call.Within, call.SubNode), " › "), []string{rounded(time.Duration(call.TookMillis) * time.Millisecond).String()}
	if batch {
		subject += fmt.Sprintf(", item %d", call.Item+1)
	}
	if call.Kind == client.ToolCall {
		subject += " " + shorten(string(call.Input), longestGist)
	}
	if tokens := call.Tokens.Total(); tokens > 0 {
		notes = append(notes, terminal.Counted(tokens, "token"))
	}
	if call.Error != nil {
		return fmt.Sprintf("✗ %s failed: %s", subject, shorten(call.Error.Message, longestMessage))
	}
	if call.Decision != nil {
		notes = append(notes, call.Decision.State)
	}
	result := cmp.Or(shorten(view.Gist(call, call.Output), longestGist), "done")
	if call.Kind == client.MemoryCall {
		result = "keeps the exchange"
	}
	return fmt.Sprintf("· %s: %s (%s)", subject, result, strings.Join(notes, ", "))
}

func describeRun(n *engine.Node, run *journal.Run, mask *journal.Mask) string {
	if run.Error != nil {
		return fmt.Sprintf("✗ %s: %s", n.Name, shorten(mask.Hide(run.Error.Message), longestMessage))
	}
	var branches []string
	for output, items := range run.Outputs {
		name := outputName(n, output)
		if len(items) == 0 || output >= n.Program.Outputs && name == "" {
			continue
		}
		branch := terminal.Counted(len(items), "item")
		if name != "" {
			branch += " on " + name + destinations(n, output)
		}
		branches = append(branches, branch)
	}
	if branches == nil {
		branches = []string{"no items"}
	}
	mark, line := "✓", strings.Join(branches, "; ")
	if run.Handled > 0 {
		if mark = "!"; n.OnError == workflow.Continue && len(n.SubNodes) == 0 {
			line += fmt.Sprintf(", of which %d failed and went on", run.Handled)
		}
	}
	return fmt.Sprintf("%s %s: %s", mark, n.Name, line)
}

// outputName is empty for an output that is no branch.
func outputName(n *engine.Node, output int) string {
	switch name := view.OutputName(n.Node, n.Program.Outputs, output); name {
	case "":
		return ""
	case view.SuccessOutput, view.ErrorOutput:
		return "the " + name + " output"
	case strconv.Itoa(output):
		return "output " + name
	default:
		return "the " + name + " branch"
	}
}

func destinations(n *engine.Node, output int) string {
	if output >= len(n.Outputs) || len(n.Outputs[output]) == 0 {
		return ", which leads nowhere"
	}
	var names []string
	for _, wire := range n.Outputs[output] {
		names = append(names, wire.Node.Name)
	}
	return " → " + strings.Join(names, ", ")
}

// describeWait is empty for a park that is no Wait node's: a retry has said how long it waits.
func describeWait(r *runner.Runner) string {
	for _, op := range slices.Backward(r.State.Operations()) {
		if op.State != pb.Operation_STATE_WAITING || op.Kind != pb.Operation_KIND_WAIT {
			continue
		}
		until := " until " + time.Unix(0, op.Due).In(time.Local).Format(time.DateTime)
		if op.Due == 0 {
			until = ""
		}
		if !op.ForCall {
			return op.Slot.Node + ": waits" + until
		}
		webhook := r.Plan.Compiled(op.Slot.Node).Program.Webhook
		url := strings.TrimSuffix(r.ResumeURL()+"/"+webhook.Path, "/")
		return fmt.Sprintf("%s: waits%s for %s %s", op.Slot.Node, until, webhook.Methods[0], url)
	}
	return ""
}

// outcome is an ended execution's closing line.
func (e *watched) outcome(r *runner.Runner) string {
	end := r.State.End
	subject, took := fmt.Sprintf("%s %q", role(e.start), r.Plan.Name), rounded(e.took(end))
	switch {
	case end.Status == pb.Status_STATUS_CANCELED:
		return fmt.Sprintf("%s was canceled at %q after %s", subject, end.Node, took)
	case end.Status == pb.Status_STATUS_ERROR:
		return fmt.Sprintf("%s failed at %q after %s: %s", subject, end.Node, took, shorten(end.Error.Message, 10*longestMessage))
	case r.State.Handled == 0:
		return fmt.Sprintf("%s succeeded in %s", subject, took)
	}
	causes := view.Each(handledByNode(r.State), describeHandled)
	return fmt.Sprintf("%s succeeded in %s by handling %s: %s", subject, took, terminal.Counted(r.State.Handled, "failure"), strings.Join(causes, "; "))
}

// handledByNode adds up the runs of each node, and keeps the cause of its first.
func handledByNode(state *journal.State) (nodes []client.HandledFailure) {
	for _, run := range view.HandledFailures(state, view.Tries(state)) {
		at := slices.IndexFunc(nodes, func(known client.HandledFailure) bool { return known.Node == run.Node })
		if at < 0 {
			nodes = append(nodes, run)
		} else {
			nodes[at].Items += run.Items
		}
	}
	return nodes
}

func describeHandled(h client.HandledFailure) string {
	text := strconv.Quote(h.Who()) + " failed"
	if h.Items > 1 && h.SubNode == "" {
		text += " for " + terminal.Counted(h.Items, "item")
	}
	if h.Cause == nil { // the node gave an item that is an error
		return text
	}
	if h.Tries > 1 {
		text += fmt.Sprintf(" after %d tries", h.Tries)
	}
	return text + " (" + shorten(h.Cause.Message, longestMessage) + ")"
}

func rounded(d time.Duration) time.Duration {
	if d >= time.Second {
		return d.Round(100 * time.Millisecond)
	}
	return d.Round(time.Millisecond)
}

func shorten(text string, bytes int) string {
	if len(text) <= bytes {
		return text
	}
	return strings.ToValidUTF8(text[:bytes], "") + "…"
}

func describeUndo(undo *pb.Undo) string {
	if undo.State == pb.Undo_STATE_DONE {
		return fmt.Sprintf("↶ %s, item %d: undone by %s", undo.Slot.Node, undo.Slot.Item+1, undo.Branch)
	}
	return fmt.Sprintf("! %s, item %d: not undone: %s", undo.Slot.Node, undo.Slot.Item+1, undo.Error.GetMessage())
}
