package format

import (
	"html"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/belay-engine/belay/pkg/expr/field"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/nodes/format/page"
)

func tableParameters() []node.Parameter {
	return []node.Parameter{
		{Path: "options.capitalize", Doc: "Write a key such as `first_name` as First Name."},
		{Path: "options.customStyling", Doc: "Leave out the default styles."},
		{Path: "options.caption", Doc: "The table's caption."},
		{Path: "options.tableAttributes", Doc: "Attributes for the table."},
		{Path: "options.headerAttributes", Doc: "Attributes for the header."},
		{Path: "options.rowAttributes", Doc: "Attributes for each item's row."},
		{Path: "options.cellAttributes", Doc: "Attributes for each item's cells."},
	}
}

type tableStyles struct{ table, header, cell string }

func defaultTableStyles() tableStyles {
	const box = "margin:0; padding:7px 20px 7px 0px; border-bottom:1px solid #eee"
	return tableStyles{
		table:  "style='border-spacing:0; font-family:helvetica,arial,sans-serif'",
		header: "style='" + box + "; text-align:left; color:#888; font-weight:normal'",
		cell:   "style='" + box + "'",
	}
}

func writeTable(c *node.Context) error {
	var styles tableStyles
	if !c.Bool("options.customStyling") {
		styles = defaultTableStyles()
	}
	var out strings.Builder
	out.WriteString("<table " + styles.table + " " + c.Text("options.tableAttributes") + ">")
	if caption := c.Text("options.caption"); caption != "" {
		if c.Config.Param("options.caption").Dynamic() {
			caption = escapeSparingly(caption)
		}
		out.WriteString("<caption>" + caption + "</caption>")
	}

	keys := tableKeys(c.Batch())
	out.WriteString("<thead " + styles.header + " " + c.Text("options.headerAttributes") + "><tr>")
	for _, key := range keys {
		if c.Bool("options.capitalize") {
			key = capitalize(key)
		}
		out.WriteString("<th>" + escapeSparingly(key) + "</th>")
	}
	out.WriteString("</tr></thead><tbody>")

	spending := newBudget(c)
	for i, it := range c.Batch() {
		c.Index = i
		out.WriteString("<tr  " + c.Text("options.rowAttributes") + ">")
		opening := "<td " + styles.cell + " " + c.Text("options.cellAttributes") + ">"
		for _, key := range keys {
			cell := opening + tableCell(it.Object().Get(key)) + "</td>"
			if !spending.Spend(len(cell)) {
				return spending.Err()
			}
			out.Grow(len(cell)) // this doubles the room, where writing alone would add a quarter
			out.WriteString(cell)
		}
		out.WriteString("</tr>")
	}
	out.WriteString("</tbody></table>")
	c.Emit(item.Item{JSON: item.NewObject(1).SetText("table", out.String()), From: item.FromAll(c.Batch()...)})
	return nil
}

// tableKeys returns every key of the items, in the order in which they first appear.
func tableKeys(items []item.Item) []string {
	var keys []string
	seen := map[string]bool{}
	for _, it := range items {
		for key := range it.Object().All() {
			if !seen[key] {
				keys, seen[key] = append(keys, key), true
			}
		}
	}
	return keys
}

func capitalize(key string) string {
	words := strings.FieldsFunc(key, func(r rune) bool { return r == '_' })
	for i, word := range words {
		first, size := utf8.DecodeRuneInString(word)
		words[i] = string(unicode.ToUpper(first)) + word[size:]
	}
	return strings.Join(words, " ")
}

func tableCell(value item.Value) string {
	checked, isBool := value.(item.Bool)
	switch {
	case !isBool:
		return escapeSparingly(field.Text(value))
	case bool(checked):
		return `<input type="checkbox" checked="checked"/>`
	}
	return `<input type="checkbox" />`
}

// escapeSparingly changes only text that a browser would misread, so that "R&D" and
// addresses with a query come out as they do in n8n.
func escapeSparingly(text string) string {
	if !strings.Contains(text, "<") && html.UnescapeString(text) == text {
		return text
	}
	return page.Escape(text)
}
