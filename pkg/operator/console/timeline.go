package console

import (
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/belay-engine/belay/pkg/client"
	"github.com/belay-engine/belay/pkg/model/journal"
	"github.com/belay-engine/belay/pkg/operator/view"
)

const barsShown = 25

// timeline is the node runs and their attempts, in the order in which they began.
type timeline struct {
	Bars  []bar
	Shown window
}

type bar struct {
	state
	Node string
	Run  int
	// Attempt is nil for a whole run.
	Attempt *client.Attempt
	// Kept marks a run that a replay took over from the execution before it.
	Kept        bool
	Took, Delay time.Duration
	// These are shares of the execution's time, as SVG lengths.
	Start, Width, DelayEnd string

	began time.Time
}

func stateOfRun(run *journal.Run) state {
	switch {
	case run.Error != nil:
		return state{"error", "Failed"}
	case run.Handled > 0:
		return state{"handled", counted(run.Handled, "failure") + " handled"}
	}
	return state{"success", "Succeeded"}
}

func barOfAttempt(attempt client.Attempt) bar {
	b := bar{
		state: state{"success", "Succeeded"}, Node: attempt.Node, Run: attempt.Run, Attempt: &attempt,
		Took: attempt.StoppedAt.Sub(attempt.StartedAt.Time), began: attempt.StartedAt.Time,
	}
	if attempt.DelayMillis != nil {
		b.Delay = time.Duration(*attempt.DelayMillis) * time.Millisecond
	}
	if attempt.Error != nil {
		b.state = state{"error", attempt.Error.Message}
	}
	return b
}

func timelineOf(r *http.Request, e client.Execution, s *journal.State) *timeline {
	bars := make([]bar, 0, len(s.Runs.All())+len(s.Attempts))
	for _, run := range s.Runs.All() {
		if run.IsUndoInput() {
			continue
		}
		kept := run.Seq < int(s.Start.Replay.GetKeptRuns())
		bars = append(bars, bar{state: stateOfRun(run), Node: run.Node, Run: run.Index, Kept: kept, Took: run.Took, began: run.Started})
	}
	for _, attempt := range view.Attempts(s) {
		bars = append(bars, barOfAttempt(attempt))
	}
	slices.SortStableFunc(bars, func(a, b bar) int { return a.began.Compare(b.began) })

	t := &timeline{Shown: windowOf(r, "steps", barsShown, len(bars), 0)}
	t.Bars = bars[t.Shown.Start:t.Shown.End]
	whole := float64(max(endOf(e).Sub(e.StartedAt.Time), 1))
	share := func(d time.Duration) float64 { return min(max(99*float64(d)/whole, 0), 99) }
	length := func(share float64) string { return fmt.Sprintf("%.2f%%", share) }
	for i := range t.Bars {
		b := &t.Bars[i]
		offset := b.began.Sub(e.StartedAt.Time)
		b.Start, b.Width = length(share(offset)), length(max(share(b.Took), 1))
		b.DelayEnd = length(share(offset + b.Took + b.Delay))
	}
	return t
}
