package journal

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/belay-engine/belay/pkg/model/item"
)

// storeChain records a run for each value, whose one item descends from the one before.
func storeChain(values ...item.Value) []byte {
	state := NewState(nil)
	for i, value := range values {
		it := item.Item{JSON: value}
		if i > 0 {
			it.From = []item.Ref{{Run: int32(i - 1)}}
		}
		state.AddRun(&Run{Node: "Node", Outputs: [][]item.Item{{it}}})
	}
	return state.Drain()
}

func TestALargeFieldThatIsPassedOnIsStoredOnce(t *testing.T) {
	text := item.String(strings.Repeat("x", 10_000))
	lines := func() item.Value { return item.Array{item.NewObject(1).Set("text", text)} }
	stored := storeChain(
		item.NewObject(1).Set("body", item.NewObject(1).Set("lines", lines())),
		item.NewObject(2).Set("lines", lines()).Set("total", item.Number(1)),
		item.NewObject(2).Set("total", item.Number(2)).Set("lines", lines()),
		item.NewObject(1).Set("rows", lines()),
	)
	if len(stored) > len(text)+1000 {
		t.Errorf("the journal takes %d bytes", len(stored))
	}
}

func TestItemsComeBackAsTheyWereWhateverTheyShare(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	keys := []string{"a", "b", "7", "", "\xff", "__proto__"}
	long := strings.Repeat("x", inheritedFrom)
	leaves := []item.Value{nil, item.Null{}, item.Number(1), item.String(long), item.String(long + "y"), item.Array{item.String(long)}}
	var object func(depth int) *item.Object
	object = func(depth int) *item.Object {
		made := item.NewObject(0)
		for range random.IntN(4) {
			value := leaves[random.IntN(len(leaves))]
			if depth > 0 && random.IntN(3) == 0 {
				value = object(depth - 1)
			}
			made.Set(keys[random.IntN(len(keys))], value)
		}
		return made
	}
	for range 3000 {
		values := []item.Value{object(2), object(1), object(2), object(1)}
		state := NewState(nil)
		if err := state.Load(storeChain(values...)); err != nil {
			t.Fatal(err)
		}
		for i, run := range state.Runs.All() {
			alone, _ := item.Parse(item.JSON(values[i]))
			if got, want := item.JSON(run.Outputs[0][0].JSON), item.JSON(alone); got != want {
				t.Fatalf("got %s; want %s", strings.ReplaceAll(got, long, "x"), strings.ReplaceAll(want, long, "x"))
			}
		}
	}
}
