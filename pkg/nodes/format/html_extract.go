package format

import (
	"cmp"
	"fmt"
	"strings"

	"golang.org/x/net/html"

	"github.com/belay-engine/belay/pkg/expr/attachment"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/nodes/format/budget"
	"github.com/belay-engine/belay/pkg/nodes/format/page"
)

func htmlExtractSpec() node.Spec {
	return node.Spec{
		Type:       "n8n-nodes-base.htmlExtract",
		Name:       "HTML Extract",
		Versions:   []float64{1},
		Doc:        "The forerunner of the HTML node's extraction.",
		Parameters: append(extractionParameters(), node.Parameter{Path: "options.trimValues", Doc: "Trim each value.", Default: item.Bool(true)}),
		Compile:    func(config *node.Config) (node.Program, error) { return compileExtraction(config, false, false) },
	}
}

const rulesPath = "extractionValues.values"

func extractionParameters() []node.Parameter {
	return []node.Parameter{
		{Path: "sourceData", Doc: "Whether a field or a file holds the page.", Default: item.String("json"), Choices: []string{"json", "binary"}},
		{Path: "dataPropertyName", Doc: "That field or file. A list of pages gives an item for each.", Default: dataKey},
		{Path: rulesPath, Doc: "For each value: its `key`, a `cssSelector`, the `returnValue` (`text`, `html`, `value`, or `attribute` " +
			"with its name), `returnArray` for every match instead of the first, and `skipSelectors` to leave out of text."},
	}
}

// extraction reads values from pages.
type extraction struct {
	// laysOut gives text laid out for reading, instead of the bare characters.
	laysOut bool
	// omitsEmptyText leaves out a key whose bare text is empty.
	omitsEmptyText bool
	// rules is nil if they hold expressions.
	rules []extractionRule
}

type extractionRule struct {
	key, kind, attribute string
	selector, skipped    page.Selector
	wantsAll             bool
	// fault fails each item, as in n8n, where On Error can handle it.
	fault error
}

func compileExtraction(config *node.Config, laysOut, omitsEmptyText bool) (node.Program, error) {
	e := extraction{laysOut: laysOut, omitsEmptyText: omitsEmptyText}
	if rules := config.Param(rulesPath); !rules.Dynamic() {
		e.rules = compileRules(rules.Raw())
	}
	return node.Program{Each: e.run}, nil
}

func compileRules(values item.Value) []extractionRule {
	var rules []extractionRule
	for _, value := range item.AsArray(values) {
		given := item.AsObject(value)
		selector, selectorErr := page.CompileSelector(given.Text("cssSelector"))
		skipped, skippedErr := page.CompileSelector(given.Text("skipSelectors"))
		rules = append(rules, extractionRule{
			key:       given.Text("key"),
			kind:      cmp.Or(given.Text("returnValue"), "text"),
			attribute: given.Text("attribute"),
			selector:  selector,
			skipped:   skipped,
			wantsAll:  item.Truthy(given.Get("returnArray")),
			fault:     cmp.Or(selectorErr, skippedErr),
		})
	}
	return rules
}

func (e extraction) run(c *node.Context) error {
	pages, err := sourcePages(c)
	if err != nil {
		return err
	}
	if e.rules == nil {
		e.rules = compileRules(c.Value(rulesPath))
	}
	spending := newBudget(c)
	found := make([]item.Item, len(pages))
	for i, source := range pages {
		text, ok := source.(item.String)
		if !ok {
			return fmt.Errorf("expected HTML in the field %q, found %s", c.Text("dataPropertyName"), item.TypeName(source))
		}
		values, err := e.readPage(c, string(text), spending)
		if err != nil {
			return err
		}
		found[i] = c.Item().With(values)
	}
	c.Emit(found...)
	return nil
}

func sourcePages(c *node.Context) (item.Array, error) {
	if c.Text("sourceData") == "binary" {
		file, err := sourceFile(c, "dataPropertyName")
		if err != nil {
			return nil, err
		}
		text, err := attachment.Text(file)
		return item.Array{item.String(text)}, err
	}
	value, err := sourceValue(c, "dataPropertyName")
	if pages, ok := value.(item.Array); ok {
		return pages, nil
	}
	return item.Array{value}, err
}

func (e extraction) readPage(c *node.Context, source string, spending *budget.Budget) (*item.Object, error) {
	if !spending.Spend(page.TreeSize(source)) {
		return nil, spending.Err()
	}
	document, err := page.Parse(source)
	if err != nil {
		return nil, err
	}
	values := item.NewObject(len(e.rules))
	for _, rule := range e.rules {
		if rule.fault != nil {
			return nil, rule.fault
		}
		matches := rule.selector.All(document)
		if !rule.wantsAll {
			if value := e.read(c, rule, matches, spending); value != nil {
				values.Set(rule.key, value)
			}
			continue
		}
		all := make(item.Array, len(matches))
		for i := 0; i < len(matches) && c.Err() == nil; i++ {
			all[i] = e.read(c, rule, matches[i:i+1], spending)
		}
		values.Set(rule.key, all)
	}
	return values, c.Err()
}

// read returns a rule's value for its matches, or nil. Bare text joins them all; anything else comes from the first.
func (e extraction) read(c *node.Context, rule extractionRule, matches []*html.Node, spending *budget.Budget) item.Value {
	var text string
	var err error
	present := rule.kind == "text"
	switch {
	case rule.kind == "text" && !e.laysOut:
		text = joinText(matches, spending)
		present = text != "" || !e.omitsEmptyText
	case len(matches) == 0:
	case rule.kind == "text":
		text, err = page.PlainText(matches[0], rule.skipped, spending)
	case rule.kind == "html":
		text = page.InnerHTML(matches[0])
		present = text != ""
	case rule.kind == "attribute":
		text, present = page.Attribute(matches[0], rule.attribute)
	case rule.kind == "value":
		text, present = page.Value(matches[0])
	default:
		err = node.Unsupported("returnValue %q", rule.kind)
	}
	spending.Spend(len(text))
	if c.Fail(cmp.Or(err, spending.Err())); !present {
		return nil
	}
	if c.Bool("options.cleanUpText") {
		text = strings.Join(strings.Fields(strings.NewReplacer("\r", "", "\n", "").Replace(text)), " ")
	} else if c.Bool("options.trimValues") {
		text = strings.TrimSpace(text)
	}
	return item.String(text)
}

func joinText(matches []*html.Node, spending *budget.Budget) string {
	var joined strings.Builder
	for _, match := range matches {
		text := page.TextContent(match)
		if !spending.Spend(len(text)) {
			break
		}
		joined.WriteString(text)
	}
	return joined.String()
}
