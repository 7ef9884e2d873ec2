package locale

import (
	"bytes"
	"cmp"
	"sync"
	"unicode/utf8"
)

// latinEnd is the end of the Latin letters that most names are written in.
const latinEnd = 0x180

// DefaultOrder compares texts as the default locale does. The zero value is ready, and not safe for concurrent use.
type DefaultOrder struct {
	collator *Collator
	first    []byte
}

func defaultCollator() *Collator {
	collator, _ := English().Collator(CollatorOptions{}) // only options can be wrong
	return collator
}

// latinWeights has the weight of each Latin character, without its accent and case. It is 0 for
// one that is ignored, counts as several letters, or may join its neighbour.
var latinWeights = sync.OnceValue(func() *[latinEnd]uint16 {
	var weights [latinEnd]uint16
	collator := defaultCollator()
	for r := range rune(latinEnd) {
		// A key begins with a weight of two bytes for each letter, and two zeros end those.
		key := collator.Key(string(r))
		if r != '·' && len(key) >= 4 && key[0] < 0x80 && key[2] == 0 && key[3] == 0 {
			weights[r] = uint16(key[0])<<8 | uint16(key[1])
		}
	}
	return &weights
})

// Compare returns -1, 0 or 1. Most texts differ in a letter, which decides without their keys.
func (o *DefaultOrder) Compare(a, b string) int {
	if a == b {
		return 0
	}
	if order := compareLetters(a, b); order != 0 {
		return order
	}
	if o.collator == nil {
		o.collator = defaultCollator()
	}
	o.first = append(o.first[:0], o.collator.Key(a)...)
	return bytes.Compare(o.first, o.collator.Key(b))
}

// compareLetters gives 0 where Latin letters alone do not decide.
func compareLetters(a, b string) int {
	weights := latinWeights()
	for a != "" || b != "" {
		x, lengthA := firstWeight(weights, a)
		y, lengthB := firstWeight(weights, b)
		if x == 0 || y == 0 {
			return 0
		}
		if x != y {
			return cmp.Compare(x, y)
		}
		a, b = a[lengthA:], b[lengthB:]
	}
	return 0
}

// firstWeight gives -1 at the end of a text.
func firstWeight(weights *[latinEnd]uint16, text string) (weight, length int) {
	r, length := utf8.DecodeRuneInString(text)
	switch {
	case length == 0:
		return -1, 0
	case r >= latinEnd:
		return 0, length
	}
	return int(weights[r]), length
}
