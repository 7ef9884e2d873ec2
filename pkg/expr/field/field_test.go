package field_test

import (
	"bytes"
	"math"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/belay-engine/belay/pkg/expr/datetime"
	"github.com/belay-engine/belay/pkg/expr/field"
	"github.com/belay-engine/belay/pkg/model/item"
)

func parse(t *testing.T, text string) item.Value {
	t.Helper()
	value, err := item.Parse(text)
	if err != nil {
		t.Fatal(err)
	}
	return value
}

func TestSetAndUnsetCopy(t *testing.T) {
	const original = `{"a":{"b":[1,2]},"x.y":1}`
	for _, test := range []struct{ name, set, unset string }{
		{"a.b[0]", `{"a":{"b":[9,2]},"x.y":1}`, `{"a":{"b":[null,2]},"x.y":1}`},
		{"a.b.3", `{"a":{"b":[1,2,null,9]},"x.y":1}`, original},
		{"x.y", `{"a":{"b":[1,2]},"x.y":9}`, `{"a":{"b":[1,2]}}`},
		{`a["c.d"]`, `{"a":{"b":[1,2],"c.d":9},"x.y":1}`, original},
		{"a.b", `{"a":{"b":9},"x.y":1}`, `{"a":{},"x.y":1}`},
		{"n[0].k", `{"a":{"b":[1,2]},"x.y":1,"n":[{"k":9}]}`, original},
	} {
		object, path := item.AsObject(parse(t, original)), field.Dotted(test.name)
		set, err := path.Set(object, item.Number(9))
		if err != nil || item.JSON(set) != test.set || path.Get(set) != item.Number(9) {
			t.Errorf("set %s: got %s, %v", test.name, item.JSON(set), err)
		}
		if got := item.JSON(path.Unset(object)); got != test.unset {
			t.Errorf("unset %s: got %s", test.name, got)
		}
		if item.JSON(object) != original {
			t.Errorf("%s changed its input", test.name)
		}
	}
}

func TestSetRefusesWhatWouldNotFit(t *testing.T) {
	for _, name := range []string{"a[4000000000]", strings.Repeat("a.", 2*item.MaxDepth), strings.Repeat("a[9000].", 100)} {
		if _, err := field.Dotted(name).Set(nil, item.Null{}); err == nil {
			t.Errorf("%.20s was set", name)
		}
	}
}

func TestConvert(t *testing.T) {
	for _, test := range []struct{ value, typeName, want string }{
		{`" 0x1F "`, "number", `31`},
		{`""`, "number", `0`},
		{`"1_0"`, "number", ""},
		{`"inf"`, "number", ""},
		{`"TRUE"`, "boolean", `true`},
		{`""`, "boolean", ""},
		{`2`, "boolean", ""},
		{`{"a":[1]}`, "string", `"{\"a\":[1]}"`},
		{`"['a']"`, "array", `["a"]`},
		{`"{a: 'it\\'s', /* why */ b: [1,],}"`, "object", `{"a":"it's","b":[1]}`},
		{`"[1]"`, "object", ""},
		{`"2024-05-01 10:00:00"`, "dateTime", `"2024-05-01T10:00:00.000+02:00"`},
		{`null`, "number", `null`},
	} {
		got, err := field.Convert(parse(t, test.value), test.typeName, datetime.Reader{Zone: time.FixedZone("", 2*60*60), KeepOffset: true})
		if (err != nil) != (test.want == "") || err == nil && item.JSON(got) != test.want {
			t.Errorf("%s as %s: got %s, %v", test.value, test.typeName, item.JSON(got), err)
		}
	}
}

func TestTextIsOrderedByUTF16(t *testing.T) {
	if order, _ := field.Compare(item.String("a😀"), item.String("a\uff21")); order != -1 {
		t.Errorf("a surrogate pair must come before U+FF21, got %d", order)
	}
}

func values(depth int) *rapid.Generator[item.Value] {
	scalars := rapid.SampledFrom([]item.Value{
		item.Null{}, item.Bool(true), item.Number(0), item.Number(math.Copysign(0, -1)), item.String(""), item.String("0"),
	})
	if depth == 0 {
		return scalars
	}
	lists := rapid.SliceOfN(values(depth-1), 0, 2)
	return rapid.OneOf(scalars, rapid.Map(lists, func(list []item.Value) item.Value { return item.Array(list) }),
		rapid.Custom(func(t *rapid.T) item.Value {
			object := item.NewObject(0)
			for _, value := range lists.Draw(t, "values") {
				object.Set(rapid.SampledFrom([]string{"a", "b"}).Draw(t, "key"), value)
			}
			return object
		}))
}

func TestKeysAreEqualWhenValuesAre(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		list := rapid.SliceOfN(values(2), 20, 20).Draw(t, "values")
		for _, a := range list {
			for _, b := range list {
				if bytes.Equal(field.AppendKey(nil, a), field.AppendKey(nil, b)) != item.Equal(a, b) {
					t.Fatalf("%s and %s", item.JSON(a), item.JSON(b))
				}
			}
		}
	})
}

func FuzzPath(f *testing.F) {
	for _, seed := range []string{"a.b[0]", `a["x\"y"].`, "..[]", `['`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, name string) {
		path := field.Dotted(name)
		if set, err := path.Set(nil, item.Bool(true)); err == nil {
			if path.Get(set) != item.Bool(true) || path.Get(path.Unset(set)) == item.Bool(true) {
				t.Errorf("%q does not read back from %s", name, item.JSON(set))
			}
		}
	})
}

func TestRepairObject(t *testing.T) {
	for text, want := range map[string]string{
		`{"a": hello  world, b: True, "c": 1 "d":}`: `{"a":"hello  world","b":true,"c":1,"d":null}`,
		`{"a": "say "hi" twice", "b": "say "hi""}`:  `{"a":"say \"hi\" twice","b":"say \"hi\""}`,
		`{"url": https://example.com/a, "on": 1/2`:  `{"url":"https://example.com/a","on":"1/2"}`,
		`{"a": ["", "\ud83d\ude00\n\d",], // note`:  `{"a":["","😀\nd"]}`,
		"```json\n{\"a\": \"x\ny\"}\n```":           `{"a":"x\ny"}`,
		`{"a": "never closed}`:                      "",
		`hello`:                                     "",
		`{"a":` + strings.Repeat("[", 1_000_000):    "",
	} {
		got := field.RepairObject(text)
		if (got == nil) != (want == "") || got != nil && item.JSON(got) != want {
			t.Errorf("%.60s: got %s", text, item.JSON(got))
		}
	}
}

func FuzzRepairObject(f *testing.F) {
	for _, seed := range []string{"{a:1,}", `{'a\`, "{/*", `{"a":b}`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if repaired := field.RepairObject(text); repaired != nil {
			if _, err := item.Parse(item.JSON(repaired)); err != nil {
				t.Errorf("%q gave %s: %v", text, item.JSON(repaired), err)
			}
		}
	})
}
