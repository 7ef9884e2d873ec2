package locale

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestDefaultOrderAgreesWithTheKeys(t *testing.T) {
	random, collator, order := rand.New(rand.NewPCG(1, 2)), defaultCollator(), new(DefaultOrder)
	odd := []rune("aAlL·ßæŉ \x00\u00ad\u0301\u0306\u0387иЙ😀\ufffd")
	text := func() string {
		runes := make([]rune, random.IntN(4))
		for i := range runes {
			if runes[i] = random.Int32N(latinEnd + 16); random.IntN(2) == 0 {
				runes[i] = odd[random.IntN(len(odd))]
			}
		}
		return string(runes)
	}
	for range 200_000 {
		start := text()
		a, b := start+text(), start+text()
		if got, want := order.Compare(a, b), bytes.Compare(slices.Clone(collator.Key(a)), collator.Key(b)); got != want {
			t.Fatalf("%+q against %+q gives %d, and their keys give %d", a, b, got, want)
		}
	}
}
