package tool

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"text/scanner"

	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/node/nodetype"
)

func calculatorSpec() node.Spec {
	const description = "Works out one arithmetic expression, such as (12.5 + 3) * 2^3 / sqrt(16)."
	return node.Spec{
		Type: nodetype.AI + "toolCalculator", Name: "Calculator", Versions: []float64{1},
		Doc: "Works out `+`, `-`, `*`, `/`, `%` and `^`, with parentheses, `pi`, `e`, `min`, `max` and the common functions of one number.",
		Compile: func(config *node.Config) (node.Program, error) {
			service, err := serviceFor(config.Node.Name, node.NewParam(item.String(description)), textSchema(), TellResponse)
			return node.Program{Service: service, Each: func(c *node.Context) error {
				result, err := calculate(c.Arguments.Text(inputField))
				respond(c, item.Number(result).String())
				return err
			}}, err
		},
	}
}

// longestSum bounds an expression, and so how deeply it nests.
const longestSum = 4096

// sum reads an expression, and works it out on the way. After a mistake it only runs to its end.
type sum struct {
	scanner scanner.Scanner
	token   rune
	mistake error
}

func calculate(expression string) (float64, error) {
	if len(expression) > longestSum {
		return 0, fmt.Errorf("the expression is longer than the limit of %d characters", longestSum)
	}
	s := &sum{}
	s.scanner.Init(strings.NewReader(strings.ReplaceAll(expression, "**", "^")))
	s.scanner.Mode = scanner.ScanIdents | scanner.ScanFloats
	s.scanner.Error = func(*scanner.Scanner, string) {} // Go's rules for numbers do not count here
	s.token = s.scanner.Scan()
	result := s.terms()
	s.expect(scanner.EOF)
	if s.mistake == nil && (math.IsNaN(result) || math.IsInf(result, 0)) {
		return 0, errors.New("the expression has no finite value")
	}
	return result, s.mistake
}

func (s *sum) take(token rune) bool {
	if s.token != token || s.mistake != nil {
		return false
	}
	s.token = s.scanner.Scan()
	return true
}

func (s *sum) expect(token rune) {
	if !s.take(token) {
		s.refuse(s.scanner.TokenText())
	}
}

func (s *sum) refuse(text string) {
	switch {
	case s.mistake != nil:
	case text == "":
		s.mistake = errors.New("the expression ends too soon")
	default:
		s.mistake = fmt.Errorf("the calculator does not understand %q there", text)
	}
}

func (s *sum) terms() float64 {
	for value := s.factors(); ; {
		switch {
		case s.take('+'):
			value += s.factors()
		case s.take('-'):
			value -= s.factors()
		default:
			return value
		}
	}
}

func (s *sum) factors() float64 {
	for value := s.power(); ; {
		switch {
		case s.take('*'):
			value *= s.power()
		case s.take('/'):
			value /= s.power()
		case s.take('%'):
			value = math.Mod(value, s.power())
		default:
			return value
		}
	}
}

// power binds tighter than a sign, and from the right.
func (s *sum) power() float64 {
	switch {
	case s.take('-'):
		return -s.power()
	case s.take('+'):
		return s.power()
	}
	base := s.operand()
	if s.take('^') {
		return math.Pow(base, s.power())
	}
	return base
}

func (s *sum) operand() float64 {
	text := s.scanner.TokenText()
	if s.take(scanner.Ident) {
		return s.named(text)
	}
	if s.take('(') {
		defer s.expect(')')
		return s.terms()
	}
	value, err := strconv.ParseFloat(text, 64)
	if err != nil {
		s.refuse(text)
	}
	s.take(s.token)
	return value
}

var functions = map[string]func(float64) float64{
	"abs": math.Abs, "sqrt": math.Sqrt, "cbrt": math.Cbrt, "exp": math.Exp, "ln": math.Log, "log": math.Log, "log10": math.Log10, "log2": math.Log2,
	"sin": math.Sin, "cos": math.Cos, "tan": math.Tan, "asin": math.Asin, "acos": math.Acos, "atan": math.Atan,
	"floor": math.Floor, "ceil": math.Ceil, "round": math.Round, "trunc": math.Trunc,
}

func (s *sum) named(text string) float64 {
	var values []float64
	if s.take('(') {
		for more := true; more; more = s.take(',') {
			values = append(values, s.terms())
		}
		s.expect(')')
	}
	switch name := strings.ToLower(text); {
	case name == "pi" && values == nil:
		return math.Pi
	case name == "e" && values == nil:
		return math.E
	case name == "min" && values != nil:
		return slices.Min(values)
	case name == "max" && values != nil:
		return slices.Max(values)
	case name == "pow" && len(values) == 2:
		return math.Pow(values[0], values[1])
	case functions[name] != nil && len(values) == 1:
		return functions[name](values[0])
	}
	s.refuse(text)
	return 0
}
