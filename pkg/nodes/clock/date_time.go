package clock

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/belay-engine/belay/pkg/expr/datetime"
	"github.com/belay-engine/belay/pkg/expr/locale"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/node"
)

// dateOperation is one operation of version 2, with the field that it writes by default.
type dateOperation struct {
	name, output string
	run          func(*node.Context) (item.Value, error)
}

func dateOperations() []dateOperation {
	var formats datetime.Scanners
	return []dateOperation{
		{"getCurrentDate", "currentDate", currentDate},
		{"addToDate", "newDate", func(c *node.Context) (item.Value, error) { return moveDate(c, 1) }},
		{"subtractFromDate", "newDate", func(c *node.Context) (item.Value, error) { return moveDate(c, -1) }},
		{"formatDate", "formattedDate", func(c *node.Context) (item.Value, error) { return formatDate(c, &formats) }},
		{"roundDate", "roundedDate", roundDate},
		{"getTimeBetweenDates", "timeDifference", timeBetween},
		{"extractDate", "datePart", extractDate},
	}
}

func dateTimeSpec() node.Spec {
	return node.Spec{
		Type:     "n8n-nodes-base.dateTime",
		Name:     "Date & Time",
		Versions: []float64{1, 2},
		Doc: "Formats dates and computes with them. Version 2 takes Luxon's format tokens, and version 1 those of Moment.js. " +
			"Text without an offset is read as UTC. A whole number of up to 11 digits, or one with a fraction, counts seconds since 1970, " +
			"and a longer one milliseconds. As in n8n, an empty date counts as the start of 1970.",
		Parameters: append(dateTimeParameters(), dateTimeV1Parameters()...),
		Compile:    compileDateTime,
	}
}

func dateTimeParameters() []node.Parameter {
	only := func(operations ...string) node.When { return node.When{"operation": operations} }
	moves := only("addToDate", "subtractFromDate")
	var names []string
	var outputs []node.Parameter
	for _, operation := range dateOperations() {
		names = append(names, operation.name)
		outputs = append(outputs, node.Parameter{
			Path: "outputFieldName", When: only(operation.name), Default: item.String(operation.output), Doc: "The field for the result.",
		})
	}
	parameters := append([]node.Parameter{
		{Path: "operation", Default: item.String("getCurrentDate"), Choices: names, Doc: "What to do."},
		{Path: "includeTime", When: only("getCurrentDate"), Default: item.Bool(true), Doc: "Off gives the start of today."},
		{Path: "magnitude", When: moves, Default: item.String(""), Doc: "The date to add to or subtract from."},
		{Path: "duration", When: moves, Default: item.Number(0), Doc: "How many units."},
		{Path: "timeUnit", When: moves, Default: item.String("days"), Doc: "The unit, from years to milliseconds."},
		{Path: "date", When: only("formatDate", "roundDate", "extractDate"), Default: item.String(""), Doc: "The date."},
		{Path: "format", When: only("formatDate"), Default: item.String("MM/dd/yyyy"), Doc: "A format, or `custom`."},
		{Path: "customFormat", When: only("formatDate"), Doc: "The format, under `custom`."},
		{Path: "options.fromFormat", When: only("formatDate"), Doc: "The format in which to read the date, in the workflow's zone."},
		{Path: "options.timezone", When: only("formatDate"), Doc: "Write in the workflow's zone. Otherwise it is UTC, or the whole hours of the date's own offset if that is east of UTC."},
		{Path: "options.timezone", When: only("getCurrentDate"), Doc: "A zone in place of the workflow's."},
		{Path: "mode", When: only("roundDate"), Default: item.String("roundDown"), Choices: []string{"roundDown", "roundUp"}, Doc: "Which way to round."},
		{Path: "toNearest", When: only("roundDate"), Default: item.String("month"), Doc: "The unit to round down to."},
		{Path: "to", When: only("roundDate"), Default: item.String("month"), Doc: "The unit to whose next start to round up."},
		{Path: "startDate", When: only("getTimeBetweenDates"), Default: item.String(""), Doc: "The date to count from."},
		{Path: "endDate", When: only("getTimeBetweenDates"), Default: item.String(""), Doc: "The date to count to."},
		{Path: "units", When: only("getTimeBetweenDates"), Default: item.Array{item.String("day")}, Doc: "The units of the result."},
		{Path: "options.isoString", When: only("getTimeBetweenDates"), Doc: "Give an ISO 8601 duration and not an object."},
		{Path: "part", When: only("extractDate"), Default: item.String("month"), Choices: []string{"year", "month", "week", "day", "hour", "minute", "second"}, Doc: "The part to extract."},
		{Path: "options.includeInputFields", Doc: "Keep the item's other fields."},
	}, outputs...)
	for i := range parameters {
		parameters[i].Since = 2
	}
	return parameters
}

func compileDateTime(config *node.Config) (node.Program, error) {
	if config.Node.Version < 2 {
		return node.Program{Each: dateTimeV1}, nil
	}
	for _, operation := range dateOperations() {
		if operation.name == config.Literal("operation") {
			return node.Program{Each: operation.each}, nil
		}
	}
	return node.Program{}, node.Unsupported("an expression as the operation")
}

