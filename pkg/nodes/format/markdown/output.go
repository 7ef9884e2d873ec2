package markdown

import "github.com/belay-engine/belay/pkg/nodes/format/budget"

// output collects text within a budget.
type output struct {
	out      []byte
	spending *budget.Budget
}

func (o *output) write(parts ...string) {
	for _, part := range parts {
		if o.spending.Spend(len(part)) {
			o.out = append(o.out, part...)
		}
	}
}

// cut takes back what was written since the output had the length start.
func (o *output) cut(start int) string {
	start = min(start, len(o.out))
	text := string(o.out[start:])
	o.out = o.out[:start]
	return text
}
