package parser

import (
	"strings"
	"testing"

	"github.com/belay-engine/belay/pkg/model/fault"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/model/workflow"
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/nodes/ai/chat"
)

func build(version float64, parameters *item.Object) (node.Program, error) {
	spec := structuredSpec()
	_, program, err := spec.Build(&workflow.Workflow{}, &workflow.Node{Version: version, Parameters: parameters})
	return program, err
}

func example(text string) *item.Object { return item.NewObject(1).SetText("jsonSchemaExample", text) }

func manual(text string) *item.Object {
	return item.NewObject(2).SetText("schemaType", "manual").SetText("inputSchema", text)
}

func TestStructuredAnswers(t *testing.T) {
	const fence = "```"
	pair := example(`{"a":"x","b":1}`)
	object := func(properties string) *item.Object { return manual(`{"type":"object","properties":{` + properties) }
	for name, c := range map[string]struct {
		version               float64
		parameters            *item.Object
		answer, want, refusal string
	}{
		"the example's order, and no other fields": {1.3, pair, `{"x":0,"output":{"b":2,"x":1,"a":"y"}}`, `{"output":{"a":"y","b":2}}`, ""},
		"a block among prose":                      {1.3, pair, "So:\n" + fence + "json\n" + `{"output":{"a":"` + fence + `","b":2}}` + "\n" + fence + "\nor " + fence, `{"output":{"a":"` + fence + `","b":2}}`, ""},
		"a block on one line":                      {1.3, pair, fence + `{"output":{"a":"y","b":2}}` + fence, `{"output":{"a":"y","b":2}}`, ""},
		"prose":                                    {1.3, pair, "Sorry.", "", "not JSON"},
		"nothing":                                  {1.3, pair, " ", "", "empty"},
		"a missing field":                          {1.3, pair, `{"output":{"a":"y"}}`, "", "missing property 'b'"},
		"an optional field":                        {1.2, pair, `{"output":{"a":"y"}}`, `{"output":{"a":"y"}}`, ""},
		"no wrapper":                               {1.2, pair, `{"a":"y"}`, "", "missing property 'output'"},
		"a wrong type":                             {1.3, pair, `{"output":{"a":"y","b":"2"}}`, "", "/output/b"},
		"a list's elements are merged":             {1.3, example(`[{"a":null},{"a":"s","b":[1,"s"]}]`), `{"output":[{"b":[true],"a":null}]}`, `{"output":[{"a":null,"b":[true]}]}`, ""},
		"an example takes no expressions":          {1.3, example(`={"{{ 1 }}":1}`), `{"output":{"{{ 1 }}":2}}`, `{"output":{"{{ 1 }}":2}}`, ""},
		"the editor's own example":                 {1.3, item.NewObject(0), `{"output":{"cities":[],"state":"s"}}`, `{"output":{"state":"s","cities":[]}}`, ""},
		"a default, and an open object":            {1.3, object(`"a":{"default":1},"o":{"type":"object"}}}`), `{"output":{"o":{"k":1}}}`, `{"output":{"a":1,"o":{"k":1}}}`, ""},
		"further fields allowed":                   {1.3, object(`"a":{}},"additionalProperties":true}`), `{"output":{"j":1,"a":2}}`, `{"output":{"a":2,"j":1}}`, ""},
		"further fields forbidden":                 {1.3, object(`"a":{}},"additionalProperties":false}`), `{"output":{"j":1}}`, "", "'j' not allowed"},
		"a format":                                 {1.3, object(`"a":{"type":"string","format":"email"}}}`), `{"output":{"a":"no"}}`, "", "email"},
		"a reference":                              {1.3, object(`"a":{"$ref":"#/$defs/n"}},"$defs":{"n":{"type":"number"}}}`), `{"output":{"a":"s"}}`, "", "want number"},
		"a required name that is no field":         {1.3, object(`"a":{}},"required":["gone"]}`), `{"output":{"a":1}}`, `{"output":{"a":1}}`, ""},
		"required as a flag":                       {1.3, object(`"a":{"required":true}}}`), `{"output":{}}`, "", "missing property 'a'"},
		"the first version has no wrapper":         {1, item.NewObject(0), `{"output":[{"x":1,"state":"s"}]}`, `[{"state":"s"}]`, ""},
	} {
		t.Run(name, func(t *testing.T) {
			program, err := build(c.version, c.parameters)
			if err != nil {
				t.Fatal(err)
			}
			format, err := program.Service.(*chat.ParserService).Prepare(&node.Context{})
			if err != nil {
				t.Fatal(err)
			}
			got, err := format.Parse(c.answer)
			switch {
			case c.refusal == "" && (err != nil || item.JSON(got) != c.want):
				t.Errorf("got %s, %v; want %s", item.JSON(got), err, c.want)
			case c.refusal != "" && (err == nil || fault.From(err).Code != fault.UnusableAnswer || !strings.Contains(err.Error(), c.refusal)):
				t.Errorf("got %s, %v; want a refusal that says %q", item.JSON(got), err, c.refusal)
			}
		})
	}
}

func TestASchemaThatCannotBeReadIsRefusedAtOnce(t *testing.T) {
	for _, parameters := range []*item.Object{example(`{a:`), manual(`[]`), manual(`{"type":"text"}`), manual(`{"$ref":"other.json"}`)} {
		if _, err := build(1.3, parameters); err == nil || !strings.HasSuffix(err.Error(), "is not supported") {
			t.Errorf("%s: got %v", item.JSON(parameters), err)
		}
	}
}

func TestLists(t *testing.T) {
	for _, c := range []struct {
		list
		answer, want string
	}{
		{list{0, "\n"}, " a\n\n- b \r\nc", `["a","- b","c"]`},
		{list{2, ","}, "a,b,c", `["a","b"]`},
		{list{2, ","}, "a,", ""},
		{list{0, "\n"}, "\n", ""},
	} {
		if got, err := c.parse(c.answer); (err != nil) != (c.want == "") || err == nil && item.JSON(got) != c.want {
			t.Errorf("%q: got %s, %v; want %s", c.answer, item.JSON(got), err, c.want)
		}
	}
}
