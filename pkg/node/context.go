package node

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/belay-engine/belay/pkg/expr"
	"github.com/belay-engine/belay/pkg/expr/datetime"
	"github.com/belay-engine/belay/pkg/model/capacity"
	"github.com/belay-engine/belay/pkg/model/fault"
	"github.com/belay-engine/belay/pkg/model/item"
)

// Context is one try of a node's function.
//
// Reading a parameter can fail. The first such failure is kept, later reads
// give zero values, no operation starts, and the try fails with it whatever
// the function returns. So a function reads its parameters without checks.
type Context struct {
	expr.Scope
	Config *Config
	Host   Host
	// Started is when this run of the node began. It is the same for all its items and tries.
	Started time.Time
	// Outputs holds what has been emitted.
	Outputs [][]item.Item
	// Note is journaled with the run, for the node's next run to read from Runs.
	Note *item.Object
	// Afresh tells a loop that its input is a new list, and not what came back from a batch.
	Afresh bool
	// Request is what a sub-node's caller asks of it. A model sets Turn, also when it fails.
	Request Request
	Turn    *Turn

	err error
	// afforded is how much Afford has taken.
	afforded int
}

// Err returns the first failure to read a parameter.
func (c *Context) Err() error { return c.err }

// Fail keeps err as the try's failure, unless it is nil or there already is one.
func (c *Context) Fail(err error) {
	if c.err == nil {
		c.err = err
	}
}

// Interrupted returns why a long loop must end, if it must.
func (c *Context) Interrupted() error {
	if c.err == nil && c.Ctx.Err() != nil {
		return context.Cause(c.Ctx)
	}
	return c.err
}

// Afford waits for room for an output of so many bytes in all, and fails if that
// would break the execution's limit. A node that multiplies its input asks before it builds.
func (c *Context) Afford(bytes int) error {
	if limit := c.Limits.ExecutionBytes; bytes > limit {
		return fault.Fatal(fault.Limit, "the output would pass the limit of %d bytes for the data of one execution", limit)
	}
	growth := bytes - c.afforded
	if growth < capacity.Step {
		return nil
	}
	c.afforded = bytes
	return capacity.Take(c.Ctx, growth)
}

// Batch returns the items that an All function works on: the first input, or
// only its first item under Execute Once.
func (c *Context) Batch() []item.Item { return c.Input(0) }

// Input is Batch for any input.
func (c *Context) Input(index int) []item.Item {
	if index >= len(c.Inputs) {
		return nil
	}
	if items := c.Inputs[index]; c.Node.ExecuteOnce && len(items) > 1 {
		return items[:1]
	}
	return c.Inputs[index]
}

// Emit sends items to the first output. An item without lineage gets the
// current item's under Each, and n8n's automatic pairing under All.
func (c *Context) Emit(items ...item.Item) { c.EmitTo(0, items...) }

// Expect makes room in the first output for so many more items, which saves copying it as it grows.
func (c *Context) Expect(count int) {
	if count > 1 {
		c.Emit()
		c.Outputs[0] = slices.Grow(c.Outputs[0], count)
	}
}

// EmitTo is Emit for any output.
func (c *Context) EmitTo(output int, items ...item.Item) {
	for len(c.Outputs) <= output {
		c.Outputs = append(c.Outputs, nil)
	}
	c.Outputs[output] = append(c.Outputs[output], items...)
}

// Eval returns a parameter's value for the item at c.Index, which an All function may move.
func (c *Context) Eval(p *Param) item.Value {
	if c.err != nil {
		return nil
	}
	value, err := p.eval(&c.Scope)
	c.Fail(err)
	return value
}

// EvalWith is Eval with another way to evaluate a parameter that is a template.
func (c *Context) EvalWith(p *Param, eval func(*expr.Template, *expr.Scope) (item.Value, error)) item.Value {
	if p.Template() == nil || c.err != nil {
		return c.Eval(p)
	}
	value, err := eval(p.Template(), &c.Scope)
	c.Fail(err)
	return value
}

// Value returns the parameter at a path, or its default.
func (c *Context) Value(path string) item.Value {
	if group, keys := c.Config.enclosing(path); group != nil {
		if value := item.At(c.Eval(group), keys...); value != nil {
			return value
		}
	}
	return c.Eval(c.Config.Param(path))
}

// Required is Value for a parameter that n8n does not let be left blank. An expression may still give nothing.
func (c *Context) Required(path string) item.Value {
	if raw := c.Config.Param(path).Raw(); item.IsMissing(raw) || raw == item.String("") {
		c.Fail(fmt.Errorf("parameter %s is blank, and the node needs it", path))
	}
	return c.Value(path)
}

// Text returns a parameter as text; null and undefined give "".
func (c *Context) Text(path string) string { return item.Text(c.Value(path)) }

// JSON returns a parameter that holds JSON, as text or as a value. What an
// expression puts inside one of the text's strings stays text. Empty text gives nil.
func (c *Context) JSON(path string) item.Value {
	var value item.Value
	if p := c.Config.Param(path); p.Template() != nil {
		value = c.EvalWith(p, (*expr.Template).EvalJSONToParse)
	} else {
		value = c.Value(path)
	}
	text, isText := value.(item.String)
	if !isText {
		return value
	}
	if text == "" {
		return nil
	}
	value, err := item.Parse(string(text))
	if err != nil {
		c.Fail(fmt.Errorf("parameter %s is not valid JSON: %w", path, err))
	}
	return value
}

// Dates reads date fields: in the workflow's zone unless they have an offset, and
// on the journaled clock's today if they hold a time alone.
func (c *Context) Dates() datetime.Reader {
	return datetime.Reader{Zone: c.Timezone, KeepOffset: true, Now: func() time.Time { return c.World.Now() }}
}

// Bool returns whether a parameter is truthy.
func (c *Context) Bool(path string) bool { return item.Truthy(c.Value(path)) }

// Number returns a parameter as a number; null, undefined and "" give 0.
func (c *Context) Number(path string) float64 {
	value := c.Value(path)
	text := strings.TrimSpace(item.Text(value))
	if text == "" {
		return 0
	}
	n, err := strconv.ParseFloat(text, 64)
	if err != nil || math.IsNaN(n) {
		c.Fail(fmt.Errorf("parameter %s must be a number, not %q", path, text))
		return 0
	}
	return n
}

// Int is Number without the fraction, within the range of an int32.
func (c *Context) Int(path string) int {
	return int(max(min(c.Number(path), math.MaxInt32), math.MinInt32))
}
