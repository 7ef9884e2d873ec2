// Package variable reads the values of $vars from files and arguments, and finds the names that a workflow uses.
package variable

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/belay-engine/belay/pkg/model/charset"
	"github.com/belay-engine/belay/pkg/model/yamlfile"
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
	root, err := yamlfile.Parse(text)
	if err != nil {
		return nil, err
	}
	values, lines := Values{}, map[string]int{}
	if root == nil {
		return values, nil
	}
	if root.Kind != yaml.MappingNode {
		return nil, yamlfile.Mistaken(root.Line, "the file must hold one `KEY: value` on each line, or a JSON object")
	}
	for pair := range slices.Chunk(root.Content, 2) {
		key, line, value := yamlfile.Resolved(pair[0]).Value, pair[0].Line, yamlfile.Resolved(pair[1])
		if err := CheckKey(key); err != nil {
			return nil, yamlfile.Mistaken(line, "%v", err)
		}
		if earlier, isGiven := lines[key]; isGiven {
			return nil, yamlfile.Mistaken(line, "%s is also given in line %d", key, earlier)
		}
		if value.Kind != yaml.ScalarNode || yamlfile.IsNull(value) {
			return nil, yamlfile.Mistaken(line, `the value of %s must be text; put it in quotes, or write "" for none`, key)
		}
		values[key], lines[key] = value.Value, line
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
