package cli

import (
	"errors"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/belay-engine/belay/pkg/cli/terminal"
	"github.com/belay-engine/belay/pkg/client"
	"github.com/belay-engine/belay/pkg/operator/view"
)

func dlqCommand() *cobra.Command {
	return remoteGroup(&cobra.Command{Use: "dlq", Short: "List, replay, undo and discard dead letters"},
		listLettersCommand(),
		remoteCommand("show ID", "Show a dead letter's failed items, tries and writes in doubt", cobra.ExactArgs(1), letterIDs, byID(showLetter)),
		replayCommand(), undoCommand(), discardCommand(), settleCommand(),
	)
}

func listLettersCommand() *cobra.Command {
	var filter client.Filter
	var limit int
	var grouped bool
	command := remoteCommand("list", "List dead letters, the latest failure first", cobra.NoArgs, nil, func(r *remote, _ []string) error {
		if grouped {
			return presentList(r, r.Groups(r.ctx, filter), limit, "COUNT,WORKFLOW,NODE,CODE,UNSETTLED,FIRST,LAST,LATEST MESSAGE", func(g client.Group) []string {
				return []string{
					strconv.Itoa(g.Count), titled(g.WorkflowName, g.WorkflowID), g.Node, g.Code, positive(g.Unsettled), moment(g.FirstFailedAt), moment(g.LastFailedAt), g.Message,
				}
			})
		}
		return presentList(r, r.DeadLetters(r.ctx, filter), limit, "ID,STATE,WORKFLOW,NODE,CODE,UNSETTLED,REPLAYS,FAILED,MESSAGE,LABELS", func(l client.DeadLetter) []string {
			return []string{
				l.ID.String(), string(l.State), l.WorkflowName, l.Node, l.Code, positive(l.Unsettled), positive(l.Replays), moment(l.FailedAt), l.Message, l.Labels.String(),
			}
		})
	})
	filterFlags(command, &filter)
	limitFlag(command, &limit)
	command.Flags().BoolVar(&grouped, "group", false, "one row for each cause: a workflow, a node and an error code")
	return command
}

func showLetter(r *remote, id client.ID) error {
	l, err := r.DeadLetter(r.ctx, id)
	if err != nil {
		return err
	}
	return present(r, l, func() {
		printFacts(r.out, []fact{
			{"Dead letter", l.ID.String()}, {"State", string(l.State)}, {"Open replay", l.ReplayID.String()},
			{"Workflow", titled(l.WorkflowName, l.WorkflowID)}, {"Version", l.VersionID}, {"Labels", l.Labels.String()},
			{"Latest execution", l.ExecutionID.String()}, {"Replays", positive(l.Replays)}, {"Failed", moment(l.FailedAt)},
			{"Tokens", view.TokensInWords(l.Tokens)}, {"Node", l.Node}, {"Code", l.Code}, {"Message", l.Message}, {"Kept items", positive(l.Kept)},
			{"Error workflow", l.HandlerID.String()}, {"Error workflow problem", l.HandlerProblem},
		})
		printSection(r.out, "Failed items", "NODE,ITEM,JSON,ERROR", l.FailedItems, func(f client.FailedItem) []string {
			return []string{f.Node, strconv.Itoa(f.Item), string(f.JSON), messageOf(f.Error)}
		})
		if printDetails(r.out, l.Details); l.Unsettled > 0 {
			r.note("Find out whether the unsettled writes took effect, then: belay dlq settle %s [KEY...] --done or --not-done", l.ID)
		}
	})
}

func discardCommand() *cobra.Command {
	var chosen choice
	command := remoteCommand("discard [ID...]", "Close dead letters without replaying them", cobra.ArbitraryArgs, letterIDs, func(r *remote, args []string) error {
		selection, err := chosen.selection(args)
		if err != nil {
			return err
		}
		result, err := r.Discard(r.ctx, client.DiscardRequest{Selection: selection, All: chosen.all, DryRun: chosen.dryRun})
		if err != nil {
			return err
		}
		err = present(r, result, func() {
			r.say("%s %s.", chosen.verb("Would discard", "Discarded"), terminal.Counted(result.Discarded, "dead letter"))
			if result.Replaying > 0 {
				r.say("Left alone, because a replay is open: %d. Wait for its end, or stop it.", result.Replaying)
			}
		})
		return errors.Join(err, exitIf(result.Replaying > 0 && !chosen.dryRun))
	})
	chosen.addFlags(command, filterFlags)
	return command
}

func settleCommand() *cobra.Command {
	var done, notDone bool
	short := "Say whether writes in doubt took effect; with no KEY, all that the letter has"
	command := remoteCommand("settle ID [KEY...]", short, cobra.MinimumNArgs(1), letterIDs, func(r *remote, args []string) error {
		id, err := client.ParseID(args[0])
		if err != nil {
			return err
		}
		if done == notDone {
			return errors.New("give either --done or --not-done")
		}
		l, err := r.Settle(r.ctx, id, args[1:], done)
		if err != nil {
			return err
		}
		return present(r, l, func() {
			if l.Unsettled > 0 {
				r.say("Settled, with %s still unsettled.", terminal.Counted(l.Unsettled, "write"))
			} else {
				r.say("Settled. To act on it: belay dlq replay %s", l.ID)
			}
		})
	})
	command.Flags().BoolVar(&done, "done", false, "they took effect: a replay goes on without sending them")
	command.Flags().BoolVar(&notDone, "not-done", false, "they did not: a replay sends them again, unless a later write stands in for them")
	return command
}
