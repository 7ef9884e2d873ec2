package data

import (
	"testing"

	"github.com/belay-engine/belay/pkg/item"
)

func FuzzParseOrRepair(f *testing.F) {
	for _, seed := range []string{`{"a": hello world}`, `{"a":1 "b":2`, "```json\n{}\n```", `{"a":"\`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		_, invalid := item.Parse(text)
		if value, err := parseOrRepair(text); invalid != nil && err == nil && item.AsObject(value) == nil {
			t.Errorf("%q was repaired into %s", text, item.JSON(value))
		}
	})
}
