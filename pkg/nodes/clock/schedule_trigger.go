package clock

import (
	"time"

	"github.com/belay-engine/belay/pkg/expr/datetime"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/node"
)

func scheduleTriggerSpec() node.Spec {
	return node.Spec{
		Type:     "n8n-nodes-base.scheduleTrigger",
		Name:     "Schedule Trigger",
		Versions: []float64{1, 1.1, 1.2, 1.3, 1.4},
		Doc: "Starts the workflow at set times, in the workflow's zone. A time that daylight saving skips fires once, as the gap ends, " +
			"and one that it repeats fires once. [Schedules](dates-and-locales.md#schedules) has the details.\n\n" +
			"Unlike in n8n:\n" +
			"- Ticks fall on second 0.\n" +
			"- An interval of several hours, days, weeks or months is counted from 1970, and not from the last tick.\n" +
			"- An interval of over 60 seconds, or of over 60 minutes, is honoured.\n" +
			"- An expression in a schedule cannot read variables or the clock, and `Math.random()` gives it the same numbers each time that it is published.",
		Parameters: []node.Parameter{{
			Path:    "rule.interval",
			Default: item.Array{item.NewObject(1).SetText("field", "days")},
			Doc: "The rules. `field` is seconds, minutes, hours, days, weeks or months, each with its count (such as `daysInterval`) and with " +
				"`triggerAtMinute`, `triggerAtHour`, `triggerAtDay` or `triggerAtDayOfMonth`; or it is cronExpression, with an `expression` of five or six fields.",
		}},
		Compile: func(config *node.Config) (node.Program, error) {
			rules, err := readRules(config, "rule.interval", scheduleRule)
			return scheduled(rules, tickJSON), err
		},
	}
}

func scheduleRule(f *ruleFields) rule {
	minute := func() int { return f.number("triggerAtMinute", 0, 0, 59) }
	hour := func() int { return f.number("triggerAtHour", 0, 0, 23) }
	switch field := f.text("field", "days"); field {
	case "seconds":
		return f.everySeconds(f.count("secondsInterval", 30))
	case "minutes":
		return f.everyMinutes(f.count("minutesInterval", 5))
	case "hours":
		return f.every(f.count("hoursInterval", 1), datetime.Hours, "%d * * * *", minute())
	case "days":
		return f.every(f.count("daysInterval", 1), datetime.Days, "%d %d * * *", minute(), hour())
	case "weeks":
		weekdays := "0"
		if f.values.Has("triggerAtDay") {
			weekdays = f.text("triggerAtDay", "*")
		}
		return f.every(f.count("weeksInterval", 1), datetime.Weeks, "%d %d * * %s", minute(), hour(), weekdays)
	case "months":
		day := f.number("triggerAtDayOfMonth", 1, 1, 31)
		return f.every(f.count("monthsInterval", 1), datetime.Months, "%d %d %d * *", minute(), hour(), day)
	case "cronExpression":
		return f.cron(f.text("expression", ""))
	default:
		f.fail(node.Unsupported("field %.40q", field))
		return nil
	}
}

func tickJSON(tick time.Time) *item.Object {
	json := item.NewObject(11)
	for _, field := range [][2]string{
		{"timestamp", "YYYY-MM-DD[T]HH:mm:ss.SSSZ"},
		{"Readable date", "MMMM Do YYYY, h:mm:ss a"},
		{"Readable time", "h:mm:ss a"},
		{"Day of week", "dddd"},
		{"Year", "YYYY"},
		{"Month", "MMMM"},
		{"Day of month", "DD"},
		{"Hour", "HH"},
		{"Minute", "mm"},
		{"Second", "ss"},
	} {
		json.SetText(field[0], datetime.FormatMoment(tick, field[1]))
	}
	return json.SetText("Timezone", tick.Location().String()+tick.Format(" (UTC-07:00)"))
}
