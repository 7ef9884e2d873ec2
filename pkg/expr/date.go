package expr

import (
	"github.com/belay-engine/belay/pkg/expr/datetime"
	"github.com/belay-engine/belay/pkg/model/item"
)

// dateLibrary makes JavaScript's Date read text as Node.js does, and keeps it in UTC.
func dateLibrary() *library {
	return &library{name: "date", host: map[string]hostFunc{
		"parse": func(_ *Scope, args arguments) (item.Value, error) {
			if t, err := datetime.ParseNative(args.text(0)); err == nil {
				return item.Number(t.UnixMilli()), nil
			}
			return nil, nil
		},
	}}
}
