package item_test

import (
	"encoding/json"
	"errors"
	"flag"
	"math"
	"os"
	"reflect"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/belay-engine/belay/pkg/model/item"
)

// TestMain fixes the seed, which -rapid.seed can still change.
func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1")
	os.Exit(m.Run())
}

func parse(t *testing.T, text string) item.Value {
	t.Helper()
	value, err := item.Parse(text)
	if err != nil {
		t.Fatal(err)
	}
	return value
}

// plain is a value as encoding/json holds it.
func plain(value item.Value) any {
	switch value := value.(type) {
	case item.Bool:
		return bool(value)
	case item.Number:
		return float64(value)
	case item.String:
		return string(value)
	case item.Array:
		list := []any{}
		for _, element := range value {
			list = append(list, plain(element))
		}
		return list
	case *item.Object:
		fields := map[string]any{}
		for key, field := range value.All() {
			fields[key] = plain(field)
		}
		return fields
	}
	return nil
}

func keys() *rapid.Generator[string] {
	return rapid.OneOf(rapid.StringMatching(`[0-9]{1,2}|[a-e]{1,2}`), rapid.SampledFrom([]string{"", "-1", "4294967294", "4294967295", "__proto__"}))
}

func values(depth int) *rapid.Generator[item.Value] {
	return rapid.Custom(func(t *rapid.T) item.Value {
		switch kind := rapid.IntRange(0, 3+2*min(depth, 1)).Draw(t, "kind"); kind {
		case 0:
			return item.Null{}
		case 1:
			return item.Bool(rapid.Bool().Draw(t, "bool"))
		case 2:
			return item.Number(rapid.Float64().Draw(t, "number"))
		case 3:
			return item.String(rapid.String().Draw(t, "text"))
		case 4:
			return item.Array(rapid.SliceOfN(values(depth-1), 0, 4).Draw(t, "elements"))
		}
		object := item.NewObject(0)
		for _, key := range rapid.SliceOfN(rapid.OneOf(keys(), rapid.String()), 0, 5).Draw(t, "keys") {
			object.Set(key, values(depth-1).Draw(t, "field"))
		}
		return object
	})
}

func TestJSONAgreesWithTheStandardLibrary(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		value := values(3).Draw(t, "value")
		ours := item.Encoder{Indent: rapid.SampledFrom([]string{"", "  "}).Draw(t, "indent")}.Append(nil, value)
		var decoded any
		if err := json.Unmarshal(ours, &decoded); err != nil || !reflect.DeepEqual(decoded, plain(value)) {
			t.Fatalf("encoding/json read %s as %v (%v)", ours, decoded, err)
		}
		if again, err := item.Parse(string(ours)); err != nil || item.JSON(again) != item.JSON(value) {
			t.Fatalf("%s came back as %s (%v)", ours, item.JSON(again), err)
		}
		theirs, _ := json.Marshal(decoded)
		if parsed, err := item.Parse(string(theirs)); err != nil || !item.Equal(parsed, value) {
			t.Fatalf("%s was read as %s (%v)", theirs, item.JSON(parsed), err)
		}
	})
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{
		`{"a":[1,-0.5e+3,true,null],"2":{},"a":"again"}`, `"\ud83d\ude00 \ud83d \ude00\u0000\/"`, `1e999`, `[1,]`, `{"a" 1}`, `01`, "\"\xff\"", "[\x00]", `"\u+123"`,
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		value, err := item.Parse(text)
		if err != nil && strings.Contains(err.Error(), "nested deeper") {
			return
		}
		if (err == nil) != json.Valid([]byte(text)) {
			t.Fatalf("encoding/json disagrees with: %v", err)
		}
		var want any
		// It refuses numbers that JavaScript takes as infinite, and mends broken UTF-8 byte by byte.
		if json.Unmarshal([]byte(text), &want) == nil && utf8.ValidString(text) && !reflect.DeepEqual(plain(value), want) {
			t.Fatalf("got %#v, want %#v", plain(value), want)
		}
		if encoded := item.JSON(value); item.JSON(parse(t, encoded)) != encoded {
			t.Fatalf("%s changes when it is read again", encoded)
		}
	})
}

