package clock

import (
	"errors"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/belay-engine/belay/pkg/expr/datetime"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/model/workflow"
	"github.com/belay-engine/belay/pkg/node"
)

func build(spec node.Spec, parameters string) (node.Schedule, error) {
	value, err := item.Parse(parameters)
	if err != nil {
		return nil, err
	}
	_, program, err := spec.Build(&workflow.Workflow{}, &workflow.Node{Version: 1, Parameters: item.AsObject(value)})
	return program.Schedule, err
}

func rules(list string) string { return `{"rule":{"interval":[` + list + `]}}` }

func at(t *testing.T, text string) time.Time {
	t.Helper()
	moment, err := datetime.Reader{Zone: time.UTC, KeepOffset: true}.Any(text)
	if err != nil {
		t.Fatal(err)
	}
	return moment
}

func TestTicks(t *testing.T) {
	const halfPastTwo = `{"triggerAtHour":2,"triggerAtMinute":30}`
	trigger := scheduleTriggerSpec()
	for _, test := range []struct {
		name              string
		spec              node.Spec
		parameters, after string
		want              string
	}{
		{"midnight by default", trigger, `{}`, "2024-01-01T00:00", "01-02 00:00:00+01, 01-03 00:00:00+01"},
		{"a skipped time fires as the gap ends", trigger, rules(halfPastTwo), "2024-03-30T12:00", "03-31 03:00:00+02, 04-01 02:30:00+02"},
		{"a repeated time fires once", trigger, rules(halfPastTwo), "2024-10-26T12:00", "10-27 02:30:00+02, 10-28 02:30:00+01"},
		{"half hours go on through the repeated hour", trigger, rules(`{"field":"minutes","minutesInterval":30}`), "2024-10-27T02:10", "10-27 02:30:00+02, 10-27 02:00:00+01, 10-27 02:30:00+01"},
		{"hours go on through the gap", trigger, rules(`{"field":"hours","triggerAtMinute":15}`), "2024-03-31T01:00", "03-31 01:15:00+01, 03-31 03:15:00+02"},
		{"seconds start again each minute", trigger, rules(`{"field":"seconds","secondsInterval":7}`), "2024-01-01T00:00:50", "01-01 00:00:56+01, 01-01 00:01:00+01"},
		{"ninety minutes", trigger, rules(`{"field":"minutes","minutesInterval":90}`), "2024-01-01T01:00", "01-01 02:30:00+01, 01-01 04:00:00+01"},
		{"five hours cross midnight", trigger, rules(`{"field":"hours","hoursInterval":5}`), "2024-01-01T20:00", "01-01 23:00:00+01, 01-02 04:00:00+01"},
		{"three days cross a month", trigger, rules(`{"daysInterval":3}`), "2024-01-29T00:00", "01-30 00:00:00+01, 02-02 00:00:00+01"},
		{"two days of every other week", trigger, rules(`{"field":"weeks","weeksInterval":2,"triggerAtDay":[1,5]}`), "2024-01-06T00:00", "01-15 00:00:00+01, 01-19 00:00:00+01, 01-29 00:00:00+01"},
		{"months without the day are left out", trigger, rules(`{"field":"months","monthsInterval":3,"triggerAtDayOfMonth":31}`), "2024-01-01T00:00", "01-31 00:00:00+01, 07-31 00:00:00+02"},
		{"day of month or weekday", trigger, rules(`{"field":"cronExpression","expression":"=0 9 2 * 7"}`), "2024-01-01T00:00", "01-02 09:00:00+01, 01-07 09:00:00+01"},
		{"weekdays in full", trigger, rules(`{"field":"cronExpression","expression":"0 9 * * Tuesday-WEDNESDAY,sunday"}`), "2024-01-01T00:00", "01-02 09:00:00+01, 01-03 09:00:00+01, 01-07 09:00:00+01"},
		{"months in full", trigger, rules(`{"field":"cronExpression","expression":"0 9 1 March,september *"}`), "2024-01-01T00:00", "03-01 09:00:00+01, 09-01 09:00:00+02"},
		{"rules that agree fire once", trigger, rules(`{},{"field":"hours","hoursInterval":12}`), "2024-01-01T13:00", "01-02 00:00:00+01, 01-02 12:00:00+01"},
		{"an expression in a rule", trigger, rules(`{"triggerAtHour":"={{ [4, 5].sum() }}"}`), "2024-01-01T00:00", "01-01 09:00:00+01"},
		{"Cron's weekly default", cronSpec(), `{"triggerTimes":{"item":[{"mode":"everyWeek"}]}}`, "2024-01-02T00:00", "01-08 14:00:00+01"},
		{"Interval", intervalSpec(), `{"interval":45,"unit":"minutes"}`, "2024-01-01T01:00", "01-01 01:45:00+01, 01-01 02:30:00+01"},
	} {
		t.Run(test.name, func(t *testing.T) {
			schedule, err := build(test.spec, test.parameters)
			if err != nil {
				t.Fatal(err)
			}
			tick := at(t, test.after+"[Europe/Berlin]")
			var ticks []string
			for range strings.SplitSeq(test.want, ",") {
				tick = schedule.Next(tick)
				ticks = append(ticks, tick.Format("01-02 15:04:05-07"))
			}
			if got := strings.Join(ticks, ", "); got != test.want {
				t.Errorf("got %s, want %s", got, test.want)
			}
		})
	}
}

