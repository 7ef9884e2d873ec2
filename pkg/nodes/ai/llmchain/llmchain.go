// Package llmchain holds the nodes that ask a model one question for each item.
package llmchain

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/belay-engine/belay/pkg/expr/field"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/nodes/ai/chat"
	"github.com/belay-engine/belay/pkg/nodes/ai/parser"
)

// Specs returns the family's node types.
func Specs() []node.Spec {
	return []node.Spec{basicSpec(), extractorSpec(), classifierSpec(), sentimentSpec()}
}

var batchingOption = chat.Batching{Path: "options.batching", Size: 5, Since: 1.1}

// The editor shows this option as on, but a node that does not set it does not mend.
var autoFixingOption = node.Parameter{Path: "options.enableAutoFixing", Doc: "Asks the model once to mend an answer that does not fit."}

// firstItem is what a model's expressions see, whichever item it is asked about.
func firstItem(c *node.Context) item.Item { return c.Items()[0] }

// textOf gives a model an object or a list as JSON.
func textOf(value item.Value) string {
	if field.IsComposite(value) {
		return item.JSON(value)
	}
	return item.Text(value)
}

// shaper gives the form of a node's answers.
type shaper = func(*node.Context) (*parser.Shape, error)

// shaperOf compiles the schema that a parameter describes, once unless that holds an expression.
func shaperOf(p *node.Param, schemaOf func(item.Value) (*item.Object, error)) shaper {
	shapeOf := func(value item.Value) (*parser.Shape, error) {
		schema, err := schemaOf(value)
		if err != nil {
			return nil, err
		}
		return parser.NewShape(schema)
	}
	if p.Dynamic() {
		return func(c *node.Context) (*parser.Shape, error) { return shapeOf(c.Eval(p)) }
	}
	shape, err := shapeOf(p.Raw())
	return func(*node.Context) (*parser.Shape, error) { return shape, err }
}

// atFirstItem reads what is the same for all of a run's items.
func atFirstItem[T any](c *node.Context, read func() T) T {
	current := c.Index
	defer func() { c.Index = current }()
	c.Index = 0
	return read()
}

// reader has a model read a text, and answer in JSON.
type reader struct {
	models chat.Models
	shape  shaper
	// textPath is the parameter that holds the text.
	textPath       string
	takesEmptyText bool
	// task is the system message of a node that has none of its own.
	task string
}

// question is what may differ between a reader's items.
type question struct {
	// categories, if set, stand for {categories} in the system message.
	categories []string
	// rules follow the system message.
	rules string
	mends bool
}

func (r reader) ask(c *node.Context, q question) (item.Value, error) {
	shape := atFirstItem(c, func() *parser.Shape {
		shape, err := r.shape(c)
		c.Fail(err)
		return shape
	})
	given := c.Value(r.textPath)
	text, task := textOf(given), cmp.Or(c.Text("options.systemPromptTemplate"), r.task)
	if item.IsMissing(given) || text == "" && !r.takesEmptyText {
		c.Fail(fmt.Errorf("parameter %s gives no text for this item", r.textPath))
	}
	if c.Err() != nil {
		return nil, c.Err()
	}
	if q.categories != nil {
		task = strings.ReplaceAll(task, "{categories}", strings.Join(q.categories, ", "))
	}
	format := shape.Format()
	if q.mends {
		format = parser.Mending{Models: r.models, Seen: firstItem(c)}.Around(c, format)
	}
	reply, err := r.models.Ask(c, firstItem(c), &chat.Prompt{Messages: []chat.Message{
		{From: chat.System, Text: task + "\n\n" + strings.TrimSpace(q.rules+"\n\n"+format.Instructions)},
		{From: chat.User, Text: text},
	}})
	if err != nil {
		return nil, err
	}
	return parse(reply, format.Parse)
}

// parse names the likely cause when it fails on an answer that was cut off.
func parse(reply chat.Reply, read func(string) (item.Value, error)) (item.Value, error) {
	value, err := read(reply.Text)
	if reply.Cut && chat.IsUnusable(err) {
		return nil, chat.Unusable("%v; the model had stopped at its limit of tokens", err)
	}
	return value, err
}
