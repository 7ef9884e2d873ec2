package console

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/belay-engine/belay/pkg/model/journal"
	"github.com/belay-engine/belay/pkg/pb"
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
	Attempt *pb.Attempt
	// Kept marks a run that a replay took over from the execution before it.
	Kept        bool
	Took, Delay time.Duration
	// These are shares of the execution's time, as SVG lengths.
	Start, Width, DelayEnd string

	began int64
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

func barOfAttempt(attempt *pb.Attempt) bar {
	b := bar{
		state: state{"success", "Succeeded"}, Node: attempt.Slot.Node, Run: int(attempt.Slot.Run), Attempt: attempt,
		Took: time.Duration(attempt.Ended - attempt.Started), Delay: time.Duration(attempt.Delay), began: attempt.Started,
	}
	if attempt.Error != nil {
		b.state = state{"error", attempt.Error.Message}
	}
	return b
}

func timelineOf(r *http.Request, summary *pb.Summary, s *journal.State) *timeline {
	bars := make([]bar, 0, len(s.Runs.All())+len(s.Attempts))
	for _, run := range s.Runs.All() {
		kept := run.Seq < int(s.Start.Replay.GetKeptRuns())
		bars = append(bars, bar{state: stateOfRun(run), Node: run.Node, Run: run.Index, Kept: kept, Took: run.Took, began: run.Started.UnixNano()})
	}
	for _, attempt := range s.Attempts {
		bars = append(bars, barOfAttempt(attempt))
	}
	slices.SortStableFunc(bars, func(a, b bar) int { return cmp.Compare(a.began, b.began) })

	t := &timeline{Shown: windowOf(r, "steps", barsShown, len(bars), 0)}
	t.Bars = bars[t.Shown.Start:t.Shown.End]
	whole := float64(max(endOf(summary)-summary.Started, 1))
	share := func(nanoseconds int64) float64 { return min(max(99*float64(nanoseconds)/whole, 0), 99) }
	length := func(share float64) string { return fmt.Sprintf("%.2f%%", share) }
	for i := range t.Bars {
		b := &t.Bars[i]
		offset := b.began - summary.Started
		b.Start, b.Width = length(share(offset)), length(max(share(int64(b.Took)), 1))
		b.DelayEnd = length(share(offset + int64(b.Took+b.Delay)))
	}
	return t
}
