package postgres

import (
	"testing"

	"github.com/belay-engine/belay/pkg/model/item"
)

func TestABigintAsANumberKeepsItsDigits(t *testing.T) {
	const id = "7310000000000000123"
	if got := item.JSON(number([]byte(id))); got != id {
		t.Errorf("got %s", got)
	}
}
