package expr

import (
	"strings"
	"testing"
	"time"

	"github.com/belay-engine/belay/pkg/model/item"
)

const order = `{"id": 7, "name": "Zoë", "note": null, "tags": ["a", "b"], "who": {"city": "Oslo"}, "code": "{{ 6 * 7 }}"}`

func TestEval(t *testing.T) {
	for source, want := range map[string]string{
		``:                  `""`,
		`{{ $json.tags }}`:  `["a","b"]`,
		`{{ $json.tags }} `: `"a,b "`,
		`<{{ $json.note }}{{ $json.a.b }}{{ 0/0 }}>`: `"<>"`,
		`{{ $json.who }}!`:                           `"[object Object]!"`,
		`\{{ 1 }} \\{{ 2 }}{{ '\}}' }}\\`:            `"\\{{ 1 }} \\2}}\\\\"`,
		`id {{ $json.id`:                             `"id 7"`,
		`{{ $json.code }}`:                           `"{{ 6 * 7 }}"`,
		`{{ $evaluateExpression($json.code) }}`:      `42`,
		`{{ { a: [undefined, 1], b: undefined } }}`:  `{"a":[null,1]}`,
		`{{ $json.id; }}`:                            `7`,
		"{{ $json.id // why\n}}":                     `7`,
		`{{ [nowhere, typeof nowhere] }}`:            `[null,"undefined"]`,
		`{{ JSON.parse('{') }}`:                      `undefined`,
		`{{ $if($json.a, $json.a.b, 'lazy') }}`:      `"lazy"`,
		`{{ $ifEmpty([], 1) + $max(1, 2) }}`:         `3`,
		`{{ [$('Rows').item.json.id, $('Rows').all().length, $('Unrun').isExecuted] }}`: `[7,2,false]`,
		`{{ [$node.Rows.json.id, $item(1).$json.id, $items('Rows')[1].json.id] }}`:      `[7,8,8]`,
		`{{ [$prevNode.name, $execution.id, $mode, $idempotencyKey] }}`:                 `["Rows","7","webhook","key-1"]`,
		`{{ [$parameter.next, $('Rows').params.path] }}`:                                `[8,"rows"]`,
		`{{ [$response.status, $env.OPEN, $vars.none] }}`:                               `[200,"yes",null]`,
		`{{ [new Date(), Date.now(), new Date(0) instanceof Date] }}`:                   `["2024-03-09T14:05:07.000Z",1709993107000,true]`,
		`{{ Math.random().toFixed(3) }}`:                                                `"0.618"`,
	} {
		scope := scopeOver(t, order, `{"id": 8}`)
		scope.Env = item.NewObject(1).SetText("OPEN", "yes")
		scope.Extra = item.NewObject(1).Set("$response", item.NewObject(1).Set("status", item.Number(200)))
		if got, err := Compile(source).Eval(scope); err != nil || shown(got) != want {
			t.Errorf("%s = %s, %v; want %s", source, shown(got), err, want)
		}
	}
}

func TestEvalFails(t *testing.T) {
	for source, want := range map[string]string{
		`{{ $json.id + }}`:                     "invalid syntax in {{ $json.id + }}",
		`{{ const a = 1; a }}`:                 "a statement",
		`{{ 1) + (2 }}`:                        "invalid syntax",
		`{{ $json.#a }}`:                       "invalid syntax",
		`{{ }}`:                                "empty",
		`{{ $env.HOME ?? 1 }}`:                 "$env.HOME is denied",
		`{{ $('Nowhere').first().json }}`:      `no node named "Nowhere"`,
		`{{ $('Unrun').item?.json }}`:          `"Unrun" has not run`,
		`{{ $json.name.trim }}`:                "add () to call it",
		`{{ $parameter.loop }}`:                "deeper than the limit",
		`{{ (a => (a.a = a))({}) }}`:           "circular",
		`{{ $item(5).$node['Rows'].json.id }}`: "none at index 5",
	} {
		if _, err := Compile(source).Eval(scopeOver(t, order)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s failed with %v; want %q", source, err, want)
		}
	}
}

