package data

import (
	"fmt"
	"slices"
	"strings"

	"github.com/belay-engine/belay/pkg/expr/field"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/nodes/join"
)

// The outputs of Compare Datasets.
const (
	onlyInA = iota
	sameInBoth
	differentInBoth
	onlyInB
)

func compareDatasetsSpec() node.Spec {
	resolutions := []string{"preferInput1", "preferInput2", "mix", "includeBoth"}
	const resolveDoc = "What stands for a pair that differs: one side, a mix, or a report of both."
	const fuzzyDoc = "Compare across types, such as 3 with \"3\". Fields that only B has are then not compared."
	return node.Spec{
		Type:     "n8n-nodes-base.compareDatasets",
		Name:     "Compare Datasets",
		Versions: []float64{1, 2, 2.1, 2.2, 2.3},
		Doc: "Matches the items of two inputs by fields, and sorts them into four outputs: only in A, same, different, only in B. " +
			"Empty items are left out. Unlike n8n, it never changes its inputs.",
		Parameters: []node.Parameter{
			{Path: "mergeByFields.values", Doc: "The fields to match, as pairs of `field1` and `field2`."},
			{Path: "resolve", Before: 2.1, Default: item.String("preferInput2"), Choices: resolutions, Doc: resolveDoc},
			{Path: "resolve", Since: 2.1, Default: item.String("includeBoth"), Choices: resolutions, Doc: resolveDoc},
			{Path: "preferWhenMix", Default: item.String("input1"), Choices: []string{"input1", "input2"}, Doc: "The side that a mix starts from."},
			{Path: "exceptWhenMix", Doc: "The fields that a mix takes from the other side, with commas between."},
			{Path: "fuzzyCompare", Since: 2, Default: item.Bool(false), Doc: fuzzyDoc},
			{Path: "options.fuzzyCompare", Before: 2, Default: item.Bool(false), Doc: fuzzyDoc},
			{Path: "options.skipFields", Doc: "Fields whose differences do not count, with commas between."},
			{Path: "options.multipleMatches", Default: item.String("first"), Choices: []string{"first", "all"}, Doc: "How many matches an item of A takes."},
			disableDotNotation(),
		},
		Compile: func(*node.Config) (node.Program, error) {
			return node.Program{Inputs: 2, Outputs: onlyInB + 1, All: compareDatasets}, nil
		},
	}
}

type comparison struct {
	join.Rule
	version float64
	resolve string
	skipped []field.Path
	// mixIntoB says which side a mix starts from, and mixed which fields come from the other.
	mixIntoB bool
	mixed    []field.Path
}

func compareDatasets(c *node.Context) error {
	cmp, err := readComparison(c)
	if err != nil {
		return err
	}
	isEmpty := func(it item.Item) bool { return it.Object().Len() == 0 }
	a, b := slices.DeleteFunc(slices.Clone(c.Input(0)), isEmpty), slices.DeleteFunc(slices.Clone(c.Input(1)), isEmpty)
	if cmp.version < 2.2 && len(a) > 0 && len(b) > 0 {
		if err := cmp.RequireFields(a, b); err != nil {
			return err
		}
	}
	result, err := cmp.Match(c, a, b)
	if err != nil {
		return err
	}
	c.EmitTo(onlyInA, result.OnlyLeft...)
	c.EmitTo(onlyInB, result.OnlyRight...)
	return result.EachPair(c, func(a, b item.Item) {
		switch {
		case !cmp.same(a.Object(), b.Object()):
			c.EmitTo(differentInBoth, cmp.resolved(a, b))
		case cmp.Equality != join.Exact && cmp.resolve == "preferInput2":
			c.EmitTo(sameInBoth, b)
		default:
			c.EmitTo(sameInBoth, a)
		}
	})
}

func readComparison(c *node.Context) (*comparison, error) {
	dotted := usesDots(c)
	cmp := &comparison{
		version:  c.Node.Version,
		resolve:  c.Text("resolve"),
		skipped:  nameList(c, "options.skipFields", dotted),
		mixIntoB: c.Text("preferWhenMix") == "input2",
		mixed:    nameList(c, "exceptWhenMix", dotted),
	}
	cmp.FirstOnly = c.Text("options.multipleMatches") != "all"
	if cmp.version < 2 && c.Bool("options.fuzzyCompare") {
		cmp.Equality = join.Fuzzy
	} else if cmp.version >= 2 && c.Bool("fuzzyCompare") {
		cmp.Equality = join.FuzzyZero
	}
	for _, path := range cmp.skipped {
		if !dotted && strings.Contains(path.String(), ".") {
			return nil, fmt.Errorf("the skipped field %q has a dot, but dot notation is off", path)
		}
	}
	return cmp, cmp.ReadFields(c.Value("mergeByFields.values"), dotted)
}

func (cmp *comparison) same(a, b *item.Object) bool {
	for _, path := range cmp.skipped {
		a, b = path.Unset(a), path.Unset(b)
	}
	if cmp.Equality == join.Exact {
		return item.Equal(a, b)
	}
	for key, value := range a.All() {
		if !cmp.Equality.Holds(value, b.Get(key)) {
			return false
		}
	}
	return true
}

func (cmp *comparison) resolved(a, b item.Item) item.Item {
	switch cmp.resolve {
	case "preferInput1":
		return a
	case "preferInput2":
		return b
	case "includeBoth":
		return item.Item{JSON: cmp.report(a.Object(), b.Object()), From: item.FromAll(a, b)}
	}
	if cmp.mixIntoB {
		a, b = b, a
	}
	mix := a.Object().Clone()
	for _, path := range cmp.mixed {
		mix.Set(path.String(), field.OrNull(path.Get(b.JSON)))
	}
	a.JSON = mix
	return a
}