func TestParseAndWriteAsJavaScriptDoes(t *testing.T) {
	for given, want := range map[string]string{
		`{"b":1,"10":2,"a":3,"9":4,"01":5}`:     `{"9":4,"10":2,"b":1,"a":3,"01":5}`,
		`{"a":1,"b":2,"a":3}`:                   `{"a":3,"b":2}`,
		`[-0,1.0,1e2,1e21,1e-7,0.000001,1e999]`: `[0,1,100,1e+21,1e-7,0.000001,null]`,
		`[9007199254740993,1e20,5e-324]`:        `[9007199254740993,100000000000000000000,5e-324]`,
		`"<\/\u00e9\ud83d\ude00\u001f\b\u007f"`: "\"</é😀\\u001f\\b\x7f\"",
		`"\ud83d alone"`:                        "\"\uFFFD alone\"",
	} {
		if got := item.JSON(parse(t, given)); got != want {
			t.Errorf("%s gave %s, want %s", given, got, want)
		}
	}
	undefined := item.NewObject(2).Set("gone", nil).Set("list", item.Array{nil, item.Number(math.NaN())})
	if got := item.JSON(undefined); got != `{"list":[null,null]}` {
		t.Errorf("got %s", got)
	}
}

func TestEncoderIndentsAndRewrites(t *testing.T) {
	got := item.Encoder{Indent: " ", Rewrite: strings.ToUpper}.Append(nil, parse(t, `{"a":["b",{}],"c":[]}`))
	if want := "{\n \"A\": [\n  \"B\",\n  {}\n ],\n \"C\": []\n}"; string(got) != want {
		t.Errorf("got %s", got)
	}
}

func TestSyntaxErrorsSayWhere(t *testing.T) {
	for given, want := range map[string]item.SyntaxError{
		"":                   {Line: 1, Column: 1, Cause: "expected a value, found the end of the text"},
		"{\r\n \"é\": tru }": {Line: 2, Column: 7, Cause: "expected a value, found 't'"},
		`{"a":1,}`:           {Line: 1, Column: 8, Cause: "expected a key in double quotes, found '}'"},
		`{} {}`:              {Line: 1, Column: 4, Cause: "expected the end of the text, found '{'"},
		`"\x"`:               {Line: 1, Column: 3, Cause: "expected an escape sequence, found 'x'"},
	} {
		_, err := item.Parse(given)
		if got, ok := errors.AsType[*item.SyntaxError](err); !ok || *got != want {
			t.Errorf("%q gave %v, want %v", given, err, &want)
		}
	}
}

func TestNestingIsBounded(t *testing.T) {
	nested := func(depth int) string { return strings.Repeat("[", depth) + strings.Repeat("]", depth) }
	parse(t, nested(item.MaxDepth))
	if _, err := item.Parse(nested(item.MaxDepth + 1)); err == nil || !strings.Contains(err.Error(), "limit of 1000") {
		t.Errorf("got %v", err)
	}
	if _, err := item.ParseStored(nested(item.MaxDepth + 10)); err != nil {
		t.Errorf("a stored value may have been wrapped: %v", err)
	}
	if _, err := item.ParseStored(nested(1_000_000)); err == nil {
		t.Error("a stored value has no bound")
	}
}

func TestParseFileTakesAnyCharset(t *testing.T) {
	for _, given := range []string{`"é"`, "\"\xe9\"", "\xef\xbb\xbf\"é\"\r\n", "\xff\xfe\"\x00\xe9\x00\"\x00", "\xfe\xff\x00\"\x00\xe9\x00\""} {
		if got, err := item.ParseFile([]byte(given)); got != item.String("é") {
			t.Errorf("%q gave %v, %v", given, got, err)
		}
	}
}