func TestSchedulersAgreeWheneverTheyAsk(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		schedule, err := build(scheduleTriggerSpec(), rules(rapid.SampledFrom([]string{
			`{}`, `{"triggerAtHour":2,"triggerAtMinute":15}`, `{"field":"minutes","minutesInterval":20}`, `{"field":"hours"}`,
			`{"field":"hours","hoursInterval":2}`, `{"field":"weeks","weeksInterval":3}`, `{"field":"cronExpression","expression":"*/20 1-2 * * *"}`,
			`{"field":"cronExpression","expression":"0 * 1 7 *"}`,
		}).Draw(t, "rule")))
		if err != nil {
			t.Fatal(err)
		}
		zone, _ := datetime.LoadZone(rapid.SampledFrom([]string{"Europe/Berlin", "America/Santiago", "Australia/Lord_Howe"}).Draw(t, "zone"))
		_, change := time.Date(rapid.IntRange(2020, 2050).Draw(t, "year"), time.Month(rapid.IntRange(1, 12).Draw(t, "month")), 1, 0, 0, 0, 0, zone).ZoneBounds()
		after := change.Add(time.Duration(rapid.IntRange(-200, 200).Draw(t, "minutes")) * time.Minute)
		tick := schedule.Next(after)
		if !tick.After(after) {
			t.Fatalf("the tick after %v is %v", after, tick)
		}
		between := after.Add(time.Duration(rapid.Int64Range(0, int64(tick.Sub(after))-1).Draw(t, "later")))
		if again := schedule.Next(between); !again.Equal(tick) {
			t.Fatalf("from %v the tick is %v, but from %v it is %v", after, tick, between, again)
		}
	})
}

func TestADayThatNeverComesHasNoTick(t *testing.T) {
	schedule, err := build(scheduleTriggerSpec(), rules(`{"field":"cronExpression","expression":"0 0 30 2 *"}`))
	if err != nil {
		t.Fatal(err)
	}
	if tick := schedule.Next(at(t, "2024-01-01")); !tick.IsZero() {
		t.Errorf("got %v", tick)
	}
}

func TestEveryProcessDrawsTheSameRandomRule(t *testing.T) {
	ticks := map[time.Time]bool{}
	for range 5 {
		schedule, err := build(scheduleTriggerSpec(), rules(`{"triggerAtMinute":"={{ Math.floor(Math.random() * 60) }}"}`))
		if err != nil {
			t.Fatal(err)
		}
		ticks[schedule.Next(at(t, "2024-01-01T12:00"))] = true
	}
	if len(ticks) != 1 {
		t.Errorf("got the ticks %v, want one", ticks)
	}
}

func TestBadRulesAreRefused(t *testing.T) {
	for rule, wantUnsupported := range map[string]bool{
		`{"triggerAtHour":24}`:                                       false,
		`{"daysInterval":0}`:                                         false,
		`{"field":"cronExpression","expression":"* * *"}`:            false,
		`{"field":"cronExpression","expression":"@every 1h"}`:        false,
		`{"field":"cronExpression","expression":"TZ=UTC * * * * *"}`: false,
		`{"triggerAtMinute":"={{ 59 + 1 }}"}`:                        false,
		`{"triggerAtMinute":"={{ new Date().getMinutes() }}"}`:       true,
		`{"triggerAtMinute":"={{ $vars.minute }}"}`:                  true,
		`{"field":"years"}`:                                          true,
	} {
		_, err := build(scheduleTriggerSpec(), rules(rule))
		if _, unsupported := errors.AsType[*node.UnsupportedError](err); err == nil || unsupported != wantUnsupported {
			t.Errorf("%s: got %v", rule, err)
		}
	}
}

func TestTickItemIsN8ns(t *testing.T) {
	const want = `{"timestamp":"2027-01-02T12:30:00.006+05:30","Readable date":"January 2nd 2027, 12:30:00 pm","Readable time":"12:30:00 pm",` +
		`"Day of week":"Saturday","Year":"2027","Month":"January","Day of month":"02","Hour":"12","Minute":"30","Second":"00",` +
		`"Timezone":"Asia/Kolkata (UTC+05:30)"}`
	if got := item.JSON(tickJSON(at(t, "2027-01-02T12:30:00.006[Asia/Kolkata]"))); got != want {
		t.Errorf("got %s", got)
	}
}
