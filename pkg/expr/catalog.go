package expr

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/belay-engine/belay/pkg/expr/sandbox"
	"github.com/belay-engine/belay/pkg/model/item"
)

// dialect is the kind of JavaScript that a realm is set up for, and the name of the library that runs it.
type dialect string

const (
	expressions dialect = "expression"
	scripts     dialect = "script"
)

// librarySet has a bit for each library of the catalog.
type librarySet uint64

// catalog indexes the libraries and keeps their bytecode.
type catalog struct {
	libraries []*library
	compiled  []program
	kernel    program
	// helpers maps the name of a helper method to its library.
	helpers map[string]string
}

func newCatalog() *catalog {
	c := &catalog{libraries: allLibraries(), helpers: map[string]string{}}
	c.compiled = make([]program, len(c.libraries))
	for _, l := range c.libraries {
		for _, helper := range l.helpers {
			c.helpers[helper] = l.name
		}
	}
	return c
}

func (c *catalog) find(name string) int {
	return slices.IndexFunc(c.libraries, func(l *library) bool { return l.name == name })
}

// function finds a host function by its name, "library.function".
func (c *catalog) function(name string) realmFunc {
	owner, name, _ := strings.Cut(name, ".")
	l := c.libraries[c.find(owner)]
	host := l.host[name]
	if host == nil {
		return l.inner[name]
	}
	return func(r *realm, args arguments) (sandbox.Input, error) {
		result, err := host(r.scope, args)
		return sandbox.Data(result), err
	}
}

func (c *catalog) hostNames(index int) item.Value {
	l := c.libraries[index]
	return textArray(slices.Concat(slices.Sorted(maps.Keys(l.host)), slices.Sorted(maps.Keys(l.inner))))
}

func textArray(texts []string) item.Array {
	array := make(item.Array, len(texts))
	for i, text := range texts {
		array[i] = item.String(text)
	}
	return array
}

// program is source that is compiled once, by the first machine that needs it.
type program struct {
	code atomic.Pointer[sandbox.Bytecode]
	// needs is the libraries that it has used, which its next image should hold.
	needs atomic.Uint64
}

func (p *program) compile(m *sandbox.Machine, name string, source func() string) (sandbox.Bytecode, error) {
	if code := p.code.Load(); code != nil {
		return *code, nil
	}
	code, err := m.Compile(name, source())
	if err == nil {
		p.code.Store(&code)
	}
	return code, err
}

// compileFile compiles a file of js/ as the body of a function.
func (p *program) compileFile(m *sandbox.Machine, name, parameters string) (sandbox.Bytecode, error) {
	code, err := p.compile(m, "", func() string {
		body, err := sources.ReadFile("js/" + name + ".js")
		if err != nil {
			panic(err) // the files are embedded
		}
		return "(function (" + parameters + ") {'use strict';" + string(body) + "\n})"
	})
	if syntax, ok := err.(*sandbox.SyntaxError); ok { //nolint:errorlint // Compile does not wrap it
		return nil, fmt.Errorf("js/%s.js, line %d: %s", name, syntax.Line, syntax.Message)
	}
	return code, err
}