func (o dateOperation) each(c *node.Context) error {
	result, err := o.run(c)
	if err != nil {
		return err
	}
	out := item.Empty()
	if c.Bool("options.includeInputFields") {
		out = c.Item()
	}
	emitWith(c, out, c.Text("outputFieldName"), result)
	return nil
}

// emitWith emits an item with one more field. Dots in its name do not nest.
func emitWith(c *node.Context, out item.Item, name string, value item.Value) {
	out.JSON = out.Object().Clone().Set(name, value)
	c.Emit(out)
}

// dateAt reads the date in a parameter, into the workflow's zone.
func dateAt(c *node.Context, path string) time.Time {
	t, err := readDate(c.Value(path), time.UTC)
	if err != nil {
		c.Fail(fmt.Errorf("parameter %s: %w", path, err))
	}
	return t.In(c.Timezone)
}

func unitAt(c *node.Context, path string) datetime.Unit {
	unit, err := datetime.ParseUnit(c.Text(path))
	if err != nil {
		c.Fail(fmt.Errorf("parameter %s: %w", path, err))
	}
	return unit
}

// zoneAt returns the zone that a parameter names, or else the workflow's.
func zoneAt(c *node.Context, path string) *time.Location {
	name := c.Text(path)
	if name == "" {
		return c.Timezone
	}
	zone, err := datetime.LoadZone(name)
	c.Fail(err)
	return cmp.Or(zone, c.Timezone)
}

func currentDate(c *node.Context) (item.Value, error) {
	now := c.World.Now().In(zoneAt(c, "options.timezone"))
	if !c.Bool("includeTime") {
		now = datetime.StartOf(now, datetime.Days, datetime.Monday)
	}
	return item.String(datetime.ISO(now)), nil
}

func moveDate(c *node.Context, direction float64) (item.Value, error) {
	c.Required("magnitude")
	moved, err := datetime.Add(dateAt(c, "magnitude"), datetime.Duration{unitAt(c, "timeUnit"): direction * c.Number("duration")})
	return item.String(datetime.ISO(moved)), err
}

func roundDate(c *node.Context) (item.Value, error) {
	t, path := dateAt(c, "date"), "toNearest"
	var err error
	if c.Text("mode") == "roundUp" {
		path = "to"
		t, err = datetime.Add(t, datetime.Duration{unitAt(c, path): 1})
	}
	return item.String(datetime.ISO(datetime.StartOf(t, unitAt(c, path), datetime.Monday))), err
}

func extractDate(c *node.Context) (item.Value, error) {
	switch part := datetime.Field(c.Text("part")); part {
	case "week":
		return item.Number(datetime.Get(dateAt(c, "date"), datetime.WeekNumber)), nil
	case datetime.Year, datetime.Month, datetime.Day, datetime.Hour, datetime.Minute, datetime.Second:
		return item.Number(datetime.Get(dateAt(c, "date"), part)), nil
	default:
		return nil, fmt.Errorf("parameter part: %.40q is not a part of a date", part)
	}
}

func timeBetween(c *node.Context) (item.Value, error) {
	names := c.Value("units")
	if _, single := names.(item.String); single {
		names = item.Array{names}
	}
	var units []datetime.Unit
	for _, name := range item.AsArray(names) {
		unit, err := datetime.ParseUnit(item.Text(name))
		if err != nil {
			return nil, fmt.Errorf("parameter units: %w", err)
		}
		units = append(units, unit)
	}
	if len(units) == 0 {
		return nil, errors.New("parameter units names no unit")
	}
	between := datetime.Diff(dateAt(c, "startDate"), dateAt(c, "endDate"), datetime.Casual, units...)
	if c.Bool("options.isoString") {
		return item.String(between.ISO()), nil
	}
	amounts := item.NewObject(len(between))
	for unit, amount := range between.All() {
		amounts.Set(unit.String(), item.Number(amount))
	}
	return amounts, nil
}

func formatDate(c *node.Context, formats *datetime.Scanners) (item.Value, error) {
	value := c.Value("date")
	if item.IsMissing(value) {
		return value, nil
	}
	t, err := readFormattedDate(c, formats, value)
	if err != nil {
		return nil, fmt.Errorf("parameter date: %w", err)
	}
	zone := c.Timezone
	if !c.Bool("options.timezone") {
		zone = ownZone(item.Text(value))
	}
	format := c.Text("format")
	if format == "custom" {
		format = c.Text("customFormat")
	}
	text, err := datetime.Format(t.In(zone), format, locale.English())
	return item.String(text), err
}

func readFormattedDate(c *node.Context, formats *datetime.Scanners, value item.Value) (time.Time, error) {
	format := c.Text("options.fromFormat")
	if format == "" {
		return readDate(value, time.UTC)
	}
	return formats.Scan(datetime.Reader{Zone: c.Timezone, Now: c.World.Now}, item.Text(value), format, locale.English())
}

var hoursEast = regexp.MustCompile(`\+(\d\d)`)

// ownZone is the zone in which n8n formats a date unless it is told to use the workflow's.
func ownZone(text string) *time.Location {
	if m := hoursEast.FindStringSubmatch(text); m != nil {
		if zone, err := datetime.LoadZone("Etc/GMT-" + strings.TrimPrefix(m[1], "0")); err == nil {
			return zone
		}
	}
	zone, _ := datetime.LoadZone("Etc/UTC")
	return zone
}
