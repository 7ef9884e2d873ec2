package node

import (
	"cmp"
	"slices"
	"strings"
	"sync"

	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/model/workflow"
)

// Config is one node of a workflow, with its parameters compiled and the spec's defaults filled in.
type Config struct {
	Node     *workflow.Node
	Workflow *workflow.Workflow
	// SubNodes are compiled before the node that they serve.
	SubNodes []SubNode
	params   map[string]*Param
	// credentialFields caches a *fieldTemplate for each credential type and field.
	credentialFields sync.Map
}

// Build checks a node against its spec and compiles it.
func (s *Spec) Build(w *workflow.Workflow, n *workflow.Node, subNodes ...SubNode) (*Config, Program, error) {
	if !slices.Contains(s.Versions, n.Version) {
		return nil, Program{}, Unsupported("version %v of %s", n.Version, s.Type)
	}
	config := &Config{Node: n, Workflow: w, SubNodes: subNodes, params: map[string]*Param{}}
	all := NewParam(n.Parameters)
	config.index("", all)
	var refused []string
	for _, parameter := range s.Parameters {
		if !config.applies(parameter) {
			continue
		}
		given := config.params[parameter.Path]
		switch {
		case item.IsMissing(given.Raw()) && parameter.Default != nil:
			config.params[parameter.Path] = NewParam(parameter.Default)
			config.index(parameter.Path+".", config.params[parameter.Path])
		case item.IsMissing(given.Raw()) || given.Dynamic() || parameter.Choices == nil:
		case !slices.Contains(parameter.Choices, item.Text(given.Raw())):
			refused = append(refused, parameter.Path+" "+item.JSON(given.Raw()))
		}
	}
	if refused != nil {
		return nil, Program{}, Unsupported("%s", strings.Join(slices.Compact(refused), " with "))
	}
	program, err := s.Compile(config)
	program.Inputs, program.Outputs = max(program.Inputs, 1), max(program.Outputs, 1)
	if lack := cmp.Or(program.Script.Lack, all.lack()); lack != "" && err == nil {
		err = Unsupported("%s", lack)
	}
	return config, program, err
}

func (c *Config) index(prefix string, parent *Param) {
	for key, field := range parent.fields {
		c.params[prefix+key] = field
		c.index(prefix+key+".", field)
	}
}

func (c *Config) applies(p Parameter) bool {
	if c.Node.Version < p.Since || p.Before > 0 && c.Node.Version >= p.Before {
		return false
	}
	for path, values := range p.When {
		if !c.params[path].Dynamic() && !slices.Contains(values, c.Literal(path)) {
			return false
		}
	}
	return true
}

// Param returns the parameter at a path of keys joined by dots, its default, or nil.
func (c *Config) Param(path string) *Param { return c.params[path] }

// Literal returns a parameter as the file has it, as text. It suits those that
// the editor does not let be an expression, such as a mode.
func (c *Config) Literal(path string) string { return item.Text(c.params[path].Raw()) }

// enclosing finds an expression that stands for a whole group of parameters, and the keys below it.
func (c *Config) enclosing(path string) (*Param, []string) {
	for end := strings.LastIndexByte(path, '.'); end > 0; end = strings.LastIndexByte(path[:end], '.') {
		if p := c.params[path[:end]]; p.Template() != nil {
			return p, strings.Split(path[end+1:], ".")
		}
	}
	return nil, nil
}
