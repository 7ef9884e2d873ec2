package tool

import (
	"math"
	"strings"
	"testing"
)

var sums = map[string]float64{
	"6 * 7 + 0.5": 42.5, "2^3^2": 512, "-2^2": -4, "2**-1": 0.5, "(1+2)*3": 9, "7 % 4": 3, "10 - 4 - 3": 3, "8/4/2": 1,
	"sqrt(16) + max(1, 2, 0)": 6, "1e3 + .5": 1000.5, "009 + 1": 10, "round(PI * 100)": 314, "pow(2, 10)": 1024,
}

func TestTheCalculatorWorksOut(t *testing.T) {
	for expression, want := range sums {
		if got, err := calculate(expression); got != want || err != nil {
			t.Errorf("%s gave %v, %v", expression, got, err)
		}
	}
}

func TestTheCalculatorRefuses(t *testing.T) {
	for expression, want := range map[string]string{
		"": "ends too soon", "(1": "ends too soon", "1,000 + 1": `","`, "2 3": `"3"`, "foo(1)": `"foo"`, "sqrt(1, 2)": `"sqrt"`, "5 € + 1": `"€"`,
		"1/0": "no finite value", "sqrt(-1)": "no finite value", strings.Repeat("(", 5000): "longer than",
	} {
		if _, err := calculate(expression); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.20s gave %v, want %s", expression, err, want)
		}
	}
}

func FuzzCalculator(f *testing.F) {
	for expression := range sums {
		f.Add(expression)
	}
	f.Fuzz(func(t *testing.T, expression string) {
		value, err := calculate(expression)
		if err != nil {
			return
		}
		if negated, err := calculate("-(" + expression + ")"); math.IsNaN(value) || err == nil && negated != -value {
			t.Errorf("%q gives %v, and its negation %v", expression, value, negated)
		}
	})
}
