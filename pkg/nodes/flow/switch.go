package flow

import (
	"fmt"
	"math"

	"github.com/belay-engine/belay/pkg/expr/field"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/node"
)

const (
	switchV1Outputs = 4
	// maxPorts bounds the inputs or outputs that a parameter may ask for.
	maxPorts = 1000
)

func switchSpec() node.Spec {
	return node.Spec{
		Type:     "n8n-nodes-base.switch",
		Name:     "Switch",
		Versions: []float64{1, 2, 3, 3.1, 3.2, 3.3, 3.4},
		Doc: "Sends each item to the output of the first rule that it meets, or to the output that an expression names. " +
			"Version 1 has four outputs, which its rules name; later versions have one for each rule.",
		Parameters: []node.Parameter{
			{Path: "mode", Default: item.String("rules"), Choices: []string{"rules", "expression"}, Doc: "What picks the output."},
			{Path: "output", Before: 2, Default: item.Number(0), Doc: "The output's index, from 0."},
			{Path: "output", Since: 2, Doc: "The output's index, from 0."},
			{Path: "numberOutputs", Since: 3, Default: item.Number(4), Doc: "How many outputs an expression picks from."},
			{Path: "outputsAmount", Since: 2, Before: 3, Default: item.Number(4), Doc: "How many outputs an expression picks from."},
			{Path: "rules.values", Since: 3, Doc: "The rules, each with `conditions` as in If."},
			{Path: "options.allMatchingOutputs", Since: 3, Default: item.Bool(false), Doc: "Send an item to every rule that it meets."},
			{Path: "options.fallbackOutput", Since: 3, Default: item.String("none"), Doc: "Where an item that meets no rule goes: `none`, `extra` or an index."},
			{Path: "dataType", Before: 3, Default: item.String("number"), Choices: []string{"boolean", "dateTime", "number", "string"}, Doc: "The type of `value1`."},
			{Path: "value1", Before: 3, Doc: "The value that the rules test."},
			{Path: "rules.rules", Before: 3, Doc: "The rules: `operation`, `value2` and, in version 1, `output`."},
			{Path: "fallbackOutput", Before: 3, Default: item.Number(noOutput), Doc: "The output for an item that meets no rule, or -1 for none."},
		},
		Compile: compileSwitch,
	}
}

// router is a compiled Switch. In expression mode it has no rules, only a fallback.
type router struct {
	outputs  int
	rules    []route
	fallback *node.Param
}

type route struct {
	holds  predicate
	output *node.Param
}

func compileSwitch(config *node.Config) (node.Program, error) {
	r := &router{outputs: switchV1Outputs}
	var err error
	switch version := config.Node.Version; {
	case config.Literal("mode") == "expression":
		if version >= 3 {
			r.outputs, err = portCount(config, "numberOutputs")
		} else if version >= 2 {
			r.outputs, err = portCount(config, "outputsAmount")
		}
		byExpression := func(c *node.Context) error { return r.send(c, c.Value("output")) }
		return node.Program{Outputs: r.outputs, Each: byExpression}, err
	case version < 3:
		err = r.compileUntypedRules(config)
	default:
		err = r.compileRules(config)
	}
	return node.Program{Outputs: r.outputs, Each: r.byRules}, err
}

// portCount reads a number of inputs or outputs, which no expression can give.
func portCount(config *node.Config, path string) (int, error) {
	count := field.Number(config.Param(path).Raw())
	if count >= 1 && count <= maxPorts {
		return int(count), nil
	}
	return 0, fmt.Errorf("parameter %s must be a number from 1 to %d", path, maxPorts)
}

func (r *router) compileRules(config *node.Config) error {
	rules := config.Param("rules.values").Elements()
	if config.Param("rules") == nil {
		// The editor's first rule, which it leaves out of the file, always holds.
		rules = []*node.Param{nil}
	}
	for i, rule := range rules {
		holds, err := compileConditions(rule.Field("conditions"))
		if err != nil {
			return err
		}
		r.rules = append(r.rules, route{holds, node.NewParam(item.Number(i))})
	}
	r.outputs, r.fallback = len(rules), config.Param("options.fallbackOutput")
	switch {
	case len(rules) == 0:
		r.fallback = nil
	case r.fallback.Raw() == item.String("extra"):
		r.outputs, r.fallback = len(rules)+1, node.NewParam(item.Number(len(rules)))
	}
	return nil
}

func (r *router) compileUntypedRules(config *node.Config) error {
	for i, rule := range config.Param("rules.rules").Elements() {
		cond, err := newUntypedCondition(config.Literal("dataType"), config.Param("value1"), rule)
		if err != nil {
			return err
		}
		output := node.NewParam(item.Number(i))
		if config.Node.Version < 2 {
			output = orDefault(rule.Field("output"), item.Number(0))
		}
		r.rules = append(r.rules, route{cond.holds, output})
	}
	if config.Node.Version >= 2 {
		r.outputs = len(r.rules)
	}
	r.fallback = config.Param("fallbackOutput")
	return nil
}

func (r *router) byRules(c *node.Context) error {
	matched := false
	for _, rule := range r.rules {
		holds, err := rule.holds(c)
		if err != nil {
			return err
		}
		if !holds {
			continue
		}
		if err := r.send(c, c.Eval(rule.output)); err != nil || !c.Bool("options.allMatchingOutputs") {
			return err
		}
		matched = true
	}
	if matched {
		return nil
	}
	fallback := c.Eval(r.fallback)
	if fallback == nil || fallback == item.String("none") || fallback == item.Number(noOutput) {
		return nil
	}
	return r.send(c, fallback)
}

func (r *router) send(c *node.Context, output item.Value) error {
	index := field.Number(output)
	if c.Node.Version < 3 && item.Text(output) != item.Number(index).String() {
		index = math.NaN()
	}
	if item.IsMissing(output) || index != math.Trunc(index) || index < 0 || index >= float64(r.outputs) {
		return fmt.Errorf("item %d: the output must be from 0 to %d, not %.80s", c.Index, r.outputs-1, field.Text(output))
	}
	c.EmitTo(int(index), c.Item())
	return nil
}
