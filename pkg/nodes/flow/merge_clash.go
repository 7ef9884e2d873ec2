package flow

import (
	"strconv"
	"strings"

	"github.com/belay-engine/belay/pkg/expr/field"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/node"
)

const clashPath = "options.clashHandling.values."

// clash says what happens when combined items have the same field.
type clash struct {
	// preferred is the input that wins, from 1, or 0 for the mode's default.
	preferred int
	addSuffix bool
	merger    field.Merger
}

func readClash(c *node.Context) clash {
	if c.Node.Version < 2 {
		return clash{}
	}
	resolve := c.Text(clashPath + "resolveClash")
	result := clash{
		addSuffix: resolve == "addSuffix",
		merger:    field.Merger{Deep: c.Text(clashPath+"mergeMode") != "shallowMerge", KeepFilled: c.Bool(clashPath + "overrideEmpty")},
	}
	if resolve == "preferLast" {
		result.preferred = max(len(c.Inputs), 2)
	} else if input, err := strconv.Atoi(strings.TrimPrefix(resolve, "preferInput")); err == nil {
		result.preferred = input
	}
	return result
}

// label returns an input's items, with the input's number after each key if clashes are settled that way.
func (cl clash) label(items []item.Item, input int) []item.Item {
	if !cl.addSuffix {
		return items
	}
	labelled := make([]item.Item, len(items))
	for i, it := range items {
		labelled[i] = withSuffix(it, input)
	}
	return labelled
}

// layers returns the items of the first two inputs, the winner's last.
func (cl clash) layers(c *node.Context) (under, over []item.Item) {
	under, over = cl.label(c.Input(0), 0), cl.label(c.Input(1), 1)
	if cl.preferred == 1 {
		return over, under
	}
	return under, over
}

func withSuffix(it item.Item, input int) item.Item {
	suffix, renamed := "_"+strconv.Itoa(input+1), item.NewObject(it.Object().Len())
	for key, value := range it.Object().All() {
		renamed.Set(key+suffix, value)
	}
	it.JSON = renamed
	return it
}

// pair combines an item of input 1 with one of input 2. The winner's new keys come last.
func (cl clash) pair(left, right item.Item) item.Item {
	if cl.preferred == 1 {
		return cl.overlay(right, left)
	}
	return cl.overlay(left, right)
}

// zip emits count items, each made of the lists' items at its position, later lists over earlier ones.
func (cl clash) zip(c *node.Context, count int, lists ...[]item.Item) error {
	for position := range count {
		if err := c.Interrupted(); err != nil {
			return err
		}
		var combined item.Item
		for _, list := range lists {
			switch {
			case position >= len(list):
			case combined.JSON == nil:
				combined = list[position]
			default:
				combined = cl.overlay(combined, list[position])
			}
		}
		c.Emit(combined)
	}
	return nil
}

func (cl clash) overlay(under, over item.Item) item.Item {
	files := under.Files
	for _, file := range over.Files {
		files = files.With(file)
	}
	return item.Item{JSON: cl.merger.Merge(under.Object(), over.Object()), Files: files, From: item.FromAll(under, over)}
}
