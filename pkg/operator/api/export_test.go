package api

import (
	"maps"
	"slices"
)

// Routes returns every route, sorted.
func Routes() []string { return slices.Sorted(maps.Keys((&api{}).routes())) }
