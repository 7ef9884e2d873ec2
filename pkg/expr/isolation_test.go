package expr

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/belay-engine/belay/pkg/model/fault"
	"github.com/belay-engine/belay/pkg/model/item"
)

func TestNothingOutlivesAScript(t *testing.T) {
	script := CompileScript(`
		const seen = [typeof leak, ({}).leak, typeof JSON.parse, Buffer.leak, DateTime.leak, $json.leak, [].concat([1]).length];
		leak = Object.prototype.leak = Buffer.leak = DateTime.leak = $json.leak = 1;
		delete JSON.parse;
		Array.prototype.concat = () => [];
		setTimeout(() => { throw new Error('late') }, 1);
		return seen`, AllItems)
	var group sync.WaitGroup
	for range 4 {
		group.Go(func() {
			scope := scopeOver(t, order)
			for range 25 {
				got, err := script.Run(scope, nil)
				if want := `["undefined",null,"function",null,null,null,1]`; err != nil || shown(got) != want {
					t.Errorf("got %s, %v; want %s", shown(got), err, want)
				}
			}
		})
	}
	group.Wait()
}

func TestChangesLastForOneTemplate(t *testing.T) {
	scope := scopeOver(t, order)
	for range 2 {
		for source, want := range map[string]string{
			`{{ $json.tags.pop() }}{{ $json.tags.length }}{{ x = 1 }}{{ x }}`: "b111",
			`{{ $json.tags.map(t => t) }} {{ typeof x }}`:                     "a,b undefined",
			`{{ $json.tags.forEach(t => $json.who[t] = 1) }}`:                 "",
			`{{ Object.keys($json.who) }}`:                                    "city",
		} {
			if got, err := Compile(source).Eval(scope); err != nil || item.Text(got) != want {
				t.Errorf("%s = %v, %v; want %q", source, got, err, want)
			}
		}
	}
}

func TestLimitsCannotBeCaught(t *testing.T) {
	for body, limit := range map[string]string{
		`for (;;);`:                           "time",
		`/(a+)+$/.test('a'.repeat(64) + '!')`: "time",
		`Array.prototype.indexOf.call({ length: 2 ** 53 - 1 }, 1)`:                     "time",
		`'a'.repeat(2e6).lastIndexOf('a'.repeat(1e6) + 'b')`:                           "time",
		`const a = []; for (;;) a.push({ a })`:                                         "memory",
		`new ArrayBuffer(1e9)`:                                                         "memory",
		`let a = ['x'.repeat(1e5)]; for (let i = 0; i < 40; i++) a = [a, a]; return a`: "memory",
		`const f = () => f() + 1; f()`:                                                 "stack",
		`const f = () => [1].map(f); f()`:                                              "stack",
	} {
		scope := scopeOver(t, order)
		scope.Limits.ScriptBytes = 8 << 20
		if limit == "time" {
			scope.Limits.CodeTime, scope.Limits.ExpressionTime = 30*time.Millisecond, 30*time.Millisecond
		}
		guarded := "try { " + body + " } catch { return 1 }"
		_, scriptErr := CompileScript(guarded, AllItems).Run(scope, nil)
		_, expressionErr := Compile("{{ (() => { " + guarded + " })() }}").Eval(scope)
		for _, err := range []error{scriptErr, expressionErr} {
			if err == nil || !fault.From(err).Fatal || fault.From(err).Code != fault.Limit || !strings.Contains(err.Error(), limit+" limit") {
				t.Errorf("%s gave %v; want the %s limit", body, err, limit)
			}
		}
	}
}

func TestDeepRecursionBelowTheLimitWorks(t *testing.T) {
	if got := mustRun(t, scopeOver(t), CompileScript(`const f = n => n && f(n - 1) + 1; return f(9000)`, AllItems)); got != "9000" {
		t.Errorf("got %s", got)
	}
}

func TestAnEndedContextStopsAScript(t *testing.T) {
	stopped := errors.New("stopped")
	for _, source := range []string{`for (;;) try { for (;;); } catch {}`, `await new Promise(r => setTimeout(r, 1e9))`, `for (;;) await 1`} {
		scope := scopeOver(t)
		ctx, cancel := context.WithTimeoutCause(t.Context(), 20*time.Millisecond, stopped)
		scope.Ctx = ctx
		if _, err := CompileScript(source, AllItems).Run(scope, nil); !errors.Is(err, stopped) {
			t.Errorf("%s gave %v", source, err)
		}
		cancel()
	}
}

// The limit on time is what fails this test: copying the list for each item would take minutes.
func TestReadingAnotherNodeForEachItemIsLinear(t *testing.T) {
	rows := make([]string, 5000)
	for i := range rows {
		rows[i] = fmt.Sprintf(`{"id": %d}`, i)
	}
	scope := scopeOver(t, rows...)
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	scope.Ctx = ctx
	script := CompileScript(`return $('Rows').all()[$itemIndex].json.id`, EachItem)
	for name, eval := range map[string]func(*Scope) (item.Value, error){
		"pure":   Compile(`{{ $('Rows').all().at($itemIndex).json.id }}`).Eval,
		"impure": Compile(`{{ (x = $('Rows').all()).at($itemIndex).json.id }}`).Eval,
		"script": func(s *Scope) (item.Value, error) { return script.Run(s, nil) },
	} {
		for scope.Index = range rows {
			if got, err := eval(scope); err != nil || got != item.Number(scope.Index) {
				t.Fatalf("%s: item %d gave %v, %v", name, scope.Index, got, err)
			}
		}
	}
}

func TestLargeFieldsBehaveAsPlainOnes(t *testing.T) {
	large := strings.Repeat("x", 10_000)
	scope := scopeOver(t, `{"a": 1, "big": {"text": "`+large+`", "n": 2}, "set": "`+large+`", "z": 3}`)
	got := mustRun(t, scope, CompileScript(`$json.set = 4; $json.big.n++; Object.freeze($json.big);
		return [Object.keys($json).join(), $json.set, $json.big.n, $json.big.text.length]`, AllItems))
	if want := `["a,big,set,z",4,3,10000]`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
