package main

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/belay-engine/belay/pkg/model/credential"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/node"
)

func nodesPage(specs []node.Spec) string {
	slices.SortFunc(specs, func(a, b node.Spec) int { return strings.Compare(strings.ToLower(a.Name), strings.ToLower(b.Name)) })
	p := newPage("Nodes", "the node specs and pkg/model/credential")
	p.paragraph("These are the node types, versions and [credentials](#credentials) that Belay runs. " +
		"`belay validate` names anything else in a workflow, and publishing refuses it unless it is [delegated](delegation.md) or a [custom node](go.md). " +
		"Parameters go by their keys in an export. Every node also takes the settings in [Error handling](error-handling.md).")
	p.table("Node", "Type", "Versions")
	for _, spec := range specs {
		p.row(fmt.Sprintf("[%s](#%s)", spec.Name, anchor(spec.Name)), code(spec.Type), strings.Trim(strings.ReplaceAll(fmt.Sprint(spec.Versions), " ", ", "), "[]"))
	}
	for _, spec := range specs {
		p.paragraph("## %s", spec.Name)
		if plain := strings.TrimSuffix(spec.Name, " Tool"); spec.ToolOf != "" {
			p.paragraph("[%s](#%s) as an [agent's tool](agents.md#tools).", plain, anchor(plain))
			continue
		}
		p.paragraph("%s", spec.Doc)
		if spec.Parameters != nil {
			p.table("Parameter", "Default", "Meaning", "Applies")
		}
		for _, parameter := range spec.Parameters {
			p.row(code(parameter.Path), defaultOf(parameter), meaningOf(parameter), conditionsOf(parameter))
		}
	}
	p.paragraph("## Credentials")
	p.paragraph("Fields go by their keys in n8n's decrypted export. The value of a secret field is masked wherever an execution is stored or shown.")
	p.table("Credential", "Type", "Fields")
	for _, kind := range credential.Types() {
		p.row(kind.Title, code(kind.Name), fieldsOf(kind))
	}
	return p.String()
}

// anchor is the fragment that GitHub gives a heading.
func anchor(heading string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case r == ' ' || r == '-':
			return '-'
		case unicode.IsLetter(r) || unicode.IsDigit(r):
			return unicode.ToLower(r)
		}
		return -1
	}, heading)
}

func defaultOf(parameter node.Parameter) string {
	if text, ok := parameter.Default.(item.String); ok && text != "" && !strings.ContainsAny(string(text), " \n\t") {
		return code(string(text))
	}
	if parameter.Default == nil {
		return ""
	}
	return code(item.JSON(parameter.Default))
}

func meaningOf(parameter node.Parameter) string {
	if parameter.Choices == nil {
		return parameter.Doc
	}
	return parameter.Doc + " One of " + code(parameter.Choices...) + "."
}

func conditionsOf(parameter node.Parameter) string {
	var conditions []string
	if parameter.Since > 0 {
		conditions = append(conditions, fmt.Sprint("from version ", parameter.Since))
	}
	if parameter.Before > 0 {
		conditions = append(conditions, fmt.Sprint("before version ", parameter.Before))
	}
	for _, path := range slices.Sorted(maps.Keys(parameter.When)) {
		conditions = append(conditions, "if "+code(path)+" is "+strings.ReplaceAll(code(parameter.When[path]...), ", ", " or "))
	}
	return strings.Join(conditions, ", ")
}

func fieldsOf(kind credential.Type) string {
	var fields []string
	for _, field := range kind.Fields {
		var notes []string
		if field.Required {
			notes = append(notes, "required")
		}
		if field.Secret {
			notes = append(notes, "secret")
		}
		if field.Choices != nil {
			notes = append(notes, code(field.Choices...))
		}
		switch {
		case field.Kind == "notice": // a text in the editor, which holds nothing
		case notes == nil:
			fields = append(fields, code(field.Name))
		default:
			fields = append(fields, code(field.Name)+" ("+strings.Join(notes, ", ")+")")
		}
	}
	return strings.Join(fields, ", ")
}
