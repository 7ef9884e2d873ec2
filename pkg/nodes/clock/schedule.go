package clock

import (
	"cmp"
	"fmt"
	"math/bits"
	"strings"
	"time"

	cron "github.com/netresearch/go-cron"

	"github.com/belay-engine/belay/pkg/expr/datetime"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/node"
)

// rule is one series of ticks. It depends on nothing but its argument, so every scheduler finds the same ticks.
type rule interface {
	next(after time.Time) time.Time
}

// schedule fires whenever one of its rules does, and once when several agree.
type schedule struct {
	rules []rule
	json  func(tick time.Time) *item.Object
}

func scheduled(rules []rule, json func(time.Time) *item.Object) node.Program {
	return node.Program{Trigger: node.OnSchedule, Schedule: schedule{rules, json}}
}

func emptyJSON(time.Time) *item.Object { return item.NewObject(0) }

func (s schedule) Item(tick time.Time) item.Item { return item.Item{JSON: s.json(tick)} }

func (s schedule) Next(after time.Time) time.Time {
	var first time.Time
	for _, r := range s.rules {
		if tick := r.next(after); !tick.IsZero() && (first.IsZero() || tick.Before(first)) {
			first = tick
		}
	}
	return first
}

// period ticks every so many seconds, counted from the start of 1970.
type period int64

func (p period) next(after time.Time) time.Time {
	return time.Unix((after.Unix()/int64(p)+1)*int64(p), 0).In(after.Location())
}

// calendar ticks when the zone's clock shows a time that a cron expression matches.
type calendar struct {
	matches *cron.SpecSchedule
	// With a count above one, only every so many hours, days, weeks or months tick, counted from 1970.
	count int
	unit  datetime.Unit
}

const (
	// searchYears reaches the next 29 February, also across a century.
	searchYears = 9
	// maxPeriods bounds the search for a day that may never come, such as the 31st of every twelfth month.
	maxPeriods = 1000
)

// shortNames cuts the names of weekdays and months to the three letters that the parser knows.
func shortNames(text string) string {
	for day := time.Sunday; day <= time.Saturday; day++ {
		text = shorten(text, day.String())
	}
	for month := time.January; month <= time.December; month++ {
		text = shorten(text, month.String())
	}
	return text
}

func shorten(text, name string) string {
	name = strings.ToLower(name)
	return strings.ReplaceAll(text, name, name[:3])
}

func parseCron(expression string) (calendar, error) {
	aliases := map[string]string{"@secondly": "* * * * * *", "@minutely": "* * * * *", "@weekdays": "0 0 * * 1-5", "@weekends": "0 0 * * 0,6"}
	text := strings.ToLower(strings.TrimSpace(expression))
	const syntax = cron.SecondOptional | cron.Minute | cron.Hour | cron.Dom | cron.Month | cron.Dow | cron.Descriptor |
		cron.DowOrDom | cron.LenientSteps
	parsed, err := cron.MustNewParser(syntax).Parse(cmp.Or(aliases[text], shortNames(text)))
	if err != nil {
		return calendar{}, fmt.Errorf("the cron expression %.60q is invalid: %w", expression, err)
	}
	fields, ok := parsed.(*cron.SpecSchedule)
	if !ok {
		return calendar{}, fmt.Errorf("the cron expression %.60q is invalid: it needs five or six fields", expression)
	}
	matches := *fields
	matches.Location, matches.MaxSearchYears = time.UTC, searchYears
	return calendar{matches: &matches}, nil
}

func (c calendar) next(after time.Time) time.Time {
	const allHours = 1<<24 - 1
	if bits.OnesCount64(c.matches.Hour&allHours) == 24 && c.count <= 1 {
		return c.nextInAnyHour(after)
	}
	for wall := c.nextWall(datetime.Wall(after)); !wall.IsZero(); wall = c.nextWall(wall) {
		tick := datetime.FromWall(wall, after.Location())
		if skipped := !datetime.Wall(tick).Equal(wall); skipped {
			tick, _ = tick.ZoneBounds()
		}
		// A time that the clock shows twice maps to its first showing, which may be past.
		if tick.After(after) {
			return tick
		}
	}
	return time.Time{}
}

// nextInAnyHour keeps a rule's pace through a change of the clock: the hour that is repeated ticks both times.
func (c calendar) nextInAnyHour(after time.Time) time.Time {
	from, wall := after, datetime.Wall(after)
	for {
		if wall = c.matches.Next(wall); wall.IsZero() {
			return wall
		}
		tick := wall.Add(-time.Duration(datetime.Offset(from)) * time.Second).In(from.Location())
		_, change := from.ZoneBounds()
		if !change.After(from) || tick.Before(change) {
			return tick
		}
		from, wall = change, datetime.Wall(change).Add(-time.Second)
	}
}

func (c calendar) nextWall(wall time.Time) time.Time {
	for range maxPeriods {
		if wall = c.matches.Next(wall); wall.IsZero() || c.count <= 1 {
			return wall
		}
		origin := datetime.StartOf(time.Unix(0, 0).UTC(), c.unit, sunday)
		elapsed := int(datetime.Diff(origin, wall, datetime.Casual, c.unit)[c.unit])
		if elapsed%c.count == 0 {
			return wall
		}
		start, err := datetime.Add(origin, datetime.Duration{c.unit: float64((elapsed/c.count + 1) * c.count)})
		if err != nil {
			break
		}
		wall = start.Add(-time.Second)
	}
	return time.Time{}
}

// sunday starts the weeks of a schedule.
const sunday = 7
