package expr

import (
	"embed"
	"math"

	"github.com/belay-engine/belay/pkg/model/item"
)

//go:embed js
var sources embed.FS

// library is JavaScript that a realm loads on demand; see the package's doc.
type library struct {
	// name is the file's name in js/, without ".js".
	name string
	// only, if set, keeps the globals and methods to expressions or to Code.
	only    dialect
	globals []string
	methods []string
	helpers []string
	host    map[string]hostFunc
	// inner holds the functions that need more than the scope, or give more than data.
	inner map[string]realmFunc
}

// allLibraries lists every library. There is room for 64.
func allLibraries() []*library {
	return append([]*library{
		{name: string(expressions)},
		variablesLibrary(),
		chanceLibrary(),
		{name: "sorting"},
		scriptLibrary(),
		helpersLibrary(),
		{name: "legacy"},
		bufferLibrary(),
		cryptoLibrary(),
		ciphersLibrary(),
		keyPairsLibrary(),
		lastMatchLibrary(),
		urlLibrary(),
		consoleLibrary(),
		timersLibrary(),
		{name: "clone", only: scripts, globals: []string{"structuredClone"}},
		dateLibrary(),
		dateTimeLibrary(),
		{name: "datetime_text"},
		durationLibrary(),
		intervalLibrary(),
		intlLibrary(),
		{name: "jmespath", globals: []string{"$jmespath", "$jmesPath"}},
		{name: "jmespath_syntax"},
	}, methodLibraries()...)
}

// hostFunc is a Go function that a library calls.
type hostFunc func(*Scope, arguments) (item.Value, error)

// arguments are a host function's arguments. Missing ones read as undefined.
type arguments []item.Value

func (a arguments) value(i int) item.Value {
	if i < len(a) {
		return a[i]
	}
	return nil
}

func (a arguments) text(i int) string { return item.Text(a.value(i)) }

func (a arguments) bytes(i int) []byte { return []byte(a.text(i)) }

func (a arguments) object(i int) *item.Object { return item.AsObject(a.value(i)) }

// number gives NaN for anything but a number.
func (a arguments) number(i int) float64 {
	if n, ok := a.value(i).(item.Number); ok {
		return float64(n)
	}
	return math.NaN()
}

// integer gives otherwise for anything but a number.
func (a arguments) integer(i, otherwise int) int {
	n := a.number(i)
	if math.IsNaN(n) {
		return otherwise
	}
	return int(max(min(n, math.MaxInt32), math.MinInt32))
}
