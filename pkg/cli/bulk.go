package cli

import (
	"cmp"
	"context"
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

// bulkAction is a replay or an undo of many dead letters. Good is its result for one that went well, which count counts.
type bulkAction struct {
	verb, good string
	start      func(context.Context, client.ReplayAllRequest, func(client.Progress)) (client.Progress, error)
	count      func(client.Progress) int
}

// bulkRequest is a request with the flag that gives its rate.
type bulkRequest struct {
	client.ReplayAllRequest
	rate *rateFlag
}

func (bulk *bulkRequest) addFlags(command *cobra.Command) {
	bulk.rate = perSecond(10)
	command.Flags().Var(bulk.rate, "rate", "the rate at which they start, such as 20/s or 300/m")
	command.Flags().IntVar(&bulk.MaxFailures, "max-failures", 5, "stop once this many have failed in a row")
}

func (bulk *bulkRequest) run(r *remote, action bulkAction) error {
	request := bulk.ReplayAllRequest
	request.Rate = bulk.rate.eachSecond()
	if request.MaxFailures < 1 {
		return errors.New("--max-failures must be above 0")
	}
	result, err := action.start(r.ctx, request, action.watcher(r))
	if err != nil && result.Total == 0 {
		return err
	}
	if err != nil {
		result.Stopped = err.Error()
	}
	if err := present(r, result, func() { action.print(r, result, request.DryRun) }); err != nil {
		return err
	}
	return exitIf(result.Stopped != "" || !request.DryRun && result.Failed+result.Skipped > 0)
}

func (a bulkAction) print(r *remote, p client.Progress, dryRun bool) {
	if dryRun {
		r.say("Of %s, would %s %d and skip %d.", terminal.Counted(p.Total, "dead letter"), a.verb, p.Ready, p.Skipped)
	} else {
		r.say("Of %s: %d %s, %d failed, %d waiting, %d skipped.", terminal.Counted(p.Total, "dead letter"), a.count(p), a.good, p.Failed, p.Waiting, p.Skipped)
	}
	unresolved := slices.DeleteFunc(p.Outcomes, func(o client.Outcome) bool { return o.Reason == "" })
	slices.SortFunc(unresolved, func(a, b client.Outcome) int { return cmp.Compare(a.ID, b.ID) })
	printSection(r.out, "Still open", "ID,RESULT,REASON", unresolved, func(o client.Outcome) []string { return []string{o.ID.String(), o.Result, o.Reason} })
	if p.Stopped != "" {
		r.note("Stopped with %d left: %s", p.Total-p.Reached(), p.Stopped)
	}
}

// watcher draws a bar on a terminal, and elsewhere prints a line every few seconds.
func (a bulkAction) watcher(r *remote) func(client.Progress) {
	if file, ok := r.notes.(*os.File); ok && term.IsTerminal(int(file.Fd())) {
		var bar *progressbar.ProgressBar
		return func(p client.Progress) {
			if bar == nil {
				bar = progressbar.NewOptions(max(p.Total, 1), progressbar.OptionSetWriter(file), progressbar.OptionShowCount())
			}
			bar.Describe(fmt.Sprintf("%d %s, %d failed", a.count(p), a.good, p.Failed))
			if _ = bar.Set(p.Reached()); p.Done { // a bar that cannot be drawn does not stop the replay
				fmt.Fprintln(file)
			}
		}
	}
	last := time.Now()
	return func(p client.Progress) {
		if time.Since(last) >= 5*time.Second {
			last = time.Now()
			r.note("%d of %d: %d %s, %d failed", p.Reached(), p.Total, a.count(p), a.good, p.Failed)
		}
	}
}