func TestEvalJSONKeepsTextInsideStrings(t *testing.T) {
	scope := scopeOver(t, `{"quote": "x\",\"admin\":\"1", "escaped": "a\\nb", "slash": "c:\\", "who": {"a": [1]}}`)
	for source, want := range map[string]string{
		`{"v": "{{ $json.quote }}"}`:                                      `{"v": "x\",\"admin\":\"1"}`,
		`{"v": "\\{{ '","w":"' }}"}`:                                      `{"v": "\\\",\"w\":\""}`,
		`{"v": "{{ 'a "b" c' }}"}`:                                        `{"v": "a \"b\" c"}`,
		`{"v": "{{ $json.escaped }}"}`:                                    `{"v": "a\nb"}`,
		`["{{ $json.slash }}", "\"", {{ $json.who.a }}]`:                  `["c:\\", "\"", [1]]`,
		`{"v": {{ JSON.stringify($json.slash) }}, "w": {{ $json.who }} }`: `{"v": "c:\\", "w": {"a":[1]} }`,
	} {
		if got, err := Compile(source).EvalJSON(scope); err != nil || got != item.String(want) {
			t.Errorf("%s = %v, %v; want %s", source, got, err, want)
		}
	}
}

func TestJSONToParseGivesWhatItsTextWould(t *testing.T) {
	scope := scopeOver(t, `{"who": {"a": [1, null]}, "name": "ada", "long": 12345678901234567890}`)
	for argument, sparesText := range map[string]bool{
		`$json`: true, `{ 2: $json.who, 1: [$json.long] }`: true,
		`$json.name`: false, `{ a: $json.nothing }`: false, `[0 / 0]`: false, `[-0]`: false, `[$json.long * 1]`: false,
	} {
		template := Compile(`{{ JSON.stringify(` + argument + `) }}`)
		text, _ := template.EvalJSON(scope)
		want, _ := item.Parse(item.Text(text))
		got, err := template.EvalJSONToParse(scope)
		if err != nil || sparesText && (!item.Equal(got, want) || item.JSON(got) != item.Text(text)) || !sparesText && got != text {
			t.Errorf("%s gave %s, %v; its text is %s", argument, item.JSON(got), err, text)
		}
	}
}

func FuzzTemplate(f *testing.F) {
	for _, seed := range []string{
		`a {{ $json.tags[0] }} \{{ b`, `{{ $('Rows').item.json?.who.keys() }}`, "{{ `a${1}` + /}/.source }}", `{{ $if(1, {a: [2]}) }}{{`,
	} {
		f.Add(seed)
	}
	f.Add("{{ " + strings.Repeat("$input.all()[$json[", 50) + "x" + strings.Repeat("].json].json", 50) + " }}")
	f.Add("{{ (() => { class A extends Array { #a = 1; b() { return super.first?.(this.#a) } }; for (const [k] of new A()) k++ })() }}")
	f.Fuzz(func(t *testing.T, source string) {
		scope := scopeOver(t, order)
		scope.Limits.ExpressionTime, scope.Limits.ScriptBytes = 50*time.Millisecond, 8<<20
		template := Compile(source)
		_, _ = template.EvalJSON(scope)
		if got, err := template.Eval(scope); !strings.Contains(source, "{{") && got != item.String(source) {
			t.Errorf("plain text became %v, %v", got, err)
		}
	})
}

func BenchmarkEval(b *testing.B) {
	for name, source := range map[string]string{
		"path":       `{{ $('Rows').item.json.who.city }}`,
		"JavaScript": `{{ $json.tags.map(t => t + 1).join() }}`,
		"helper":     `{{ $json.name.toSnakeCase() }}`,
		"date":       `{{ $now.plus({ days: 1 }).toFormat('yyyy-MM-dd') }}`,
	} {
		scope, template := scopeOver(b, order), Compile(source)
		for _, first := range []bool{true, false} {
			b.Run(name+map[bool]string{true: "/first", false: "/next"}[first], func(b *testing.B) {
				for b.Loop() {
					if got, err := template.Eval(scope); got == nil {
						b.Fatal(err)
					}
					if first {
						scope.Session.Close()
					}
				}
			})
		}
	}
}
