package format_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/belay-engine/belay/pkg/model/item"
)

func TestTableDataStaysText(t *testing.T) {
	table := call{node: "html", parameters: `{"operation":"convertToHtmlTable","options":{"customStyling":true}}`}
	table.wantJSON(t,
		`[{"table":"<table  ><thead  ><tr><th>&lt;k&gt;</th></tr></thead><tbody><tr  ><td  >&lt;script&gt;&amp;</td></tr></tbody></table>"}]`,
		object(t, `{"<k>":"<script>&"}`))
}

func TestFaultyXMLNamesTheCauseAndTheLine(t *testing.T) {
	for source, want := range map[string]string{
		"<a>\n<b></a>": "line 2: </a> does not close",
		"<a>\n\n<b/>":  "line 3: <a> is never closed",
		"":             "no root element",
		`<!DOCTYPE a [<!ENTITY e "text">]><a>&e;</a>`: "entity &e;",
		strings.Repeat("<a>", item.MaxDepth):          "nested deeper than the limit",
	} {
		call{node: "xml"}.wantError(t, want, withText(source))
	}
	call{node: "xml", parameters: `{"mode":"jsonToxml"}`}.wantError(t, `"a><b" is not a valid XML name`, object(t, `{"a><b":1}`))
}

func TestDeepestXMLFitsAnItem(t *testing.T) {
	const depth = item.MaxDepth/2 - 1
	source := strings.Repeat(`<a b="1">`, depth) + strings.Repeat("</a>", depth)
	out := call{node: "xml", parameters: `{"options":{"explicitArray":true}}`}.mustRun(t, withText(source))
	if _, err := item.Parse(item.JSON(out[0].JSON)); err != nil {
		t.Error(err)
	}
}

func TestOutputThatOutgrowsItsInputMeetsTheLimit(t *testing.T) {
	quotes := strings.Repeat("<blockquote>", 200) + strings.Repeat("x<br>", 5000)
	var sparse []item.Item
	for i := range 1000 {
		sparse = append(sparse, object(t, fmt.Sprintf(`{"key%d":1}`, i)))
	}
	for _, test := range []struct {
		node, parameters string
		items            []item.Item
	}{
		{"markdown", `{"html":"` + quotes + `"}`, []item.Item{item.Empty()}},
		{"html", `{"operation":"extractHtmlContent","extractionValues":{"values":[{"key":"k","cssSelector":"body"}]}}`, []item.Item{withText(quotes)}},
		{"html", `{"operation":"convertToHtmlTable"}`, sparse},
		{"convertToFile", `{}`, sparse},
		{"extractFromFile", `{"operation":"html"}`, []item.Item{withFile("<table><tr>" + strings.Repeat("<td colspan=9999>", 99))}},
		{"crypto", `{"action":"generate","encodingType":"hex","stringLength":1e9}`, []item.Item{item.Empty()}},
	} {
		limited := call{node: test.node, parameters: test.parameters, limit: 1 << 20}
		if test.node == "html" {
			limited.version = 1.2
		}
		limited.wantError(t, "limit of 1048576 bytes", test.items...)
	}
}
