package scheduler

import (
	"testing"
	"time"

	"github.com/belay-engine/belay/pkg/model/item"
)

type every time.Duration

func (e every) Next(after time.Time) time.Time {
	return after.Truncate(time.Duration(e)).Add(time.Duration(e))
}
func (every) Item(time.Time) item.Item { return item.Empty() }

func TestTicksOwed(t *testing.T) {
	const day = 24 * time.Hour
	for name, test := range map[string]struct {
		period, since time.Duration
		run, skipped  int
	}{
		"nothing is due":                       {time.Minute, 59 * time.Second, 0, 0},
		"a tick on time":                       {time.Minute, time.Minute, 1, 0},
		"a stall runs every tick":              {time.Second, 4 * time.Second, 4, 0},
		"downtime runs the latest":             {time.Minute, 10*time.Minute + time.Second, 1, 9},
		"a tick up to an hour old is made up":  {day, day + time.Hour, 1, 0},
		"an older one is only reported":        {day, day + time.Hour + time.Second, 0, 1},
		"a year of ticks is not counted whole": {time.Second, 365 * day, 1, mostCounted + 3600 - 1},
	} {
		cursor := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
		owed := ticksOwed(every(test.period), cursor, cursor.Add(test.since))
		if len(owed.run) != test.run || owed.skipped != test.skipped {
			t.Errorf("%s: %d run and %d are skipped", name, len(owed.run), owed.skipped)
		}
		if latest := cursor.Add(test.since).Truncate(test.period); test.run > 0 && !owed.run[len(owed.run)-1].Equal(latest) {
			t.Errorf("%s: %v run, and not %v", name, owed.run, latest)
		}
	}
}
