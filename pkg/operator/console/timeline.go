package console

import (
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/belay-engine/belay/pkg/operator/view"
)

const barsShown = 25

// timeline is the node runs in order, each followed by its tries.
type timeline struct {
	Bars  []bar
	Shown window
}

type bar struct {
	state
	// Number is its place in the whole timeline.
	Number  int
	Run     *view.Run
	Link    string
	Current bool
	// Numbered is true if the node has other runs.
	Numbered bool
	// Try is nil for a whole run.
	Try  *shownTry
	Took time.Duration
	// These are shares of the execution's time, as SVG lengths. DelayEnd is set if a wait followed.
	Start, Width, DelayEnd string
}

// timelineOf opens on the try in focus, or else on its run.
func (c *course) timelineOf(r *http.Request, opened focus) *timeline {
	steps := make([]focus, 0, len(c.runs)+len(c.journal.EndedTries))
	for _, run := range c.runs {
		steps = append(steps, focus{place: placeOfRun(run), run: run})
		for _, item := range run.Items {
			for try := range item.Tries {
				steps = append(steps, focus{place{run.Node, run.Index, item.Index, try}, run, item})
			}
		}
	}
	current := slices.IndexFunc(steps, func(step focus) bool {
		return step.run == opened.run && step.item == opened.item && step.Try == opened.Try
	})
	t := &timeline{Shown: windowAround(r, "steps", barsShown, len(steps), current)}
	for at := t.Shown.Start; at < t.Shown.End; at++ {
		b := c.barOf(steps[at])
		b.Number, b.Current = at, at == current
		t.Bars = append(t.Bars, b)
	}
	return t
}

func (c *course) barOf(step focus) bar {
	run, started, end := step.run, c.execution.StartedAt.Time, endOf(c.execution)
	b := bar{state: c.stateOfRun(run), Run: run, Link: step.Link(), Numbered: len(c.byNode[run.Node]) > 1, Took: run.Took}
	share := func(d time.Duration) float64 { return min(max(99*float64(d)/float64(max(end.Sub(started), 1)), 0), 99) }
	length := func(share float64) string { return fmt.Sprintf("%.2f%%", share) }
	began := run.Started
	if step.item != nil {
		try := c.showTry(step.place, step.item.Tries[step.Try], place{})
		b.state, b.Try, began = try.state, &try, try.StartedAt.Time
		b.Took = try.StoppedAt.Sub(began)
		if try.DelayMillis != nil {
			b.DelayEnd = length(share(try.StoppedAt.Add(milliseconds(*try.DelayMillis)).Sub(started)))
		}
	} else if run.Unfinished {
		b.Took = end.Sub(began)
	}
	b.Start, b.Width = length(share(began.Sub(started))), length(max(share(b.Took), 1))
	return b
}
