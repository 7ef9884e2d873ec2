package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/belay-engine/belay/pkg/cli/terminal"
	"github.com/belay-engine/belay/pkg/client"
	"github.com/belay-engine/belay/pkg/model/fault"
)

// replayFlags are what `executions retry` and `dlq replay` share.
type replayFlags struct {
	client.ReplayOptions
	inputFile string
}

func (f *replayFlags) add(command *cobra.Command) {
	flags := command.Flags()
	addVersionFlags(command, &f.ReplayOptions)
	flags.StringVar(&f.From, "from", "", "start at the earlier node of this `name`")
	flags.StringVar(&f.inputFile, "input", "", "start afresh, with the JSON in this `file` as the trigger's items")
	flags.BoolVar(&f.Confirm, "confirm", false, "allow writes to be repeated")
}

func addVersionFlags(command *cobra.Command, options *client.ReplayOptions) {
	command.Flags().BoolVar(&options.LoadWorkflow, "published", false, "use the published version of the workflow, not the one that ran")
	command.Flags().BoolVar(&options.SkipChanged, "skip-changed", false, "count an item as done if it succeeded with a request that now differs")
}

func (f *replayFlags) options(r *remote) (options client.ReplayOptions, err error) {
	options = f.ReplayOptions
	options.Input, err = r.readJSON(f.inputFile)
	return options, err
}

// exitIf ends with a failure that the output has already described.
func exitIf(failed bool) error {
	if failed {
		return exitError{code: exitFailed}
	}
	return nil
}

func (r *remote) sayReplayed(e client.Execution) {
	if e.Code == "" {
		r.say("Replay %s: %s.", e.ID, statusOf(e))
	} else {
		r.say("Replay %s: %s. Node %q, %s: %s", e.ID, statusOf(e), e.Node, e.Code, e.Message)
	}
	if e.Code == string(fault.RequestChanged) {
		r.note("Replay it again with --skip-changed to count a write that succeeded as done, or with --confirm to repeat it.")
	}
}

// waysAhead names the flags that would let a replay start, the one that repeats nothing first.
func waysAhead(replay client.Replay) string {
	switch replay.Skippable {
	case 0:
		return "add --confirm to go ahead"
	case len(replay.Repeats):
		return "add --skip-changed to count what has succeeded as done, or --confirm to send it again"
	}
	return fmt.Sprintf("add --skip-changed to count %d of them as done, and --confirm to repeat the rest", replay.Skippable)
}

// presentReplay prints what a replay came to, would come to, or needs confirmed.
func presentReplay(r *remote, replay client.Replay, err error) error {
	if refusal, ok := errors.AsType[*client.Error](err); ok && refusal.Replay != nil {
		if replay = *refusal.Replay; len(replay.Unsettled) == 0 {
			err = fmt.Errorf("%w; %s", refusal, waysAhead(replay))
		}
	} else if err != nil {
		return err
	}
	unprinted := present(r, replay, func() {
		switch {
		case replay.Execution != nil:
			r.sayReplayed(*replay.Execution)
		case len(replay.Unsettled) > 0:
			r.say("Not started. Its writes in doubt must be settled first, with belay dlq settle.")
		case replay.ProgressLost:
			r.say("Not started. Its progress was lost, so a replay may repeat any of its writes.")
		default:
			r.say("Not started. A replay would go on from execution %s, and repeat %s.", replay.RetryOf, terminal.Counted(len(replay.Repeats), "write"))
			if err == nil && replay.Skippable > 0 {
				r.note("To start it, %s.", waysAhead(replay))
			}
		}
		printSection(r.out, "Repeated writes", writeHeading, replay.Repeats, writeCells)
		printSection(r.out, "Writes that stand, and are sent again only if their requests now differ", writeHeading, replay.MayRepeat, writeCells)
		printSection(r.out, "Writes that are sent again only if their business keys change", writeHeading, replay.Keyed, writeCells)
		printSection(r.out, "Writes in doubt, not sent until they are settled", writeHeading, replay.Unsettled, writeCells)
		printSection(r.out, "Sub-workflows that are replayed with it", "ID", replay.Children, func(id client.ID) []string { return []string{id.String()} })
	})
	return errors.Join(err, unprinted, exitIf(replay.Execution != nil && replay.Execution.Code != ""))
}

func replayCommand() *cobra.Command {
	var chosen choice
	var flags replayFlags
	var bulk bulkRequest
	command := remoteCommand("replay [ID...]", "Replay dead letters, each from its failed node", cobra.ArbitraryArgs, letterIDs, func(r *remote, args []string) (err error) {
		if bulk.Selection, err = chosen.selection(args); err != nil {
			return err
		}
		if bulk.ReplayOptions, err = flags.options(r); err != nil {
			return err
		}
		if bulk.DryRun = chosen.dryRun; len(bulk.IDs) != 1 {
			return bulk.run(r, replaying(r))
		}
		replay, err := r.Replay(r.ctx, bulk.IDs[0], client.ReplayRequest{ReplayOptions: bulk.ReplayOptions, DryRun: bulk.DryRun, Wait: true})
		return presentReplay(r, replay, err)
	})
	chosen.addFlags(command, filterFlags)
	flags.add(command)
	bulk.addFlags(command)
	return command
}

func replaying(r *remote) bulkAction {
	return bulkAction{verb: "replay", good: "resolved", start: r.ReplayAll, count: func(p client.Progress) int { return p.Resolved }}
}
