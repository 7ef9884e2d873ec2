package expr

import (
	"errors"
	"flag"
	"fmt"
	"math"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/belay-engine/belay/pkg/model/item"
)

const oddValues = `{"n": 2.5, "z": 0, "neg": -2.5, "big": 1e21, "s": " a,B ", "digits": "12", "pad": " 12", "u": "é🚀ß", "e": "",
	"yes": true, "nil": null, "list": [1, "a", null], "deep": [[1], {"n": 1}], "o": {"n": 1, "1": "one", "length": 4, "s": "a"}}`

var (
	leaves = strings.Fields(`$json $json.n $json.z $json.neg $json.big $json.s $json.digits $json.pad $json.u $json.e $json.yes
		$json.nil $json.list $json.deep $json.o $json.none $itemIndex $vars $execution.id $prevNode.name $binary
		$('Rows').item.json $('Rows').last().json $input.first().json.o $input.item.json $node.Rows.json $input.all().length
		$('Rows').isExecuted $('Unrun').first().json $env.X
		0 1 -1 -0 0.5 -0.5 1e3 010 0x1 .5 1n null undefined true false '' 'a' ',' "1" 'n' 'length' 'a\n\'' '\u00e9' 'toString'`)
	// Each @ is an operand.
	forms = strings.Fields(`(@).n (@)?.n.s (@)?.o?.n ((@)?.o).n (@).length (@)[@] (@)?.[@] (@)['1'] (@).valueOf
		$input.all()[@].json $input.all()[@]?.json.n $items()[@].json $items('Rows',@)[0].json $items('Rows',0,@).length $items('Rows').at(@)?.json
		$('Rows').last(@).json $('Rows').all(0,@).first().json $('Rows').itemMatching(@).json $item(@).$json $item(@).$node.Rows.data
		$item(@).$thisItem.json (@).at(@) (@).first() (@)?.last()
		!(@) -(@) +(@) typeof(@) (@)+(@) (@)-(@) (@)*(@) (@)/(@) (@)%(@) (@)<(@) (@)<=(@) (@)>(@) (@)>=(@)
		(@)===(@) (@)!==(@) (@)==(@) (@)!=(@) (@)&&(@) (@)||(@) (@)??(@) (@)?(@):(@) $if(@,@,@)
		[@,@] [,@] {b:@,2:@,'b':1} {1.0:@} String(@) Number(@) JSON.stringify(@) JSON.stringify(@,null,2) JSON.stringify([1,{},[]],@,@) (@).toJsonString() Math.round(@) Math.floor(@) Math.ceil(@) Math.abs(@)
		(@).toUpperCase() (@)?.toLowerCase().length (@).trim() (@).toString() (@).includes(@) (@).startsWith(@) (@).endsWith(@)
		(@).split(@) (@).join(@)` + " `a${@}\\`${@}` `b`")
)

func drawExpression(t *rapid.T, depth int) string {
	if depth == 0 {
		return rapid.SampledFrom(leaves).Draw(t, "leaf")
	}
	source := ""
	for i, piece := range strings.Split(rapid.SampledFrom(forms).Draw(t, "form"), "@") {
		if i > 0 {
			source += drawExpression(t, rapid.IntRange(0, depth-1).Draw(t, "depth"))
		}
		source += piece
	}
	return source
}

// exactly tells apart what JSON does not.
func exactly(v item.Value, err error) string {
	switch n, isNumber := v.(item.Number); {
	case err != nil:
		return "error: " + err.Error()
	case isNumber && !math.IsNaN(float64(n)):
		return fmt.Sprint("number ", float64(n))
	}
	return item.TypeName(v) + " " + shown(v)
}

func TestDirectAgreesWithJavaScript(t *testing.T) {
	if seed := flag.Lookup("rapid.seed"); seed.Value.String() == "0" {
		_ = seed.Value.Set("1")
	}
	scope, compared := scopeOver(t, oddValues, `{"n": 9}`), 0
	rapid.Check(t, func(t *rapid.T) {
		for range 50 {
			e := compileExpression(drawExpression(t, 3))
			if e.direct == nil {
				continue
			}
			got, err := e.direct(scope)
			if errors.Is(err, errUnusual) {
				continue
			} else if errors.Is(err, errThrown) {
				got, err = nil, nil
			}
			compared++
			run := evaluation{scope: scope}
			want := exactly(run.evalInRealm(e, asValue))
			run.end()
			if got := exactly(got, err); got != want {
				t.Fatalf("%s\n      Go: %s\nQuickJS: %s", e.source, got, want)
			}
		}
	})
	if compared < 1000 {
		t.Errorf("only %d expressions were evaluated in Go", compared)
	}
}

func TestCommonFormsNeedNoJavaScript(t *testing.T) {
	scope := scopeOver(t, oddValues)
	for _, source := range []string{
		`$json.deep[1]['n']`, `$('Rows').item.json.o.n`, `$("Rows").first().json.s`, `$node["Rows"].json["s"]`, `$input.item.json.n`,
		`$execution.id`, `$workflow.name`, `$vars.x ?? 'none'`, `$json.n * 2 > 3 ? 'a' : 'b'`, `JSON.stringify({ a: $json.list })`,
		`$json.s.trim().toLowerCase()`, "`#${$json.o?.n}`",
	} {
		if e := compileExpression(source); e.direct == nil {
			t.Errorf("%s was not compiled to Go", source)
		} else if _, err := e.direct(scope); err != nil {
			t.Errorf("%s: %v", source, err)
		}
	}
}
