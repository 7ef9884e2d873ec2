package clock

import (
	"cmp"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/belay-engine/belay/pkg/expr/datetime"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/node"
)

// ruleFields reads the settings of one rule, and keeps the first problem with them.
type ruleFields struct {
	values *item.Object
	err    error
}

// readRules builds a rule from each entry of a list.
func readRules(config *node.Config, path string, build func(*ruleFields) rule) ([]rule, error) {
	list, err := config.Constant(path)
	if err != nil {
		return nil, err
	}
	if list != nil && item.TypeName(list) != "array" {
		return nil, fmt.Errorf("%s must be a list of rules, not %s", path, item.TypeName(list))
	}
	var rules []rule
	for i, entry := range item.AsArray(list) {
		fields := &ruleFields{values: item.AsObject(entry)}
		if rules = append(rules, build(fields)); fields.err != nil {
			return nil, fmt.Errorf("rule %d: %w", i+1, fields.err)
		}
	}
	return rules, nil
}

func (f *ruleFields) fail(err error) { f.err = cmp.Or(f.err, err) }

// text returns a field, or fallback if it is empty.
func (f *ruleFields) text(name, fallback string) string {
	return cmp.Or(strings.TrimSpace(f.values.Text(name)), fallback)
}

func (f *ruleFields) number(name string, fallback, low, high int) int {
	text := f.text(name, strconv.Itoa(fallback))
	n, err := strconv.Atoi(text)
	if err != nil || n < low || n > high {
		f.fail(fmt.Errorf("%s must be a whole number from %d to %d, not %.40q", name, low, high, text))
		return fallback
	}
	return n
}

func (f *ruleFields) count(name string, fallback int) int {
	return f.number(name, fallback, 1, math.MaxInt32)
}

func (f *ruleFields) cron(expression string) calendar {
	parsed, err := parseCron(expression)
	f.fail(err)
	return parsed
}

// every is a cron rule that ticks only in every so many of a unit.
func (f *ruleFields) every(count int, unit datetime.Unit, format string, args ...any) rule {
	parsed := f.cron(fmt.Sprintf(format, args...))
	parsed.count, parsed.unit = count, unit
	return parsed
}

// everySeconds, like n8n, starts a short interval again with each minute.
func (f *ruleFields) everySeconds(count int) rule {
	if count >= 60 {
		return period(count)
	}
	return f.cron(fmt.Sprintf("*/%d * * * * *", count))
}

// everyMinutes, like n8n, starts a short interval again with each hour.
func (f *ruleFields) everyMinutes(count int) rule {
	if count > 60 {
		return period(count) * 60
	}
	return f.cron(fmt.Sprintf("*/%d * * * *", count))
}
