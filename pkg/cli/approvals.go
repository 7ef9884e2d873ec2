package cli

import (
	"context"
	"iter"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/belay-engine/belay/pkg/cli/terminal"
	"github.com/belay-engine/belay/pkg/client"
)

func approvalsCommand() *cobra.Command {
	return remoteGroup(&cobra.Command{Use: "approvals", Short: "List, approve and decline the tools' calls that wait for an operator"},
		listApprovalsCommand(),
		remoteCommand("show ID", "Show a call with all its arguments", cobra.ExactArgs(1), approvalIDs, showApproval),
		decideCommand("approve", "Let a call be made", "a `text` for the record", (*client.Client).Approve),
		decideCommand("decline", "Have a call fail without being made", "a `text` for the model and the record", (*client.Client).Decline),
	)
}

func approvalIDs(r *remote) iter.Seq2[string, string] {
	return described(r.Approvals(r.ctx, client.Filter{}), func(a client.Approval) (string, string) { return a.ID, a.WorkflowName + ": " + a.Who() })
}

const approvalHeading = "ID,WORKFLOW,TOOL,ITEM,ASKED,EXPIRES,ARGUMENTS"

func approvalCells(a client.Approval) []string {
	return []string{a.ID, a.WorkflowName, a.Who(), strconv.Itoa(a.Item), moment(a.AskedAt), moment(a.ExpiresAt), string(a.Arguments)}
}

func listApprovalsCommand() *cobra.Command {
	var filter client.Filter
	var limit int
	command := remoteCommand("list", "List the calls that wait, those of the newest execution first", cobra.NoArgs, nil, func(r *remote, _ []string) error {
		return presentList(r, r.Approvals(r.ctx, filter), limit, approvalHeading, approvalCells)
	})
	scopeFlags(command, &filter)
	limitFlag(command, &limit)
	return command
}

func showApproval(r *remote, args []string) error {
	a, err := r.Approval(r.ctx, args[0])
	if err != nil {
		return err
	}
	return present(r, a, func() {
		printFacts(r.out, []fact{
			{"Approval", a.ID}, {"Execution", a.ExecutionID.String()}, {"Workflow", titled(a.WorkflowName, a.WorkflowID)}, {"Labels", a.Labels.String()},
			{"Node", a.Who()}, {"Item", strconv.Itoa(a.Item)}, {"Tool", a.Tool}, {"Rule", a.Rule}, {"Asked", moment(a.AskedAt)}, {"Expires", moment(a.ExpiresAt)},
		})
		r.say("")
		for _, line := range terminal.JSONLines(a.Arguments) {
			r.say("%s", line)
		}
	})
}

type decider = func(c *client.Client, ctx context.Context, id, reason string) (client.Decided, error)

func decideCommand(verb, short, reasonUsage string, decide decider) *cobra.Command {
	var reason string
	command := remoteCommand(verb+" ID", short, cobra.ExactArgs(1), approvalIDs, func(r *remote, args []string) error {
		decided, err := decide(r.Client, r.ctx, args[0], reason)
		if err != nil {
			return err
		}
		return present(r, decided, func() {
			if decided.Pending {
				r.say("No worker has answered yet. The call of %q is %sd once one does, unless it has been answered by then.", decided.SubNode, verb)
			} else {
				r.say("The call of %q is %sd, and execution %s goes on.", decided.SubNode, verb, decided.ExecutionID)
			}
		})
	})
	command.Flags().StringVar(&reason, "reason", "", reasonUsage)
	return command
}
