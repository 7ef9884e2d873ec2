package item_test

import (
	"testing"

	"github.com/belay-engine/belay/pkg/model/item"
)

func TestWhatCannotBeSeenIsEscaped(t *testing.T) {
	if got, want := item.EscapeUnseen("{\n\"to\": \"é\u202e\u200b\U000e0041\"}"), "{\n"+`"to": "é\u202e\u200b\udb40\udc41"}`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
