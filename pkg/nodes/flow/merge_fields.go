package flow

import (
	"errors"

	"github.com/belay-engine/belay/pkg/expr/field"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/nodes/join"
)

func combineByFields(c *node.Context) error {
	mode, from := c.Text("joinMode"), c.Text("outputDataFrom")
	combines := mode != "keepNonMatches" && (mode != "keepMatches" || from == "both")
	rule, err := readJoinRule(c)
	if err != nil {
		return err
	}
	rule.FirstOnly = combines && c.Text("options.multipleMatches") == "first"
	left, right := c.Input(0), c.Input(1)
	if c.Node.Version == 2 {
		if err := rule.RequireFields(left, right); err != nil {
			return err
		}
	}
	result, err := rule.Match(c, left, right)
	switch starved := len(left) == 0 || len(right) == 0; {
	case err != nil:
		return err
	case combines:
		return emitCombined(c, result, mode, starved)
	case mode == "keepMatches" && from == "input1":
		c.Emit(result.MatchedLeft...)
	case mode == "keepMatches":
		c.Emit(result.MatchedRight...)
	case from == "input1":
		c.Emit(result.OnlyLeft...)
	case from == "input2":
		c.Emit(result.OnlyRight...)
	case starved:
		return appendInputs(c, 2)
	default:
		emitWithSource(c, result.OnlyLeft, "input1")
		emitWithSource(c, result.OnlyRight, "input2")
	}
	return nil
}

func readJoinRule(c *node.Context) (*join.Rule, error) {
	rule, dotted := &join.Rule{}, !c.Bool("options.disableDotNotation")
	if c.Bool("options.fuzzyCompare") {
		rule.Equality = join.Fuzzy
	}
	if c.Node.Version < 3 || c.Bool("advanced") {
		return rule, rule.ReadFields(c.Value("mergeByFields.values"), dotted)
	}
	rule.Left = field.List(c.Value("fieldsToMatchString"), dotted)
	if rule.Right = rule.Left; len(rule.Left) == 0 {
		return nil, errors.New("no fields to match are given")
	}
	return rule, nil
}

func emitCombined(c *node.Context, result *join.Result, mode string, starved bool) error {
	clash := readClash(c)
	clash.addSuffix = clash.addSuffix && !starved
	if mode == "enrichInput2" && clash.preferred == 0 && !clash.addSuffix {
		clash.preferred = 1
	}
	err := result.EachPair(c, func(left, right item.Item) {
		if clash.addSuffix {
			left, right = withSuffix(left, 0), withSuffix(right, 1)
		}
		c.Emit(clash.pair(left, right))
	})
	if mode == "keepEverything" || mode == "enrichInput1" {
		c.Emit(clash.label(result.OnlyLeft, 0)...)
	}
	if mode == "keepEverything" || mode == "enrichInput2" {
		c.Emit(clash.label(result.OnlyRight, 1)...)
	}
	return err
}

func emitWithSource(c *node.Context, items []item.Item, source string) {
	for _, it := range items {
		it.JSON = it.Object().Clone().SetText("_source", source)
		c.Emit(it)
	}
}
