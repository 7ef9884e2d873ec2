package expr

import (
	"io/fs"
	"regexp"
	"strings"
	"sync"

	"github.com/belay-engine/belay/pkg/model/item"
)

func lastMatchLibrary() *library {
	return &library{name: "lastmatch", methods: []string{"RegExp.watchMatches"}, host: map[string]hostFunc{
		"inLibraries": func(_ *Scope, args arguments) (item.Value, error) {
			return item.Bool(strings.Contains(librariesText(), args.text(0))), nil
		},
	}}
}

var librariesText = sync.OnceValue(func() string {
	var text strings.Builder
	paths, _ := fs.Glob(sources, "js/*") // the files are embedded
	for _, path := range paths {
		source, _ := sources.ReadFile(path)
		text.Write(source)
	}
	return text.String()
})

// mayReadLastMatch finds any use of RegExp but a call.
var mayReadLastMatch = regexp.MustCompile(`\bRegExp\b\s*[^(\s]`)

// withLastMatch makes RegExp.$1 work in the source of a function, if that may read it. Its lines keep their numbers.
func withLastMatch(function string) string {
	if !mayReadLastMatch.MatchString(function) {
		return function
	}
	return "(function (...args) { RegExp.watchMatches(" + item.JSON(item.String(function)) + "); return (" + function + ").apply(this, args) })"
}
