// Package variable reads the values of $vars from files and arguments, and finds the names that a workflow uses.
package variable

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/belay-engine/belay/pkg/model/charset"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/model/workflow"
)

// Values are variables by their keys.
type Values = map[string]string

var validKey = regexp.MustCompile(`^\w{1,128}$`)

// CheckKey refuses what cannot be a variable's key.
func CheckKey(key string) error {
	if !validKey.MatchString(key) {
		return fmt.Errorf("a variable's key is 1 to 128 letters, digits and '_', not %.140q", key)
	}
	return nil
}

// Read reads a YAML or JSON file that maps keys to values. A value is the text that is written, so 007 keeps its zeros.
func Read(data []byte) (Values, error) {
	text, err := charset.Decode(data, "")
	if err != nil {
		return nil, err
	}
	var written map[string]yaml.Node
	if err := yaml.Load([]byte(text), &written); err != nil {
		return nil, fmt.Errorf("it must hold one `KEY: value` on each line: %w", err)
	}
	values := Values{}
	for _, key := range slices.Sorted(maps.Keys(written)) {
		value := written[key]
		if value.Alias != nil {
			value = *value.Alias
		}
		if err := CheckKey(key); err != nil {
			return nil, fmt.Errorf("line %d: %w", value.Line, err)
		}
		if value.Kind != yaml.ScalarNode || value.ShortTag() == "!!null" {
			return nil, fmt.Errorf(`line %d: the value of %s must be text; put it in quotes, or write "" for none`, value.Line, key)
		}
		values[key] = value.Value
	}
	return values, nil
}

// Parse reads arguments of the form KEY=VALUE.
func Parse(arguments []string) (Values, error) {
	values := Values{}
	for _, argument := range arguments {
		key, value, found := strings.Cut(argument, "=")
		if !found {
			return nil, fmt.Errorf("a variable is given as KEY=VALUE, not as %.140q", argument)
		}
		if err := CheckKey(key); err != nil {
			return nil, err
		}
		values[key] = value
	}
	return values, nil
}

// use matches $vars.name, but for a method's call, and $vars['name'], in the JSON of parameters.
var use = regexp.MustCompile(`\$vars(?:\??\.(\w+)(\s*\()?|(?:\?\.)?\[\s*\\?["'](\w+)\\?["']\s*\])`)

// Missing returns a note for each variable that a workflow names and that is not set.
func Missing(w *workflow.Workflow, isSet func(key string) bool) (notes []string) {
	named := map[string]bool{}
	for _, n := range w.Nodes {
		if n.Disabled || n.Type == workflow.StickyNote {
			continue
		}
		for _, match := range use.FindAllStringSubmatch(item.JSON(n.Parameters), -1) {
			key, isMethod := cmp.Or(match[1], match[3]), match[2] != ""
			if !isMethod && !named[key] && !isSet(key) {
				named[key] = true
				notes = append(notes, fmt.Sprintf("node %q reads $vars.%s, which is not set", n.Name, key))
			}
		}
	}
	return notes
}
