// Package yamlfile reads the YAML files that people write, and refuses a mistake with its line.
package yamlfile

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"
)

// Mistake is something wrong in a file.
type Mistake struct {
	Line    int
	Message string
}

func (m *Mistake) Error() string { return fmt.Sprintf("line %d: %s", m.Line, m.Message) }

// Mistaken returns a mistake with a formatted message.
func Mistaken(line int, format string, args ...any) *Mistake {
	return &Mistake{max(line, 1), fmt.Sprintf(format, args...)}
}

// Parse returns the root of a file's one document, or nil if it is empty. It fails with a *Mistake.
func Parse(source string) (*yaml.Node, error) {
	var document, second yaml.Node
	decoder := yaml.NewDecoder(strings.NewReader(withoutSurrogates(source)))
	if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
		return nil, nil
	} else if err != nil {
		return nil, syntaxMistake(err)
	}
	if err := decoder.Decode(&second); err == nil {
		return nil, Mistaken(second.Line, "the file holds more than one YAML document")
	} else if !errors.Is(err, io.EOF) {
		return nil, syntaxMistake(err)
	}
	if len(document.Content) == 0 || IsNull(document.Content[0]) {
		return nil, nil
	}
	return document.Content[0], nil
}

// surrogates matches JSON's escape for a character such as an emoji, or else a backslash that is itself escaped.
var surrogates = regexp.MustCompile(`\\\\|\\u[dD][89abAB]\w\w\\u[dD][c-fC-F]\w\w`)

// withoutSurrogates lets a JSON file pass for YAML, which lacks those escapes.
func withoutSurrogates(source string) string {
	if !json.Valid([]byte(source)) {
		return source
	}
	return surrogates.ReplaceAllStringFunc(source, func(escape string) (character string) {
		if escape == `\\` || json.Unmarshal([]byte(`"`+escape+`"`), &character) != nil {
			return escape
		}
		return character
	})
}

func syntaxMistake(err error) *Mistake {
	if load, ok := errors.AsType[*yaml.LoadError](err); ok {
		return Mistaken(load.Mark.Line, "this is not valid YAML: %s", load.Message)
	}
	return Mistaken(1, "this is not valid YAML: %v", err)
}

// Reader keeps the first mistake, so that what calls it need not check each value.
type Reader struct {
	// Field is the key whose value is being read.
	Field   string
	mistake *Mistake
}

// Err returns the first mistake, or nil.
func (r *Reader) Err() error {
	if r.mistake == nil {
		return nil
	}
	return r.mistake
}

// Refuse notes a mistake at a node.
func (r *Reader) Refuse(n *yaml.Node, format string, args ...any) {
	if r.mistake == nil {
		r.mistake = Mistaken(n.Line, format, args...)
	}
}

// IsNull reports whether a node is null or left empty.
func IsNull(n *yaml.Node) bool { return n.Kind == yaml.ScalarNode && n.ShortTag() == "!!null" }

// Resolved follows an alias.
func Resolved(n *yaml.Node) *yaml.Node {
	if n.Kind == yaml.AliasNode {
		return n.Alias
	}
	return n
}

// Fields maps the keys that a mapping may have to what reads their values.
type Fields map[string]func(*yaml.Node)

// Fields reads a mapping, and returns the keys that it had.
func (r *Reader) Fields(n *yaml.Node, what string, known Fields) map[string]*yaml.Node {
	given, names := map[string]*yaml.Node{}, strings.Join(slices.Sorted(maps.Keys(known)), ", ")
	if n = Resolved(n); n.Kind != yaml.MappingNode {
		r.Refuse(n, "%s must be a mapping, with some of these keys: %s", what, names)
		return given
	}
	for pair := range slices.Chunk(n.Content, 2) {
		switch key := pair[0]; {
		case r.mistake != nil:
		case known[key.Value] == nil || key.Kind != yaml.ScalarNode:
			r.Refuse(key, "%s has no key %q; it takes %s", what, key.Value, names)
		case given[key.Value] != nil:
			r.Refuse(key, "%s is given twice", key.Value)
		default:
			given[key.Value], r.Field = key, key.Value
			known[key.Value](Resolved(pair[1]))
		}
	}
	return given
}

// ListOf reads one value, or a list of up to so many.
func ListOf[T any](r *Reader, n *yaml.Node, most int, read func(*yaml.Node) T) (list []T) {
	if n.Kind != yaml.SequenceNode {
		return []T{read(n)}
	}
	if len(n.Content) == 0 || len(n.Content) > most {
		r.Refuse(n, "%s must list 1 to %d values", r.Field, most)
		return nil
	}
	for _, element := range n.Content {
		list = append(list, read(Resolved(element)))
	}
	return list
}

// Text reads a value that is not empty.
func (r *Reader) Text(n *yaml.Node) string {
	if n.Kind != yaml.ScalarNode || IsNull(n) || n.Value == "" {
		r.Refuse(n, "%s needs a single value", r.Field)
	}
	return n.Value
}

// Parsed reads a value that has a syntax of its own.
func Parsed[T any](r *Reader, n *yaml.Node, parse func(string) (T, error)) T {
	value, err := parse(r.Text(n))
	if err != nil {
		r.Refuse(n, "%s: %v", r.Field, err)
	}
	return value
}

// Choice reads one of some words.
func Choice[T ~string](r *Reader, n *yaml.Node, choices ...T) T {
	value := T(r.Text(n))
	if !slices.Contains(choices, value) {
		r.Refuse(n, "%s must be one of %v, not %q", r.Field, choices, value)
	}
	return value
}

// Truth takes the words in any case, and also those of YAML 1.1, such as yes and off.
func (r *Reader) Truth(n *yaml.Node) bool {
	switch strings.ToLower(r.Text(n)) {
	case "true", "yes", "on":
		return true
	case "false", "no", "off":
		return false
	}
	r.Refuse(n, "%s must be true or false, not %q", r.Field, n.Value)
	return false
}

// Whole reads a whole number within bounds.
func (r *Reader) Whole(n *yaml.Node, least, most int) int {
	number, err := strconv.Atoi(r.Text(n))
	if err != nil || number < least || number > most {
		r.Refuse(n, "%s must be a whole number from %d to %d, not %q", r.Field, least, most, n.Value)
	}
	return number
}
