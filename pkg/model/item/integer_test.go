package item_test

import (
	"testing"

	"pgregory.net/rapid"

	"github.com/belay-engine/belay/pkg/model/item"
)

func TestAnIntegerIsWrittenAsItWasRead(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.StringMatching(`-?[1-9][0-9]{14,30}`).Draw(t, "text")
		if value, err := item.Parse(text); err != nil || item.JSON(value) != text || item.Text(value) != text || item.TypeName(value) != "number" {
			t.Fatalf("got %#v, %v", value, err)
		}
	})
}

func TestAnIntegerMayBeWrittenWithAPoint(t *testing.T) {
	for text, want := range map[string]string{"7310000000000000123.00": "7310000000000000123", "7310000000000000123.5": "7310000000000000000", "73100000000000001.0e2": "7310000000000000000"} {
		if value, err := item.Parse(text); err != nil || item.JSON(value) != want {
			t.Errorf("%s gave %s, %v", text, item.JSON(value), err)
		}
	}
}

// A journal stores JSON, so a number that came back as an Integer would compare otherwise after a crash.
func TestAComputedNumberIsTheSameOnceStored(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		n := item.Number(rapid.Float64Range(-1e25, 1e25).Draw(t, "n"))
		if value, _ := item.Parse(item.JSON(n)); value != n {
			t.Fatalf("got %#v", value)
		}
	})
}
