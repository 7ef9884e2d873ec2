// Package field reads, writes, converts and compares the fields of items as n8n's nodes do.
package field

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/belay-engine/belay/pkg/model/item"
)

// maxGap is how many nulls one write may put before the indexes in its path.
const maxGap = 10_000

// Path names a place within a value.
type Path struct {
	name string
	keys []string // nil when name is one key
}

// Dotted returns the path that a name such as `a.b[0]["c.d"]` spells. An object
// that has the whole name as one key is read and written under that key.
func Dotted(name string) Path {
	if !strings.Contains(name, ".") && (!strings.Contains(name, "[") || !strings.Contains(name, "]")) {
		return Path{name: name}
	}
	return Path{name: name, keys: splitKeys(name)}
}

// Literal returns the path of one key, whatever characters it holds.
func Literal(name string) Path { return Path{name: name} }

// Named is Dotted or Literal, as a node's dot notation option says.
func Named(name string, dotted bool) Path {
	if dotted {
		return Dotted(name)
	}
	return Literal(name)
}

// List returns the paths in a parameter that is an array of names, or names with commas between them.
func List(names item.Value, dotted bool) []Path {
	var paths []Path
	for name := range strings.SplitSeq(item.Text(names), ",") {
		if name = strings.TrimSpace(name); name != "" {
			paths = append(paths, Named(name, dotted))
		}
	}
	return paths
}

// String returns the name as it was given.
func (p Path) String() string { return p.name }

// Leaf returns what follows the last dot of a dotted name, or all of a literal one.
func (p Path) Leaf() string {
	if p.keys == nil {
		return p.name
	}
	return p.name[strings.LastIndexByte(p.name, '.')+1:]
}

func (p Path) isKeyOf(object *item.Object) bool { return len(p.keys) == 0 || object.Has(p.name) }

// Get returns the value at the path, or nil.
func (p Path) Get(v item.Value) item.Value {
	if p.isKeyOf(item.AsObject(v)) {
		return child(v, p.name)
	}
	for _, key := range p.keys {
		v = child(v, key)
	}
	return v
}

// Set returns a copy of object with a value at the path, and leaves object as it is.
func (p Path) Set(object *item.Object, value item.Value) (*item.Object, error) {
	changed := object.Clone()
	return changed, p.Put(changed, value)
}

// Put is Set in place, for an object that the caller owns. Nested values are still copied.
// Missing steps become arrays before an index, and objects otherwise.
func (p Path) Put(owned *item.Object, value item.Value) error {
	if p.isKeyOf(owned) {
		owned.Set(p.name, value)
		return nil
	}
	if len(p.keys) > item.MaxDepth {
		return fmt.Errorf("a field name has more than %d levels", item.MaxDepth)
	}
	inner, err := with(owned.Get(p.keys[0]), p.keys[1:], value, maxGap)
	if err != nil {
		return fmt.Errorf("field %q: %w", p.name, err)
	}
	owned.Set(p.keys[0], inner)
	return nil
}

// Unset returns a copy of object without the path. An array keeps its length, with null in the place.
func (p Path) Unset(object *item.Object) *item.Object {
	changed := object.Clone()
	p.Remove(changed)
	return changed
}

// Remove is Unset in place, for an object that the caller owns. Nested values are still copied.
func (p Path) Remove(owned *item.Object) {
	switch {
	case p.isKeyOf(owned):
		owned.Delete(p.name)
	case len(p.keys) == 1:
		owned.Delete(p.keys[0])
	case p.Get(owned) != nil:
		owned.Set(p.keys[0], without(owned.Get(p.keys[0]), p.keys[1:]))
	}
}

func child(parent item.Value, key string) item.Value {
	switch parent := parent.(type) {
	case *item.Object:
		return parent.Get(key)
	case item.Array:
		if at, ok := index(key); ok && at < len(parent) {
			return parent[at]
		}
		if key == "length" {
			return item.Number(len(parent))
		}
	case item.String:
		if key == "length" {
			return item.Number(utf16Length(string(parent)))
		}
	}
	return nil
}

func with(parent item.Value, keys []string, value item.Value, gap int) (item.Value, error) {
	if len(keys) == 0 {
		return value, nil
	}
	at, isIndex := index(keys[0])
	array, isArray := parent.(item.Array)
	object := item.AsObject(parent)
	if isIndex && object == nil {
		gap -= max(at-len(array), 0)
	}
	if gap < 0 {
		return nil, fmt.Errorf("index %d would need more than %d nulls before it; turn dot notation off to use it as a name", at, maxGap)
	}
	inner, err := with(child(parent, keys[0]), keys[1:], value, gap)
	switch {
	case err != nil:
		return nil, err
	case isArray && !isIndex:
		// JSON has no place for a named field of an array.
		return array, nil
	case object != nil || !isIndex:
		return object.Clone().Set(keys[0], inner), nil
	}
	array = slices.Clone(array)
	for len(array) <= at {
		array = append(array, item.Null{})
	}
	array[at] = OrNull(inner)
	return array, nil
}

func without(parent item.Value, keys []string) item.Value {
	var inner item.Value
	if len(keys) > 1 {
		inner = without(child(parent, keys[0]), keys[1:])
	}
	switch parent := parent.(type) {
	case *item.Object:
		changed := parent.Clone()
		if inner == nil {
			changed.Delete(keys[0])
			return changed
		}
		return changed.Set(keys[0], inner)
	case item.Array:
		if at, ok := index(keys[0]); ok {
			changed := slices.Clone(parent)
			changed[at] = OrNull(inner)
			return changed
		}
	}
	return parent
}

func index(key string) (int, bool) {
	if key == "" || key[0] < '0' || key[0] > '9' || key[0] == '0' && len(key) > 1 {
		return 0, false
	}
	at, err := strconv.ParseInt(key, 10, 53)
	return int(at), err == nil
}

func splitKeys(name string) []string {
	keys := make([]string, 0, 4)
	if name[0] == '.' {
		keys = append(keys, "")
	}
	for rest := name; rest != ""; {
		if key, after, ok := cutQuoted(rest); ok {
			keys, rest = append(keys, key), after
			continue
		}
		switch end := strings.IndexAny(rest, ".[]"); {
		case end < 0:
			return append(keys, rest)
		case end > 0:
			keys, rest = append(keys, rest[:end]), rest[end:]
		default:
			if rest == "." || strings.HasPrefix(rest, "..") || strings.HasPrefix(rest, "[]") {
				keys = append(keys, "")
			}
			rest = rest[1:]
		}
	}
	return keys
}

// cutQuoted takes a leading ["key"] or ['key'] off text.
func cutQuoted(text string) (key, rest string, ok bool) {
	if !strings.HasPrefix(text, `["`) && !strings.HasPrefix(text, `['`) {
		return "", "", false
	}
	var unescaped []byte
	for i := 2; i < len(text)-1; i++ {
		switch text[i] {
		case text[1]:
			rest, ok = strings.CutPrefix(text[i+1:], "]")
			return string(unescaped), rest, ok
		case '\\':
			i++
		}
		unescaped = append(unescaped, text[i])
	}
	return "", "", false
}
