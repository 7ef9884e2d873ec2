package cli

import (
	"cmp"
	"errors"
	"time"

	"github.com/spf13/cobra"

	"github.com/belay-engine/belay/pkg/cli/terminal"
	"github.com/belay-engine/belay/pkg/client"
	"github.com/belay-engine/belay/pkg/operator/view"
)

func executionsCommand() *cobra.Command {
	one := cobra.ExactArgs(1)
	return remoteGroup(&cobra.Command{Use: "executions", Short: "List, show, stop, resume, retry, debug and delete executions"},
		listExecutionsCommand(),
		remoteCommand("show ID", "Show what happened in an execution", one, executionIDs(client.Running, ""), byID(showExecution)),
		stopCommand(),
		retryCommand(),
		endWaitCommand(),
		debugCommand(),
		remoteCommand("delete ID", "Erase an execution; its dead letter stays", one, executionIDs(""), byID(deleteExecution)),
	)
}

func listExecutionsCommand() *cobra.Command {
	var filter client.ExecutionFilter
	var limit int
	command := remoteCommand("list", "List executions, newest first", cobra.NoArgs, nil, func(r *remote, _ []string) error {
		return presentList(r, r.Executions(r.ctx, filter), limit, "ID,WORKFLOW,STATUS,MODE,STARTED,TOOK,PROBLEM,LABELS", func(e client.Execution) []string {
			return []string{e.ID.String(), e.WorkflowName, statusOf(e), e.Mode, moment(e.StartedAt), took(e.StartedAt, e.StoppedAt), e.Message, e.Labels.String()}
		})
	})
	filterFlags(command, &filter.Filter)
	limitFlag(command, &limit)
	command.Flags().StringVar((*string)(&filter.Status), "status", "", "new, running, waiting, success, error or canceled (default all but running, or with --where all)")
	completeFlag(command, "status", cobra.FixedCompletions([]string{"new", "running", "waiting", "success", "error", "canceled"}, cobra.ShellCompDirectiveNoFileComp))
	return command
}

// statusOf does not let an execution that succeeded through a fallback pass for a clean one.
func statusOf(e client.Execution) string {
	if e.WaitsFor != nil {
		return string(e.Status) + ", waits for " + e.WaitsFor.String()
	}
	if e.AwaitingApproval > 0 {
		return string(e.Status) + ", " + terminal.Counted(e.AwaitingApproval, "call") + " to approve"
	}
	if e.Handled > 0 {
		return string(e.Status) + ", " + terminal.Counted(e.Handled, "handled failure")
	}
	return string(e.Status)
}

func took(from, to client.Time) string {
	if to.IsZero() {
		return ""
	}
	return to.Sub(from.Time).Round(time.Millisecond).String()
}

func showExecution(r *remote, id client.ID) error {
	e, err := r.Execution(r.ctx, id)
	if err != nil {
		return err
	}
	return present(r, e, func() {
		tokens := view.TokensInWords(cmp.Or(e.Details, &client.Details{}).Tokens)
		printFacts(r.out, []fact{
			{"Execution", e.ID.String()}, {"Workflow", titled(e.WorkflowName, e.WorkflowID)}, {"Version", e.WorkflowVersionID}, {"Labels", e.Labels.String()},
			{"Status", statusOf(e)}, {"Mode", e.Mode}, {"Started", moment(e.StartedAt)}, {"Took", took(e.StartedAt, e.StoppedAt)}, {"Waits until", moment(e.WaitTill)},
			{"Tokens", tokens}, {"Node", e.Node}, {"Code", e.Code}, {"Message", e.Message},
			{"Parent", e.ParentID.String()}, {"Replay of", e.RetryOf.String()}, {"Resolved by", e.RetrySuccessID.String()},
			{"Error workflow of", e.HandlerOf.String()}, {"Error workflow", e.HandlerID.String()}, {"Error workflow problem", e.HandlerProblem},
		})
		if e.Details == nil {
			r.note("Its data is not kept.")
			return
		}
		printDetails(r.out, *e.Details)
	})
}

func deleteExecution(r *remote, id client.ID) error {
	e, err := r.DeleteExecution(r.ctx, id)
	if err != nil {
		return err
	}
	return present(r, e, func() { r.say("Deleted execution %s.", e.ID) })
}

func stopCommand() *cobra.Command {
	var chosen choice
	var deadLetter, undo bool
	var command *cobra.Command
	short := "Stop an execution, or all the open ones that filters select"
	command = remoteCommand("stop [ID]", short, cobra.MaximumNArgs(1), executionIDs(client.Queued, client.Running, client.Waiting), func(r *remote, args []string) error {
		selection, err := chosen.selection(args)
		switch {
		case err != nil:
			return err
		case selection.IDs == nil:
			return stopAll(r, chosen, deadLetter || !command.Flag("dead-letter").Changed, undo)
		case chosen.dryRun:
			return errors.New("--dry-run goes with filters or --all")
		}
		e, err := r.Stop(r.ctx, selection.IDs[0], client.StopRequest{DeadLetter: deadLetter, Undo: undo})
		if err != nil {
			return err
		}
		return presentStop(r, e, undo)
	})
	chosen.addFlags(command, scopeFlags)
	command.Flags().BoolVar(&deadLetter, "dead-letter", false, "leave a dead letter to replay from (default true with filters or --all)")
	command.Flags().BoolVar(&undo, "undo", false, "take back the writes that undo rules cover")
	return command
}

func stopAll(r *remote, chosen choice, deadLetter, undo bool) error {
	result, err := r.StopAll(r.ctx, client.StopAllRequest{
		Status: []client.Status{client.Running, client.Waiting}, WorkflowID: chosen.WorkflowID, VersionID: chosen.VersionID, Where: chosen.Where,
		StartedAfter: chosen.Since, StartedBefore: chosen.Until, DeadLetter: &deadLetter, Undo: undo, DryRun: chosen.dryRun,
	})
	if err != nil {
		return err
	}
	return present(r, result, func() {
		r.say("%s %s.", chosen.verb("Would stop", "Stopped"), terminal.Counted(result.Stopped, "execution"))
	})
}

func retryCommand() *cobra.Command {
	var flags replayFlags
	var dryRun bool
	short := "Replay an ended execution, from its failed node unless told otherwise"
	command := remoteCommand("retry ID", short, cobra.ExactArgs(1), executionIDs(""), byID(func(r *remote, id client.ID) error {
		options, err := flags.options(r)
		if err != nil {
			return err
		}
		if dryRun {
			plan, err := r.PlanRetry(r.ctx, id, options)
			return presentReplay(r, plan, err)
		}
		e, err := r.Retry(r.ctx, id, options)
		if err != nil {
			return presentReplay(r, client.Replay{}, err)
		}
		if err := present(r, e, func() { r.sayReplayed(e) }); err != nil {
			return err
		}
		return exitIf(e.Code != "")
	}))
	flags.add(command)
	command.Flags().BoolVar(&dryRun, "dry-run", false, "say what it would repeat, and start nothing")
	return command
}
