package chat

import (
	"bytes"
	"errors"
	"fmt"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/belay-engine/belay/pkg/model/item"
)

// Schema is a compiled JSON Schema. It is safe for concurrent use.
type Schema struct{ compiled *jsonschema.Schema }

const schemaAddress = "belay:///schema"

// CompileSchema reads a JSON Schema, in draft 7 unless it names another. It can refer to nothing outside itself.
func CompileSchema(schema item.Value) (*Schema, error) {
	compiler := jsonschema.NewCompiler()
	compiler.DefaultDraft(jsonschema.Draft7)
	compiler.UseLoader(jsonschema.SchemeURLLoader{})
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(item.AppendJSON(nil, schema)))
	if err == nil {
		err = compiler.AddResource(schemaAddress, document)
	}
	if err != nil {
		return nil, fmt.Errorf("the JSON Schema cannot be read: %w", err)
	}
	compiled, err := compiler.Compile(schemaAddress)
	if invalid, ok := errors.AsType[*jsonschema.SchemaValidationError](err); ok {
		err = inOneLine(invalid.Err)
	}
	if err != nil {
		return nil, fmt.Errorf("the JSON Schema is not valid: %w", err)
	}
	return &Schema{compiled}, nil
}

// Check says where a value departs from the schema.
func (s *Schema) Check(value item.Value) error {
	instance, err := jsonschema.UnmarshalJSON(bytes.NewReader(item.AppendJSON(nil, value)))
	if err != nil {
		return err
	}
	return inOneLine(s.compiled.Validate(instance))
}

// inOneLine lists the first few departures, without the library's heading.
func inOneLine(err error) error {
	const mostListed = 8
	if _, departs := errors.AsType[*jsonschema.ValidationError](err); !departs {
		return err
	}
	lines := strings.Split(err.Error(), "\n")[1:]
	lines = lines[:min(len(lines), mostListed)]
	for i, line := range lines {
		lines[i] = strings.TrimPrefix(strings.TrimLeft(line, " -"), "at '': ")
	}
	return errors.New(strings.Join(lines, "; "))
}
