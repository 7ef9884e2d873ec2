package clock

import (
	"fmt"

	"github.com/belay-engine/belay/pkg/expr/datetime"
	"github.com/belay-engine/belay/pkg/node"
)

func cronSpec() node.Spec {
	return node.Spec{
		Type:     "n8n-nodes-base.cron",
		Name:     "Cron",
		Versions: []float64{1},
		Doc:      "The Schedule Trigger's forerunner, with the same handling of zones and daylight saving. It gives one empty item.",
		Parameters: []node.Parameter{{
			Path: "triggerTimes.item",
			Doc: "The rules. `mode` is everyMinute, everyHour, everyDay, everyWeek or everyMonth, with `minute`, `hour`, `weekday` and `dayOfMonth`; " +
				"everyX, with a `value` and a `unit` of minutes or hours; or custom, with a `cronExpression`.",
		}},
		Compile: func(config *node.Config) (node.Program, error) {
			rules, err := readRules(config, "triggerTimes.item", cronRule)
			return scheduled(rules, emptyJSON), err
		},
	}
}

func cronRule(f *ruleFields) rule {
	minute := func() int { return f.number("minute", 0, 0, 59) }
	daily := func() string { return fmt.Sprintf("%d %d", minute(), f.number("hour", 14, 0, 23)) }
	switch mode := f.text("mode", "everyDay"); mode {
	case "everyMinute":
		return f.everyMinutes(1)
	case "everyHour":
		return f.cron(fmt.Sprintf("%d * * * *", minute()))
	case "everyDay":
		return f.cron(daily() + " * * *")
	case "everyWeek":
		return f.cron(daily() + " * * " + f.text("weekday", "1"))
	case "everyMonth":
		return f.cron(fmt.Sprintf("%s %d * *", daily(), f.number("dayOfMonth", 1, 1, 31)))
	case "everyX":
		return everyX(f)
	case "custom":
		return f.cron(f.text("cronExpression", "* * * * * *"))
	default:
		f.fail(node.Unsupported("mode %.40q", mode))
		return nil
	}
}

func everyX(f *ruleFields) rule {
	count := f.count("value", 2)
	switch unit := f.text("unit", "hours"); {
	case unit == "minutes":
		return f.everyMinutes(count)
	case unit != "hours":
		f.fail(node.Unsupported("unit %.40q", unit))
		return nil
	case count < 24:
		return f.cron(fmt.Sprintf("0 */%d * * *", count))
	}
	return f.every(count, datetime.Hours, "0 * * * *")
}
