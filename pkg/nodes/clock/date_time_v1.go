package clock

import (
	"fmt"
	"math"
	"time"

	"github.com/belay-engine/belay/pkg/expr/datetime"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/node"
)

func dateTimeV1Parameters() []node.Parameter {
	format, calculate := node.When{"action": {"format"}}, node.When{"action": {"calculate"}}
	parameters := []node.Parameter{
		{Path: "action", Default: item.String("format"), Choices: []string{"format", "calculate"}, Doc: "What to do."},
		{Path: "value", Default: item.String(""), Doc: "The date."},
		{Path: "dataPropertyName", Default: item.String("data"), Doc: "The field for the result. Other fields are kept."},
		{Path: "options.fromFormat", Doc: "The format in which to read the date."},
		{Path: "toFormat", When: format, Default: item.String("MM/DD/YYYY"), Doc: "The format of the result."},
		{Path: "options.fromTimezone", When: format, Doc: "The zone in which to read. With neither zone set, both are UTC; with one, the other is the workflow's."},
		{Path: "options.toTimezone", When: format, Doc: "The zone in which to write."},
		{Path: "operation", When: calculate, Default: item.String("add"), Choices: []string{"add", "subtract"}, Doc: "Which way to move. The result is in UTC."},
		{Path: "duration", When: calculate, Default: item.Number(0), Doc: "How many units."},
		{Path: "timeUnit", When: calculate, Default: item.String("days"), Doc: "The unit, from years to milliseconds."},
	}
	for i := range parameters {
		parameters[i].Before = 2
	}
	return parameters
}

func dateTimeV1(c *node.Context) error {
	value, run := c.Required("value"), formatV1
	if c.Text("action") == "calculate" {
		run = calculateV1
	} else if value == nil {
		c.Emit(c.Item())
		return nil
	}
	result, err := run(c, value)
	if err != nil {
		return fmt.Errorf("parameter value: %w", err)
	}
	emitWith(c, c.Item(), c.Text("dataPropertyName"), item.String(result))
	return nil
}

func formatV1(c *node.Context, value item.Value) (string, error) {
	from, to := time.UTC, time.UTC
	if c.Bool("options.fromTimezone") || c.Bool("options.toTimezone") {
		from, to = zoneAt(c, "options.fromTimezone"), zoneAt(c, "options.toTimezone")
	}
	var t time.Time
	var err error
	if format := c.Text("options.fromFormat"); format != "" {
		t, err = datetime.Reader{Zone: from, Now: c.World.Now}.Moment(item.Text(value), format)
	} else {
		t, err = readDate(value, from)
	}
	return datetime.FormatMoment(t.In(to), c.Text("toFormat")), err
}

func calculateV1(c *node.Context, value item.Value) (string, error) {
	var t time.Time
	var err error
	if format := c.Text("options.fromFormat"); format != "" {
		t, err = datetime.Reader{Zone: time.UTC, Now: c.World.Now}.Moment(item.Text(value), format)
	} else if millis, ok := value.(item.Number); ok {
		t, err = datetime.FromMillis(float64(millis), time.UTC)
	} else {
		t, err = readDateText(item.Text(value), time.UTC)
	}
	if err != nil {
		return "", err
	}
	amount := c.Number("duration")
	if c.Text("operation") == "subtract" {
		amount = -amount
	}
	t, err = datetime.Add(t.UTC(), wholeMonthsOrDays(unitAt(c, "timeUnit"), amount))
	return datetime.ISO(t), err
}

// wholeMonthsOrDays rounds calendar units, as version 1 has no fractions of them.
func wholeMonthsOrDays(unit datetime.Unit, amount float64) datetime.Duration {
	if unit > datetime.Days {
		return datetime.Duration{unit: amount}
	}
	whole := datetime.Days
	if unit <= datetime.Months {
		whole = datetime.Months
	}
	return datetime.Duration{whole: math.Round(datetime.Duration{unit: amount}.ShiftTo(datetime.Casual, whole)[whole])}
}
