package console

import (
	"time"

	"github.com/belay-engine/belay/pkg/client"
	"github.com/belay-engine/belay/pkg/store/history"
)

// stretch is a length of time up to now, in steps.
type stretch struct {
	Name  string
	since time.Time
	step  time.Duration
	steps int
}

func stretchNamed(name string) stretch {
	s := stretch{Name: "day", step: history.CoarseGrain, steps: 48}
	switch name {
	case "hour":
		s = stretch{Name: name, step: history.FineGrain, steps: 60}
	case "fortnight":
		s = stretch{Name: name, step: 6 * time.Hour, steps: 56}
	}
	s.since = time.Now().Truncate(s.step).Add(-time.Duration(s.steps-1) * s.step)
	return s
}

// chart is stacked columns, each one unit wide, in a box that is 100 high.
type chart struct {
	stretch
	Total   history.Counts
	Peak    int64
	Columns []column
	Ticks   []client.Time
}

type column struct {
	history.Counts
	Since, Until client.Time
	Blocks       []block
}

type block struct {
	Class     string
	Y, Height float64
}

// Since is where a stretch begins.
func (s stretch) Since() client.Time { return client.Time{Time: s.since} }

// Step is the time that a column covers.
func (c chart) Step() string {
	return map[string]string{"hour": "minute", "day": "half hour", "fortnight": "6 hours"}[c.Name]
}

func chartOf(shown stretch, steps []history.Counts) chart {
	c := chart{stretch: shown}
	for _, counts := range steps {
		c.Total, c.Peak = c.Total.Plus(counts), max(c.Peak, counts.Total())
	}
	for i, counts := range steps {
		since := shown.since.Add(time.Duration(i) * shown.step)
		col := column{Counts: counts, Since: client.Time{Time: since}, Until: client.Time{Time: since.Add(shown.step)}}
		top := 100.0
		stack := func(class string, count int64) {
			if count > 0 {
				height := max(94*float64(count)/float64(c.Peak), 2) // one failure in a million must show
				top -= height
				col.Blocks = append(col.Blocks, block{class, top, height})
			}
		}
		stack("error", counts.Failed)
		stack("handled", counts.Handled)
		stack("canceled", counts.Canceled)
		stack("success", counts.Success)
		if c.Columns = append(c.Columns, col); i%(shown.steps/4) == 0 {
			c.Ticks = append(c.Ticks, col.Since)
		}
	}
	return c
}
