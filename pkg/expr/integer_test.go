package expr

import (
	"strings"
	"testing"
)

// The ids round to the same float64.
const longIDs = `{"id": 7310000000000000123, "next": 7310000000000000124, "text": "7310000000000000123",
	"ids": [7310000000000000123, 7310000000000000124]}`

func TestExpressionsCarryAndCompareLongIntegers(t *testing.T) {
	for source, want := range map[string]string{
		`{{ $json.id }}`:                                                           `7310000000000000123`,
		`/a/{{ $('Rows').item.json.ids[1] }}`:                                      `"/a/7310000000000000124"`,
		`{{ $node["Rows"].json.id ?? 0 }}`:                                         `7310000000000000123`,
		`{{ ['#' + $json.id, String($json.id), $json.id.toString()] }}`:            `["#7310000000000000123","7310000000000000123","7310000000000000123"]`,
		`{{ JSON.stringify({a: $json.id}) }}`:                                      `"{\"a\":7310000000000000123}"`,
		`{{ JSON.stringify([$json.id], null, 2) }}`:                                `"[\n  7310000000000000123\n]"`,
		`{{ $json.ids.toJsonString() }}`:                                           `"[7310000000000000123,7310000000000000124]"`,
		`{{ [Number($json.id), -$json.id, typeof $json.id] }}`:                     `[7310000000000000123,-7310000000000000123,"number"]`,
		`{{ [$json.id === $json.next, $json.id < $json.next] }}`:                   `[false,true]`,
		`{{ [$json.id == $json.text, $json.next == $json.text] }}`:                 `[true,false]`,
		`{{ [$json.id === 7310000000000000123, $json.id > 7310000000000000000] }}`: `[true,true]`,
		`{{ ({...$json, text: undefined, ids: 0}) }}`:                              `{"id":7310000000000000123,"next":7310000000000000124,"ids":0}`,
		`{{ Number($json.text) === $json.id }}`:                                    `true`,
		`{{ $json.id + 1 }}`:                                                       `7310000000000000000`,
	} {
		if value, err := Compile(source).Eval(scopeOver(t, longIDs)); err != nil || shown(value) != want {
			t.Errorf("%s gave %s, %v; want %s", source, shown(value), err, want)
		}
	}
}

func TestEveryPathToAnItemKeepsALongInteger(t *testing.T) {
	for path := range strings.FieldsSeq(`$('Rows').first().json.id $('Rows').last(0,0).json.id $('Rows').all()[0].json.id $('Rows').all(0).at(-1).json.id
		$('Rows').all().last().json.id $('Rows').itemMatching($itemIndex).json.id $('Rows').pairedItem().json.id $input.all().first()?.json.id
		$items()[0].json.id $items("Rows")[$itemIndex]["json"]["id"] $items('Rows',0,0).first().json.id $item(0).$json.id $item("0").$node["Rows"].json.id
		$node.Rows.data.id $thisItem.json.id $json.ids.first() $json.ids.at(-2)`) {
		if value, err := Compile("{{" + path + "}}").Eval(scopeOver(t, longIDs)); err != nil || shown(value) != "7310000000000000123" {
			t.Errorf("%s gave %s, %v", path, shown(value), err)
		}
	}
}

func TestAScriptKeepsTheLongIntegersThatItLeavesInPlace(t *testing.T) {
	for source, want := range map[string]string{
		`delete $json.text; return $json`:                            `{"id":7310000000000000123,"next":7310000000000000124,"ids":[7310000000000000123,7310000000000000124]}`,
		`const {ids, text, ...rest} = $json; return {...rest, a: 1}`: `{"id":7310000000000000123,"next":7310000000000000124,"a":1}`,
		`return {...$json, ids: 0, text: 0, id: $json.id * 2}`:       `{"id":14620000000000000000,"next":7310000000000000124,"text":0,"ids":0}`,
		`$json.ids.shift(); return $json.ids`:                        `[7310000000000000000]`,
		`return [typeof $json.id, Object.keys($json)]`:               `["number",["id","next","text","ids"]]`,
	} {
		if got := mustRun(t, scopeOver(t, longIDs), CompileScript(source, AllItems)); got != want {
			t.Errorf("%s gave %s; want %s", source, got, want)
		}
	}
}
