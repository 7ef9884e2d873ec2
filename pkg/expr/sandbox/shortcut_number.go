package sandbox

import "math"

func numberShortcuts() map[string]shortcut {
	return map[string]shortcut{
		"Math.min":   extreme(func(a, b float64) float64 { return min(a, b) }),
		"Math.max":   extreme(func(a, b float64) float64 { return max(a, b) }),
		"Math.abs":   onNumber(math.Abs),
		"Math.floor": onNumber(math.Floor),
		"Math.ceil":  onNumber(math.Ceil),
		"Number":     toNumber,
		"parseFloat": toNumber,
	}
}

func extreme(choose func(a, b float64) float64) shortcut {
	return func(_ *Machine, _ value, args []value) (value, bool) {
		chosen, ok := numberOf(argument(args, 0))
		for i := 1; ok && i < len(args); i++ {
			var next float64
			next, ok = numberOf(args[i])
			chosen = choose(chosen, next)
		}
		return number(chosen), ok
	}
}

func onNumber(function func(float64) float64) shortcut {
	return func(_ *Machine, _ value, args []value) (value, bool) {
		n, ok := numberOf(argument(args, 0))
		return number(function(n)), ok
	}
}

// toNumber reads text that is wholly a number as JSON writes it, on which Number and parseFloat agree.
func toNumber(m *Machine, _ value, args []value) (value, bool) {
	text, ok := m.chars(argument(args, 0))
	if !ok {
		return undefined, false
	}
	reader := jsonReader{machine: m, text: text}
	n, ok := reader.number()
	return n, ok && reader.position == text.length()
}
