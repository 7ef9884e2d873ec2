package cli

import (
	"fmt"
	"iter"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/belay-engine/belay/pkg/client"
	"github.com/belay-engine/belay/pkg/model/policy"
	"github.com/belay-engine/belay/pkg/model/variable"
)

func variablesCommand() *cobra.Command {
	return remoteGroup(&cobra.Command{Use: "variables", Short: "List, set and delete the variables that workflows read as $vars"},
		remoteCommand("list", "List variables", cobra.NoArgs, nil, listVariables),
		remoteCommand("get KEY", "Print a variable's value", cobra.ExactArgs(1), variableKeys, getVariable),
		remoteCommand("set KEY=VALUE...", "Create or change variables", cobra.MinimumNArgs(1), nil, setVariables),
		remoteCommand("delete KEY", "Delete a variable", cobra.ExactArgs(1), variableKeys, deleteVariable),
	)
}

func variableKeys(r *remote) iter.Seq2[string, string] {
	return described(r.Variables(r.ctx), func(v client.Variable) (string, string) { return v.Key, v.Value })
}

func listVariables(r *remote, _ []string) error {
	all := []client.Variable{}
	for v, err := range r.Variables(r.ctx) {
		if err != nil {
			return err
		}
		all = append(all, v)
	}
	slices.SortFunc(all, func(a, b client.Variable) int { return strings.Compare(a.Key, b.Key) })
	return present(r, all, func() {
		if printTable(r.out, "KEY,VALUE", all, func(v client.Variable) []string { return []string{v.Key, v.Value} }); len(all) == 0 {
			r.note("There are none.")
		}
	})
}

func findVariable(r *remote, key string) (client.Variable, error) {
	for v, err := range r.Variables(r.ctx) {
		if err != nil || v.Key == key {
			return v, err
		}
	}
	return client.Variable{}, failed(fmt.Errorf("there is no variable %q", key))
}

func getVariable(r *remote, args []string) error {
	found, err := findVariable(r, args[0])
	if err != nil {
		return err
	}
	return present(r, found, func() {
		for line := range strings.SplitSeq(found.Value, "\n") {
			r.say("%s", line)
		}
	})
}

func setVariables(r *remote, args []string) error {
	values, err := variable.Parse(args)
	if err != nil {
		return err
	}
	changes, err := r.SetVariables(r.ctx, values)
	if err != nil {
		return err
	}
	return presentChanges(r, changes, false)
}

func deleteVariable(r *remote, args []string) error {
	found, err := findVariable(r, args[0])
	if err == nil {
		found, err = r.DeleteVariable(r.ctx, found.ID)
	}
	if err != nil {
		return err
	}
	return present(r, found, func() { r.say("Deleted %s.", found.Key) })
}

// readVariables returns a variables file's values, or nil for no file.
func readVariables(r *remote, path string) (variable.Values, error) {
	if path == "" {
		return nil, nil
	}
	data, err := r.read(path)
	if err != nil {
		return nil, err
	}
	values, err := variable.Read(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return values, nil
}

// variablesMissingInRules names those that neither the server nor the variables file has.
func variablesMissingInRules(r *remote, rules policy.Rules, given variable.Values) ([]string, error) {
	set := variable.Values{}
	maps.Copy(set, given)
	isSet := func(key string) bool {
		_, found := set[key]
		return found
	}
	if variable.MissingInRules(rules, isSet) == nil {
		return nil, nil
	}
	for v, err := range r.Variables(r.ctx) {
		if err != nil {
			return nil, err
		}
		set[v.Key] = v.Value
	}
	return variable.MissingInRules(rules, isSet), nil
}

// pointOutVariables keeps a variables file from being passed over in silence, or taken for policies.
// It is never applied unasked, because the same folder goes to staging and to production.
func pointOutVariables(r *remote, paths []string, given string) error {
	const usualName = "variables.yaml"
	for _, path := range paths {
		if filepath.Base(path) == usualName {
			return fmt.Errorf("give a variables file as --variables %s", path)
		}
		if _, err := os.Stat(filepath.Join(path, usualName)); err == nil && given == "" {
			r.note("%s is not applied unless --variables names it.", filepath.Join(path, usualName))
		}
	}
	return nil
}
