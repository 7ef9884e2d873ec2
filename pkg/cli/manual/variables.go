package manual

import (
	"context"
	"maps"

	"github.com/belay-engine/belay/pkg/model/policy"
	"github.com/belay-engine/belay/pkg/model/variable"
	"github.com/belay-engine/belay/pkg/node/nodetype"
	"github.com/belay-engine/belay/pkg/store/catalog"
)

func (r *Request) readVariables() (variable.Values, error) {
	given, err := variable.Parse(r.Variables)
	if err != nil {
		return nil, &InputError{"--var", err}
	}
	if r.VariablesFile == "" {
		return given, nil
	}
	values, err := readWhole(r, r.VariablesFile, variable.Read)
	if err == nil {
		maps.Copy(values, given)
	}
	return values, err
}

// setVariables also names those that the workflows read and that were not given.
func (j *job) setVariables(ctx context.Context, into *catalog.Catalog, say func(format string, args ...any)) error {
	for key, value := range j.variables {
		if _, err := into.SaveVariable(ctx, catalog.NewID(), key, value); err != nil {
			return err
		}
	}
	for _, e := range j.workflows {
		for _, note := range variable.Missing(e.Workflow, into.Variables().Has) {
			say("%s: %s; give it with --var KEY=VALUE.", e.path, note)
		}
	}
	for _, note := range variable.MissingInRules(j.rules(), into.Variables().Has) {
		say("The %s; give it with --var KEY=VALUE.", note)
	}
	return nil
}

// rules returns those that can apply to the job's workflows.
func (j *job) rules() (rules policy.Rules) {
	if j.policies == nil {
		return nil
	}
	for _, e := range j.workflows {
		for _, rule := range j.policies.Rules {
			if nodetype.Governs(rule, e.Workflow) {
				rules = append(rules, rule)
			}
		}
	}
	return rules
}
