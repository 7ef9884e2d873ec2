package httptool

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/belay-engine/belay/pkg/expr"
	"github.com/belay-engine/belay/pkg/expr/field"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/nodes/web/request"
)

// part is the query, the headers or the body.
type part struct {
	// title ends the names of its parameters, and argument is what a model that gives the whole part calls it.
	title, argument string
}

var (
	query   = part{"Query", "qs"}
	headers = part{"Headers", "headers"}
	body    = part{"Body", "body"}
)

func (p part) parameters() []node.Parameter {
	what := strings.ToLower(p.title)
	return []node.Parameter{
		{Path: "send" + p.title, Doc: "Adds the " + what + ".", Default: item.Bool(false)},
		{Path: "specify" + p.title, Doc: "Where they come from; `model` leaves all to it.", Default: item.String("keypair"), Choices: []string{"keypair", "json", "model"}},
		{Path: "parameters" + p.title + ".values", Doc: "Each has a `name`, and a `valueProvider`: `modelRequired`, `modelOptional`, or `fieldValue` with its `value`."},
		{Path: "json" + p.title, Doc: "The " + what + " as JSON."},
	}
}

// template is a request with its expressions evaluated, and its placeholders still open.
type template struct {
	method, url          string
	query, headers, body section
	definitions          item.Array
}

// section is how one part is made. With nothing set, the request lacks that part.
type section struct {
	part
	json string
	// fixed holds the workflow's own fields, and asked the model's.
	fixed *item.Object
	asked []argument
	whole bool
}

// argument is a value that the model gives.
type argument struct {
	name     string
	optional bool
	// whole is set if it is all of a part.
	whole *part
}

// readTemplate evaluates the tool's parameters in its own context or its agent's, and reports through c.Fail.
func readTemplate(c *node.Context, config *node.Config) template {
	return template{
		method: item.Text(c.Eval(config.Param("method"))), url: strings.TrimSpace(item.Text(c.Eval(config.Param("url")))),
		query: query.read(c, config), headers: headers.read(c, config), body: body.read(c, config),
		definitions: item.AsArray(c.Eval(config.Param("placeholderDefinitions.values"))),
	}
}

func (p part) read(c *node.Context, config *node.Config) section {
	s := section{part: p}
	if !item.Truthy(c.Eval(config.Param("send" + p.title))) {
		return s
	}
	switch item.Text(c.Eval(config.Param("specify" + p.title))) {
	case "model":
		s.whole = true
	case "json":
		given := c.EvalWith(config.Param("json"+p.title), (*expr.Template).EvalJSON)
		if s.json = item.Text(given); field.IsComposite(given) {
			s.json = item.JSON(given)
		}
	default:
		s.fixed = item.NewObject(0)
		for _, pair := range item.AsArray(c.Eval(config.Param("parameters" + p.title + ".values"))) {
			pair := item.AsObject(pair)
			switch name, provider := pair.Text("name"), pair.Text("valueProvider"); {
			case name == "":
			case provider == "fieldValue":
				s.fixed.Set(name, cmp.Or(pair.Get("value"), item.Value(item.String(""))))
			default:
				s.asked = append(s.asked, argument{name: name, optional: provider == "modelOptional"})
			}
		}
	}
	return s
}

func (t template) arguments() []argument {
	all := placeholdersIn(t.url)
	for _, s := range []section{t.query, t.headers, t.body} {
		all = slices.Concat(all, s.asked, placeholdersIn(s.json))
		for _, value := range s.fixed.All() {
			all = append(all, placeholdersIn(item.Text(value))...)
		}
		if s.whole {
			all = append(all, argument{name: s.argument, whole: &s.part})
		}
	}
	return all
}

// schema describes the arguments. It fails for a definition that nothing uses, which is a misspelt name.
func (t template) schema() (*item.Object, error) {
	properties, required := item.NewObject(0), item.Array{}
	for _, a := range t.arguments() {
		property := item.NewObject(2).SetText("type", "string")
		if a.whole != nil {
			property.SetText("type", "object").SetText("description", "The names and values of the request's "+strings.ToLower(a.whole.title)+".")
		}
		properties.Set(a.name, property)
		if name := item.Value(item.String(a.name)); !a.optional && !slices.Contains(required, name) {
			required = append(required, name)
		}
	}
	for _, definition := range t.definitions {
		definition := item.AsObject(definition)
		property := item.AsObject(properties.Get(definition.Text("name")))
		if property == nil {
			return nil, fmt.Errorf("the placeholder %q is defined, and the request does not use it", definition.Text("name"))
		}
		switch kind := definition.Text("type"); kind {
		case "number", "boolean":
			property.SetText("type", kind)
		case "json":
			property.SetText("type", "object")
		}
		if description := definition.Text("description"); description != "" {
			property.SetText("description", description)
		}
	}
	schema := item.NewObject(4).SetText("type", "object").Set("properties", properties)
	if len(required) > 0 {
		schema.Set("required", required)
	}
	return schema.Set("additionalProperties", item.Bool(false)), nil
}

// fill returns the request for a model's arguments.
func (t template) fill(values *item.Object) (request.Call, error) {
	address, addressErr := fillURL(t.url, values)
	fields, fieldsErr := t.query.fillObject(values)
	header, headerErr := t.headers.fillObject(values)
	content, contentErr := t.body.fill(values)
	if object := item.AsObject(content); t.method == http.MethodGet || object != nil && object.Len() == 0 {
		content = nil
	}
	return request.Call{Method: t.method, URL: address, Query: fields, Header: header, Body: content}, cmp.Or(addressErr, fieldsErr, headerErr, contentErr)
}

func (s section) fill(values *item.Object) (item.Value, error) {
	switch {
	case s.whole:
		return values.Get(s.argument), nil
	case strings.TrimSpace(s.json) != "":
		value, err := item.Parse(fillJSON(s.json, values))
		if err != nil {
			return nil, fmt.Errorf("parameter json%s is not valid JSON: %w", s.title, err)
		}
		return value, nil
	}
	fields := item.NewObject(s.fixed.Len() + len(s.asked))
	for name, value := range s.fixed.All() {
		if text, isText := value.(item.String); isText {
			value = item.String(fillText(string(text), values, asItIs))
		}
		fields.Set(name, value)
	}
	for _, a := range s.asked {
		if value := values.Get(a.name); !item.IsMissing(value) {
			fields.Set(a.name, value)
		}
	}
	return fields, nil
}

func (s section) fillObject(values *item.Object) (*item.Object, error) {
	value, err := s.fill(values)
	if err == nil && item.AsObject(value) == nil {
		err = fmt.Errorf("the request's %s must be a JSON object, not %s", strings.ToLower(s.title), item.TypeName(value))
	}
	return item.AsObject(value), err
}
