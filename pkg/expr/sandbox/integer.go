package sandbox

import (
	"math"
	"strconv"

	"github.com/belay-engine/belay/pkg/model/item"
)

// JavaScript sees an item.Integer rounded. The kernel notes its digits on the object or array that
// holds it, and a number that comes back in the same place with the same value gets them again.

// elementPlace has the length in it, because an element may have moved once that has changed.
func elementPlace(index, length int) string { return strconv.Itoa(index) + "/" + strconv.Itoa(length) }

func (m *Machine) noteDigits(holder value, place string, n item.Integer) {
	if isException(m.invoke("noteDigits", retain(holder), m.newString(place), m.newString(n.String()))) {
		m.stop(m.uncaught())
	}
}

func mayBeRounded(v item.Value) bool {
	n, isNumber := v.(item.Number)
	return isNumber && math.Abs(float64(n)) >= 1<<53
}

// restoreDigits returns the integer that was rounded to a number in a place, or else that number.
func (o *output) restoreDigits(holder value, place string, rounded item.Value) (item.Value, bool) {
	noted := o.invoke("notedDigits", retain(holder), o.newString(place))
	if isException(noted) {
		return nil, false
	}
	digits, ok := o.text(noted)
	o.free(noted)
	o.spend(len(digits))
	if read, _ := strconv.ParseFloat(digits, 64); item.Number(read) == rounded {
		return item.Exactly(read, digits), ok
	}
	return rounded, ok
}
