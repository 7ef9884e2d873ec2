package cli

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/schollz/progressbar/v3"
	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/belay-engine/belay/pkg/cli/terminal"
	"github.com/belay-engine/belay/pkg/client"
)

// replayFlags are what `executions retry` and `dlq replay` share.
type replayFlags struct {
	client.ReplayOptions
	inputFile string
}

func (f *replayFlags) add(command *cobra.Command) {
	flags := command.Flags()
	flags.BoolVar(&f.LoadWorkflow, "published", false, "use the published version of the workflow, not the one that ran")
	flags.StringVar(&f.From, "from", "", "start at the earlier node of this `name`")
	flags.StringVar(&f.inputFile, "input", "", "start afresh, with the JSON in this `file` as the trigger's items")
	flags.BoolVar(&f.Confirm, "confirm", false, "allow effects to be repeated")
	flags.BoolVar(&f.SkipChanged, "skip-changed", false, "count an item as done if it succeeded with a request that now differs")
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
}

// presentReplay prints what a replay came to, would come to, or needs confirmed.
func presentReplay(r *remote, replay client.Replay, err error) error {
	if refusal, ok := errors.AsType[*client.Error](err); ok && refusal.Replay != nil {
		if replay = *refusal.Replay; len(replay.Unsettled) == 0 {
			err = fmt.Errorf("%w; add --confirm to go ahead", refusal)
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
			r.say("Not started. Its progress was lost, so a replay may repeat any of its effects.")
		default:
			r.say("Not started. A replay would go on from execution %s, and repeat %s.", replay.RetryOf, terminal.Counted(len(replay.Repeats), "effect"))
		}
		printSection(r.out, "Repeated effects", effectHeading, replay.Repeats, effectCells)
		printSection(r.out, "Writes that are sent again only if their business keys change", effectHeading, replay.Keyed, effectCells)
		printSection(r.out, "Writes in doubt, not sent until they are settled", effectHeading, replay.Unsettled, effectCells)
		printSection(r.out, "Sub-workflows that are replayed with it", "ID", replay.Children, func(id client.ID) []string { return []string{id.String()} })
	})
	return errors.Join(err, unprinted, exitIf(replay.Execution != nil && replay.Execution.Code != ""))
}

func replayCommand() *cobra.Command {
	var chosen choice
	var flags replayFlags
	var bulk client.ReplayAllRequest
	rate := perSecond(10)
	command := remoteCommand("replay [ID...]", "Replay dead letters, each from its failed node", cobra.ArbitraryArgs, letterIDs, func(r *remote, args []string) (err error) {
		if bulk.Selection, err = chosen.selection(args); err != nil {
			return err
		}
		if bulk.ReplayOptions, err = flags.options(r); err != nil {
			return err
		}
		if bulk.Rate, bulk.DryRun = rate.eachSecond(), chosen.dryRun; len(bulk.IDs) != 1 {
			return replayAll(r, bulk)
		}
		replay, err := r.Replay(r.ctx, bulk.IDs[0], client.ReplayRequest{ReplayOptions: bulk.ReplayOptions, DryRun: bulk.DryRun, Wait: true})
		return presentReplay(r, replay, err)
	})
	chosen.addFlags(command, filterFlags)
	flags.add(command)
	command.Flags().Var(rate, "rate", "the rate at which replays start, such as 20/s or 300/m")
	command.Flags().IntVar(&bulk.MaxFailures, "max-failures", 5, "stop once this many have failed in a row")
	return command
}

func replayAll(r *remote, request client.ReplayAllRequest) error {
	if request.MaxFailures < 1 {
		return errors.New("--max-failures must be above 0")
	}
	result, err := r.ReplayAll(r.ctx, request, progressWatcher(r))
	if err != nil && result.Total == 0 {
		return err
	}
	if err != nil {
		result.Stopped = err.Error()
	}
	if err := present(r, result, func() { printProgress(r, result, request.DryRun) }); err != nil {
		return err
	}
	return exitIf(result.Stopped != "" || !request.DryRun && result.Failed+result.Skipped > 0)
}

func printProgress(r *remote, p client.Progress, dryRun bool) {
	if dryRun {
		r.say("Of %s, would replay %d and skip %d.", terminal.Counted(p.Total, "dead letter"), p.Ready, p.Skipped)
	} else {
		r.say("Of %s: %d resolved, %d failed, %d waiting, %d skipped.", terminal.Counted(p.Total, "dead letter"), p.Resolved, p.Failed, p.Waiting, p.Skipped)
	}
	unresolved := slices.DeleteFunc(p.Outcomes, func(o client.Outcome) bool { return o.Reason == "" })
	printSection(r.out, "Still open", "ID,RESULT,REASON", unresolved, func(o client.Outcome) []string { return []string{o.ID.String(), o.Result, o.Reason} })
	if p.Stopped != "" {
		r.note("Stopped with %d left: %s", p.Total-p.Reached(), p.Stopped)
	}
}

// progressWatcher draws a bar on a terminal, and elsewhere prints a line every few seconds.
func progressWatcher(r *remote) func(client.Progress) {
	if file, ok := r.notes.(*os.File); ok && term.IsTerminal(int(file.Fd())) {
		var bar *progressbar.ProgressBar
		return func(p client.Progress) {
			if bar == nil {
				bar = progressbar.NewOptions(max(p.Total, 1), progressbar.OptionSetWriter(file), progressbar.OptionShowCount())
			}
			bar.Describe(fmt.Sprintf("%d resolved, %d failed", p.Resolved, p.Failed))
			if _ = bar.Set(p.Reached()); p.Done { // a bar that cannot be drawn does not stop the replay
				fmt.Fprintln(file)
			}
		}
	}
	last := time.Now()
	return func(p client.Progress) {
		if time.Since(last) >= 5*time.Second {
			last = time.Now()
			r.note("%d of %d: %d resolved, %d failed", p.Reached(), p.Total, p.Resolved, p.Failed)
		}
	}
}
