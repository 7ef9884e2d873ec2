package flow

import (
	"fmt"

	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/nodes/join"
)

func mergeSpec() node.Spec {
	return node.Spec{
		Type:     "n8n-nodes-base.merge",
		Name:     "Merge",
		Versions: []float64{1, 2, 2.1, 3, 3.1, 3.2},
		Doc: "Joins its inputs. It runs when all have data, or with what it has once nothing else can run; Choose Branch needs its first two inputs. " +
			"SQL mode is not supported. If the clash handling option has a value that this version of the node does not know, the default applies, where n8n gives empty items.",
		Parameters: append(mergeParameters(), mergeV1Parameters()...),
		Compile:    compileMerge,
	}
}

func mergeParameters() []node.Parameter {
	combining, choosing := node.When{"mode": {"combine"}}, node.When{"mode": {"chooseBranch"}}
	return []node.Parameter{
		{Path: "mode", Since: 2, Default: item.String("append"), Choices: []string{"append", "combine", "chooseBranch"}, Doc: "How the inputs join."},
		{Path: "numberInputs", Since: 3, Default: item.Number(2), Doc: "Inputs for Append, Choose Branch and combining by position."},
		{
			Path: "combineBy", Since: 3, When: combining, Default: item.String("combineByFields"), Doc: "Which items combine.",
			Choices: []string{"combineByFields", "combineByPosition", "combineAll"},
		},
		{
			Path: "combinationMode", Since: 2, Before: 3, When: combining, Default: item.String("mergeByFields"), Doc: "Which items combine.",
			Choices: []string{"mergeByFields", "mergeByPosition", "multiplex"},
		},
		{Path: "fieldsToMatchString", Since: 3, Doc: "The fields to match, with commas between."},
		{Path: "advanced", Since: 3, Default: item.Bool(false), Doc: "Match by `mergeByFields`, whose names may differ between the inputs."},
		{Path: "mergeByFields.values", Since: 2, Doc: "The fields to match, as pairs of `field1` and `field2`."},
		{
			Path: "joinMode", Since: 2, When: combining, Default: item.String("keepMatches"), Doc: "Which items come out. Matches come first.",
			Choices: []string{"keepMatches", "keepNonMatches", "keepEverything", "enrichInput1", "enrichInput2"},
		},
		{
			Path: "outputDataFrom", Since: 2, When: combining, Default: item.String("both"), Doc: "Whose matches or non-matches come out.",
			Choices: []string{"both", "input1", "input2"},
		},
		{Path: "options.multipleMatches", Since: 2, Default: item.String("all"), Choices: []string{"all", "first"}, Doc: "How many matches an item of input 1 takes."},
		{Path: "options.fuzzyCompare", Since: 2, Default: item.Bool(false), Doc: "Match across types, such as 3 with \"3\"."},
		{Path: "options.disableDotNotation", Since: 2, Default: item.Bool(false), Doc: "Take dots and brackets in field names literally."},
		{Path: "options.includeUnpaired", Since: 2, Default: item.Bool(false), Doc: "By position, go on to the end of the longest input."},
		{Path: clashPath + "resolveClash", Since: 2, Doc: "Whose value wins: `preferLast`, `preferInput` and a number, or `addSuffix` to keep all."},
		{
			Path: clashPath + "mergeMode", Since: 2, Default: item.String("deepMerge"), Doc: "Whether nested values merge too.",
			Choices: []string{"deepMerge", "shallowMerge"},
		},
		{Path: clashPath + "overrideEmpty", Since: 2, Default: item.Bool(false), Doc: "Let no null or empty text replace a value."},
		{Path: "output", Since: 3, When: choosing, Default: item.String("specifiedInput"), Choices: []string{"specifiedInput", "empty"}, Doc: "What Choose Branch gives."},
		{Path: "output", Since: 2, Before: 3, When: choosing, Default: item.String("input1"), Choices: []string{"input1", "input2", "empty"}, Doc: "What Choose Branch gives."},
		{Path: "useDataOfInput", Since: 3, Default: item.Number(1), Doc: "The specified input, from 1."},
	}
}

