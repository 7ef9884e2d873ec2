package sandbox

import (
	"slices"

	lib "modernc.org/libquickjs"

	"github.com/belay-engine/belay/pkg/model/item"
)

// shortRange is the length up to which a range is sorted by insertion.
const shortRange = 63

// sorter sorts as Node.js does with a comparator that is not consistent, such as `a > b ? 1 : -1`, of which
// real workflows are full: an element passes an earlier one only if compare(later, earlier) < 0.
type sorter struct {
	machine *Machine
	compare value
	// evaluable is cleared once the comparator has needed the engine, and failed is set once it has thrown.
	evaluable, failed bool
}

// sorted returns a sorted copy of an array without holes.
func (m *Machine) sorted(array, compare value) value {
	elements, ok := elementsOf(array)
	if !ok {
		return m.throw(item.NewObject(1).SetText("message", "the array to sort has holes"))
	}
	// The collector does not know this memory, and so takes the elements in it for alive.
	room := m.newArray(len(elements) + len(elements)/2)
	defer m.free(room)
	values := spareRoom(room)[:len(elements)]
	for i, element := range elements {
		values[i] = retain(element)
	}
	s := sorter{machine: m, compare: compare, evaluable: isSmallFunction(compare)}
	s.mergeSort(values, spareRoom(room)[len(values):])
	result := m.newArray(len(values))
	for _, v := range values {
		m.push(result, v)
	}
	if s.failed {
		m.free(result)
		return exception
	}
	return result
}

func (s *sorter) passes(later, earlier value) bool {
	if s.failed {
		return false
	}
	m := s.machine
	var order value
	if s.evaluable {
		order, s.evaluable = m.evaluate(s.compare, later, earlier)
	}
	if !s.evaluable {
		order = m.apply(retain(s.compare), undefined, retain(later), retain(earlier))
	}
	if n, ok := numberOf(order); ok {
		return n < 0
	}
	defer m.free(order)
	converted := m.tls.Alloc(wordSize)
	defer m.tls.Free(wordSize)
	s.failed = isException(order) || lib.XJS_ToFloat64(m.tls, m.context, converted, order) != 0
	return !s.failed && *at[float64](converted) < 0
}

// leadingRun returns the length of the ordered run at the start of some values, turning a descending one round.
func (s *sorter) leadingRun(values []value) int {
	descending := s.passes(values[1], values[0])
	length := 2
	for length < len(values) && s.passes(values[length], values[length-1]) == descending {
		length++
	}
	if descending {
		slices.Reverse(values[:length])
	}
	return length
}

func (s *sorter) insertionSort(values []value) {
	if len(values) < 2 {
		return
	}
	for next := s.leadingRun(values); next < len(values); next++ {
		v, low := values[next], 0
		for high := next; low < high; {
			if middle := (low + high) / 2; s.passes(v, values[middle]) {
				high = middle
			} else {
				low = middle + 1
			}
		}
		copy(values[low+1:], values[low:next])
		values[low] = v
	}
}

// mergeSort needs room for half of the values.
func (s *sorter) mergeSort(values, room []value) {
	if len(values) <= shortRange {
		s.insertionSort(values)
		return
	}
	middle := len(values) / 2
	s.mergeSort(values[:middle], room)
	s.mergeSort(values[middle:], room)
	left, right := room[:copy(room, values[:middle])], values[middle:]
	for to := 0; len(left) > 0; to++ {
		if len(right) > 0 && s.passes(right[0], left[0]) {
			values[to], right = right[0], right[1:]
		} else {
			values[to], left = left[0], left[1:]
		}
	}
}

// collate is localeCompare without a locale. Long texts go to the kernel, which keeps their keys.
func collate(m *Machine, text chars, args []value) (value, bool) {
	other, ok := m.chars(argument(args, 0))
	if !ok || len(args) > 1 || max(text.length(), other.length()) > longText {
		return undefined, false
	}
	if text.isASCII() && other.isASCII() {
		return integer(m.Collate(text.raw, other.raw)), true
	}
	return integer(m.Collate(text.String(), other.String())), true
}
