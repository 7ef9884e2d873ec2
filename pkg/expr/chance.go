package expr

import "github.com/belay-engine/belay/pkg/model/item"

// chanceLibrary puts Date and Math.random on Scope.World.
func chanceLibrary() *library {
	return &library{name: "chance", host: map[string]hostFunc{
		"now": func(s *Scope, _ arguments) (item.Value, error) {
			return item.Number(s.World.Now().UnixMilli()), nil
		},
		"random": func(s *Scope, _ arguments) (item.Value, error) {
			return item.Number(s.World.Random()>>11) / (1 << 53), nil
		},
	}}
}