func compileMerge(config *node.Config) (node.Program, error) {
	mode := config.Literal("mode")
	if mode == "combine" && config.Node.Version >= 3 {
		mode = config.Literal("combineBy")
	} else if mode == "combine" {
		mode = config.Literal("combinationMode")
	}
	program := node.Program{Inputs: 2}
	if config.Node.Version >= 3 && mode != "combineByFields" && mode != "combineAll" {
		var err error
		if program.Inputs, err = portCount(config, "numberInputs"); err != nil {
			return program, err
		}
	}
	inputs := program.Inputs
	switch mode {
	case "append":
		program.All = func(c *node.Context) error { return appendInputs(c, inputs) }
	case "chooseBranch", "passThrough":
		program.All = func(c *node.Context) error { return chooseBranch(c, inputs) }
	case "combineByPosition":
		program.All = func(c *node.Context) error { return combineByPosition(c, inputs) }
	case "combineByFields", "mergeByFields":
		program.All = combineByFields
	case "combineAll", "multiplex":
		program.All = combineAll
	case "mergeByPosition":
		program.All = mergeByPosition
	case "mergeByIndex":
		program.All = mergeByIndex
	case "mergeByKey":
		program.All = mergeByKey
	case "keepKeyMatches", "removeKeyMatches":
		program.All = filterByKey
	case "wait":
		program.All = emitEmpty
	default:
		return program, node.Unsupported("mode %q", mode)
	}
	if mode == "chooseBranch" {
		program.Required = []int{0, 1}
	}
	return program, nil
}

func appendInputs(c *node.Context, inputs int) error {
	for input := range inputs {
		c.Emit(c.Input(input)...)
	}
	return nil
}

func chooseBranch(c *node.Context, inputs int) error {
	chosen := 1
	switch c.Text("output") {
	case "empty":
		return emitEmpty(c)
	case "input2":
		chosen = 2
	case "specifiedInput":
		chosen = c.Int("useDataOfInput")
	}
	if chosen < 1 || chosen > inputs {
		return fmt.Errorf("input %d is chosen, but the node has %d inputs", chosen, inputs)
	}
	c.Emit(c.Input(chosen - 1)...)
	return nil
}

func emitEmpty(c *node.Context) error {
	empty := item.Empty()
	empty.From = item.FromAll(c.Input(0)...)
	if c.Node.Version >= 2 {
		empty.From = append(empty.From, item.FromAll(c.Input(1)...)...)
	}
	c.Emit(empty)
	return nil
}

func combineAll(c *node.Context) error {
	clash := readClash(c)
	under, over := clash.layers(c)
	return join.Cross(under, over).EachPair(c, func(under, over item.Item) {
		combined := clash.overlay(under, over)
		if c.Node.Version < 2 {
			combined.Files = nil
		}
		c.Emit(combined)
	})
}

// combineByPosition takes the order of keys from the inputs in turn, and then lays the winner over them.
func combineByPosition(c *node.Context, inputs int) error {
	clash := readClash(c)
	winner := inputs - 1
	if clash.preferred > 0 {
		winner = clash.preferred - 1
	}
	lists := make([][]item.Item, inputs)
	shortest, longest := len(c.Input(0)), 0
	for input := range lists {
		lists[input] = clash.label(c.Input(input), input)
		shortest, longest = min(shortest, len(lists[input])), max(longest, len(lists[input]))
	}
	// n8n lays the winner on without its suffixes, so that its fields appear twice.
	if winner < inputs-1 || clash.addSuffix {
		lists = append(lists, c.Input(winner))
	}
	count := shortest
	if c.Bool("options.includeUnpaired") {
		count = longest
	}
	return clash.zip(c, count, lists...)
}

func mergeByPosition(c *node.Context) error {
	clash := readClash(c)
	if len(c.Input(0)) == 0 || len(c.Input(1)) == 0 {
		return appendInputs(c, 2)
	}
	under, over := clash.layers(c)
	if c.Bool("options.includeUnpaired") {
		return clash.zip(c, max(len(under), len(over)), under, over)
	}
	return clash.zip(c, min(len(under), len(over)), under, over)
}
