package xmljson_test

import (
	"testing"

	"pgregory.net/rapid"

	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/nodes/format/budget"
	"github.com/belay-engine/belay/pkg/nodes/format/xmljson"
)

var keys = xmljson.Keys{Attributes: "$", Text: "_"}

func TestTextSurvivesARoundTrip(t *testing.T) {
	text := rapid.StringMatching(`x(\]\]>|[<>&"' \n\té]|&amp;)*`)
	rapid.Check(t, func(r *rapid.T) {
		element := item.NewObject(2).
			SetText("_", text.Draw(r, "text")).
			Set("$", item.NewObject(1).SetText("b", text.Draw(r, "attribute")))
		want := item.NewObject(1).Set("a", item.NewObject(1).Set("c", item.Array{element, item.String("y")}))
		encoder := xmljson.Encoder{Keys: keys, Root: xmljson.DefaultRoot, CDATA: rapid.Bool().Draw(r, "cdata")}
		document, err := encoder.Encode(want, budget.New(t.Context(), 1<<20))
		if err != nil {
			r.Fatal(err)
		}
		got, err := xmljson.Decoder{Keys: keys, KeepRoot: true}.Decode(document, budget.New(t.Context(), 1<<20))
		if !item.Equal(got, want) {
			r.Fatalf("%s\n got %s, %v\nwant %s", document, item.JSON(got), err, item.JSON(want))
		}
	})
}

func FuzzDecode(f *testing.F) {
	f.Add(`<?xml version="1.1"?><a b="1" _="2">t<b><![CDATA[x]]></b><b/>&nbsp;</a>`)
	f.Fuzz(func(t *testing.T, document string) {
		value, err := xmljson.Decoder{Keys: keys, MergeAttributes: true}.Decode(document, budget.New(t.Context(), 1<<20))
		if (value == nil) == (err == nil) {
			t.Errorf("got %s and the error %v, want one of the two", item.JSON(value), err)
		}
	})
}
