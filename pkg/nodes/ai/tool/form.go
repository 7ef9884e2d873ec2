package tool

import (
	"slices"
	"strings"

	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/node/nodetype"
	"github.com/belay-engine/belay/pkg/nodes/web/request"
)

// withForm lists those of Belay's node types that n8n also offers as tools.
var withForm = []string{"crypto", "dateTime", "discord", "emailSend", "httpRequest", "pagerDuty", "postgres", "slack", "telegram"}

func formsOf(specs []node.Spec) (forms []node.Spec) {
	for _, spec := range specs {
		if slices.Contains(withForm, strings.TrimPrefix(spec.Type, nodetype.Base)) {
			forms = append(forms, formOf(spec))
		}
	}
	return forms
}

// formOf returns a node's tool form, which runs the node itself on one item.
func formOf(plain node.Spec) node.Spec {
	form := plain
	form.Type, form.ToolOf, form.Name = plain.Type+"Tool", plain.Type, plain.Name+" Tool"
	if plain.Type == nodetype.Base+"httpRequest" {
		form.Parameters = slices.Concat(plain.Parameters, request.OptimizeParameters())
	}
	form.Compile = func(config *node.Config) (node.Program, error) {
		program, err := plain.Compile(config)
		if err != nil {
			return program, err
		}
		program.Service, err = ServiceOf(config, DescriptionOf(config, plain.Name))
		return program, err
	}
	return form
}

// DescriptionOf returns what a model is told of a node in its tool form: the user's words, or else what the node does.
func DescriptionOf(config *node.Config, title string) *node.Param {
	parameters := config.Node.Parameters
	if written := parameters.Text("toolDescription"); written != "" && parameters.Text("descriptionType") != "auto" {
		return node.NewParam(item.String(written))
	}
	parts := []string{"Runs the step " + item.JSON(item.String(config.Node.Name)) + " with " + title}
	for _, name := range []string{"resource", "operation"} {
		if value := config.Literal(name); value != "" {
			parts = append(parts, name+" "+value)
		}
	}
	return node.NewParam(item.String(strings.Join(parts, ", ") + "."))
}
