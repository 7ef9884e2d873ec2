package join_test

import (
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/belay-engine/belay/pkg/expr"
	"github.com/belay-engine/belay/pkg/expr/field"
	"github.com/belay-engine/belay/pkg/model/fault"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/model/policy"
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/nodes/join"
)

func newContext(t *testing.T) *node.Context {
	limits := policy.DefaultLimits()
	return &node.Context{Scope: expr.Scope{Ctx: t.Context(), Execution: &expr.Execution{Limits: &limits}}}
}

func TestHashingFindsWhatComparingEveryPairFinds(t *testing.T) {
	keys, err := item.Parse(`[0,"0",1,"1",2,"2",true,"TRUE",false,"false",null,"",[],"[]",[2]," [2]",{"a":1},"{\"a\":1}","a"]`)
	if err != nil {
		t.Fatal(err)
	}
	c, key := newContext(t), field.Literal("key")
	items := rapid.SliceOfN(rapid.Map(rapid.SampledFrom(item.AsArray(keys)), func(value item.Value) item.Item {
		return item.Item{JSON: item.NewObject(1).Set("key", value)}
	}), 0, 30)
	rapid.Check(t, func(t *rapid.T) {
		rule := join.Rule{
			Left: []field.Path{key}, Right: []field.Path{key},
			Equality:  rapid.SampledFrom([]join.Equality{join.Exact, join.Fuzzy, join.FuzzyZero}).Draw(t, "equality"),
			FirstOnly: rapid.Bool().Draw(t, "first only"),
		}
		left, right := items.Draw(t, "left"), items.Draw(t, "right")
		var want, got []item.Value
		for _, a := range left {
			for _, b := range right {
				if rule.Equality.Holds(key.Get(a.JSON), key.Get(b.JSON)) {
					if want = append(want, a.JSON, b.JSON); rule.FirstOnly {
						break
					}
				}
			}
		}
		result, err := rule.Match(c, left, right)
		if err == nil {
			err = result.EachPair(c, func(a, b item.Item) { got = append(got, a.JSON, b.JSON) })
		}
		if err != nil || !slices.Equal(got, want) {
			t.Fatalf("got %s, %v, want %s", item.JSON(item.Array(got)), err, item.JSON(item.Array(want)))
		}
	})
}

func TestHugeCrossProductIsRefusedBeforeItIsBuilt(t *testing.T) {
	items := slices.Repeat([]item.Item{item.Empty()}, 100_000)
	err := join.Cross(items, items).EachPair(newContext(t), func(item.Item, item.Item) { t.Fatal("a pair was visited") })
	if err == nil || fault.From(err).Code != fault.Limit {
		t.Errorf("got %v, want a broken limit", err)
	}
}
