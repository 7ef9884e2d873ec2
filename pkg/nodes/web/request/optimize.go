package request

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"github.com/belay-engine/belay/pkg/expr/field"
	"github.com/belay-engine/belay/pkg/model/capacity"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/nodes/format/budget"
	"github.com/belay-engine/belay/pkg/nodes/format/page"
)

const optimizeResponse = "optimizeResponse"

// OptimizeParameters are those of Optimize Response, which cuts an answer down for a model.
func OptimizeParameters() []node.Parameter {
	return []node.Parameter{
		{Path: optimizeResponse, Doc: "Cuts the answer down before the model gets it.", Default: item.Bool(false)},
		{
			Path: "responseType", Doc: "What the answer is taken for. `text` gives a page's text, without its scripts and navigation.",
			Default: item.String("json"), Choices: []string{"json", "html", "text"}, When: node.When{optimizeResponse: {"true"}},
		},
		{Path: "dataField", Doc: "The field of a JSON answer that holds its data."},
		{Path: "fieldsToInclude", Doc: "`all`, `selected` or `except`.", Default: item.String("all")},
		{Path: "fields", Doc: "Those fields, with commas between them."},
		{Path: "cssSelector", Doc: "The elements of an HTML answer to keep.", Default: item.String("body")},
		{Path: "onlyContent", Doc: "Gives their text in place of their markup.", Default: item.Bool(false)},
		{Path: "elementsToOmit", Doc: "Selectors to leave out of that text."},
		{Path: "truncateResponse", Doc: "Shortens HTML or text.", Default: item.Bool(false)},
		{Path: "maxLength", Doc: "The most characters to keep.", Default: item.Number(1000)},
	}
}

// Optimize applies the node's Optimize Response, if that is on, to a body that is a text or its JSON value.
// JSON gives a list, in which a missing data field is nil. HTML and text give a text.
func Optimize(c *node.Context, body item.Value) (item.Value, error) {
	kind := c.Text("responseType")
	switch {
	case !c.Bool(optimizeResponse):
		return body, c.Err()
	case kind == "json":
		return optimizeJSON(c, body)
	}
	source, isText := body.(item.String)
	text, spending := string(source), budget.New(c.Ctx, c.Limits.ExecutionBytes)
	switch {
	case !isText && kind == "html":
		return nil, fmt.Errorf("the answer is to be read as HTML, and is a JSON %s", item.TypeName(body))
	case !isText:
		return shortened(c, Indented(body)), c.Err()
	case !spending.Spend(page.TreeSize(text)):
		return nil, spending.Err()
	}
	document, err := page.Parse(text)
	if err != nil {
		return nil, err
	}
	if kind == "html" {
		text, err = selectedParts(c, document, spending)
	} else {
		text = readableText(document)
	}
	return shortened(c, text), cmp.Or(err, c.Err())
}

// Indented is JSON as n8n gives it to a model.
func Indented(value item.Value) string { return string(item.Encoder{Indent: "  "}.Append(nil, value)) }

// optimizedForTool is Optimize in HTTP Request's tool form. It also returns the format that the result has, and reports through c.Fail.
func optimizedForTool(c *node.Context, body item.Value, given format) (item.Value, format) {
	result, err := Optimize(c, body)
	if c.Fail(err); slices.ContainsFunc(item.AsArray(result), func(element item.Value) bool { return element == nil }) {
		c.Fail(fmt.Errorf("the answer has no field %q", c.Text("dataField")))
	}
	text, isText := result.(item.String)
	if !isText || given != asJSON {
		return result, given
	}
	if whole, err := item.Parse(string(text)); err == nil {
		return whole, asJSON
	}
	return text, asText
}

func optimizeJSON(c *node.Context, body item.Value) (item.Value, error) {
	if text, isText := body.(item.String); isText {
		var err error
		if body, err = capacity.ParseJSON(c.Ctx, string(text)); err != nil {
			return nil, fmt.Errorf("the answer is to be read as JSON: %w", err)
		}
	}
	rows := rowsOf(body, c.Text("dataField"))
	choice, paths := c.Text("fieldsToInclude"), field.List(c.Value("fields"), true)
	for i, row := range rows {
		if row := item.AsObject(row); row != nil {
			rows[i] = withFields(c, row, choice, paths)
		}
	}
	return rows, c.Err()
}

// rowsOf returns a new list. The data field, if named, is that of an object, or of each element of a list.
func rowsOf(body item.Value, dataField string) item.Array {
	list, isList := body.(item.Array)
	switch {
	case !isList && dataField != "":
		return rowsOf(item.At(body, dataField), "")
	case !isList:
		return item.Array{body}
	}
	rows := slices.Clone(list)
	for i := 0; dataField != "" && i < len(rows); i++ {
		rows[i] = item.At(rows[i], dataField)
	}
	return rows
}

func withFields(c *node.Context, row *item.Object, choice string, paths []field.Path) *item.Object {
	kept := row
	if choice == "selected" {
		kept = item.NewObject(len(paths))
	}
	for _, path := range paths {
		switch value := path.Get(row); choice {
		case "except":
			kept = path.Unset(kept)
		case "selected":
			// A missing field leaves the objects on its way, as in n8n.
			if c.Fail(path.Put(kept, value)); value == nil {
				path.Remove(kept)
			}
		}
	}
	return kept
}

var lineBreaks = strings.NewReplacer("\r", "", "\n", "")

// selectedParts lists the chosen elements as JSON, each on one line.
func selectedParts(c *node.Context, document *html.Node, spending *budget.Budget) (string, error) {
	selector, selectorErr := page.CompileSelector(c.Text("cssSelector"))
	omitted, omittedErr := page.CompileSelector(c.Text("elementsToOmit"))
	if err := cmp.Or(selectorErr, omittedErr); err != nil {
		return "", err
	}
	parts, onlyContent := item.Array{}, c.Bool("onlyContent")
	for _, element := range selector.All(document) {
		var part string
		if onlyContent {
			part, _ = page.PlainText(element, omitted, spending) // the budget keeps its error
		} else {
			part = page.InnerHTML(element)
		}
		if !spending.Spend(len(part)) {
			return "", spending.Err()
		}
		parts = append(parts, item.String(strings.Join(strings.Fields(lineBreaks.Replace(part)), " ")))
	}
	return Indented(parts), nil
}

var notForReading = []atom.Atom{atom.Head, atom.Script, atom.Style, atom.Noscript, atom.Template, atom.Nav, atom.Aside, atom.Footer, atom.Svg}

func readableText(document *html.Node) string {
	for _, n := range slices.Collect(document.Descendants()) {
		if n.Type == html.ElementNode && slices.Contains(notForReading, n.DataAtom) {
			n.Parent.RemoveChild(n)
		}
	}
	return page.TextContent(document)
}

func shortened(c *node.Context, text string) item.String {
	left := c.Int("maxLength")
	if !c.Bool("truncateResponse") || left <= 0 {
		return item.String(text)
	}
	for at := range text {
		if left--; left < 0 {
			return item.String(text[:at])
		}
	}
	return item.String(text)
}
