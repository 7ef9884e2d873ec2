package field

import (
	"cmp"
	"math"
	"math/big"

	"github.com/belay-engine/belay/pkg/model/item"
)

// Exact is a number in a form that orders integers of up to 31 digits without rounding.
type Exact struct {
	Nearest float64
	// Excess is what an integer's digits have over Nearest.
	Excess float64
}

// ExactOf is Number, without the rounding.
func ExactOf(v item.Value) Exact {
	nearest := Number(v)
	if isLarge := math.Abs(nearest) >= 1<<53 && !math.IsInf(nearest, 0); !isLarge {
		return Exact{Nearest: nearest}
	}
	written, isInteger := new(big.Int).SetString(item.Text(ToNumber(v)), 10)
	if !isInteger {
		return Exact{Nearest: nearest}
	}
	rounded, _ := big.NewFloat(nearest).Int(nil)
	excess, _ := written.Sub(written, rounded).Float64()
	return Exact{nearest, excess}
}

// Compare returns -1, 0 or 1 as a is less than, equal to or greater than b.
func (a Exact) Compare(b Exact) int {
	return cmp.Or(cmp.Compare(a.Nearest, b.Nearest), cmp.Compare(a.Excess, b.Excess))
}

// ToNumber is Number as a value, in which an integer keeps its digits.
func ToNumber(v item.Value) item.Value {
	switch v := v.(type) {
	case item.Integer:
		return v
	case item.String:
		return item.Exactly(Number(v), string(v))
	}
	return item.Number(Number(v))
}
