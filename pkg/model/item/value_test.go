package item_test

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"testing"

	"pgregory.net/rapid"

	"github.com/belay-engine/belay/pkg/model/item"
)

// arrayIndex is a key's place in JavaScript's order, where all that are no index come last.
func arrayIndex(key string) uint64 {
	if n, err := strconv.ParseUint(key, 10, 32); err == nil && strconv.FormatUint(n, 10) == key {
		return n
	}
	return math.MaxUint32
}

// The model is a list of keys and a map. The runs are long enough for objects to get their index and lose it.
func TestObjectFollowsAModel(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		object, order, held := item.NewObject(0), []string{}, map[string]item.Value{}
		for step := range rapid.IntRange(1, 80).Draw(t, "steps") {
			key, original, before := keys().Draw(t, "key"), object, item.JSON(object)
			if rapid.Bool().Draw(t, "clone") {
				object = object.Clone()
			}
			if len(order) > 0 && rapid.IntRange(0, 4).Draw(t, "delete") == 4 {
				key = rapid.SampledFrom(order).Draw(t, "present key")
				object.Delete(key)
				delete(held, key)
				order = slices.DeleteFunc(order, func(other string) bool { return other == key })
			} else {
				if held[key] == nil {
					order = append(order, key)
				}
				held[key] = item.Number(step)
				object.Set(key, held[key])
			}
			slices.SortStableFunc(order, func(a, b string) int { return cmp.Compare(arrayIndex(a), arrayIndex(b)) })
			if !slices.Equal(object.Keys(), order) || object.Has(key) != (held[key] != nil) {
				t.Fatalf("got %q, want %q", object.Keys(), order)
			}
			for key, want := range held {
				if object.Get(key) != want {
					t.Fatalf("%q holds %v, want %v", key, object.Get(key), want)
				}
			}
			if original != object && item.JSON(original) != before {
				t.Fatal("changing a clone changed its original")
			}
		}
	})
}

func TestNilObjectReadsAsEmpty(t *testing.T) {
	var none *item.Object
	if none.Len() != 0 || none.Has("a") || item.JSON(none) != "{}" || item.At(item.String("text"), "a", "b") != nil {
		t.Error("it has something")
	}
	if got := item.JSON(none.Clone().SetText("a", "b")); got != `{"a":"b"}` {
		t.Errorf("got %s", got)
	}
}

func TestConversions(t *testing.T) {
	for _, c := range []struct {
		value      item.Value
		kind, text string
		truthy     bool
	}{
		{nil, "undefined", "", false},
		{item.Null{}, "null", "", false},
		{item.Bool(false), "boolean", "false", false},
		{item.Number(0), "number", "0", false},
		{item.Number(math.NaN()), "number", "NaN", false},
		{item.Number(math.Inf(-1)), "number", "-Infinity", true},
		{item.String("0"), "string", "0", true},
		{item.Array{}, "array", "", true},
		{parse(t, `[1,null,[2,"x"]]`), "array", "1,,2,x", true},
		{item.NewObject(0), "object", "[object Object]", true},
	} {
		if kind, text, truthy := item.TypeName(c.value), item.Text(c.value), item.Truthy(c.value); kind != c.kind || text != c.text || truthy != c.truthy {
			t.Errorf("%#v gave %s, %q, %t", c.value, kind, text, truthy)
		}
	}
}

func TestEqualIgnoresOnlyKeyOrder(t *testing.T) {
	value := parse(t, `{"a":[1,2],"b":null}`)
	for other, want := range map[string]bool{
		`{"b":null,"a":[1,2]}`: true, `{"a":[2,1],"b":null}`: false, `{"a":[1,"2"],"b":null}`: false,
		`{"a":[1,2]}`: false, `{"a":[1,2],"c":null}`: false, `{"a":1,"b":[]}`: false, `[]`: false,
	} {
		if item.Equal(value, parse(t, other)) != want || item.Equal(parse(t, other), value) != want {
			t.Errorf("%s: want %t", other, want)
		}
	}
}

func TestFootprintStopsAtItsLimit(t *testing.T) {
	var shared item.Value = item.String("text")
	for range 100 { // 2^100 leaves
		shared = item.Array{shared, shared}
	}
	if got := item.Footprint(shared, 1<<20); got <= 1<<20 || got > 1<<21 {
		t.Errorf("got %d", got)
	}
	if got := item.Footprint(item.NewObject(1).SetText("a", string(make([]byte, 1000))), 1<<20); got < 1000 || got > 1200 {
		t.Errorf("got %d", got)
	}
}

func TestFilesWithLeavesTheOriginal(t *testing.T) {
	original := item.Files{{Property: "data", Data: []byte("old")}}
	changed := original.With(item.File{Property: "data", Data: []byte("new")}).With(item.File{Property: "other"})
	if file, _ := changed.Get("data"); len(changed) != 2 || string(file.Data) != "new" || string(original[0].Data) != "old" {
		t.Errorf("got %v from %v", changed, original)
	}
}
