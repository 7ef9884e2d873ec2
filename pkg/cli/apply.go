package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/belay-engine/belay/pkg/client"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/model/workflow"
)

func applyCommand() *cobra.Command {
	request := client.ApplyRequest{Workflows: []json.RawMessage{}}
	var variablesPath string
	var mayRemove bool
	args := func(command *cobra.Command, paths []string) error {
		if variablesPath != "" {
			return nil
		}
		return cobra.MinimumNArgs(1)(command, paths)
	}
	command := remoteCommand("apply PATH...", "Deploy workflow exports, keeping their ids", args, nil, func(r *remote, paths []string) error {
		if err := pointOutVariables(r, paths, variablesPath); err != nil {
			return err
		}
		policyPath, paths, err := policyFileAmong(paths)
		if err != nil {
			return err
		}
		if request.Variables, err = readVariables(r, variablesPath); err != nil {
			return err
		}
		sources, err := readSources(r, paths, func(path string, data []byte) (int, error) {
			exports, err := workflow.ReadAll(data)
			for i, export := range exports {
				request.Workflows = append(request.Workflows, item.AppendJSON(nil, named(export, path, i)))
			}
			return len(exports), err
		})
		if err != nil {
			return err
		}
		changes, err := applyWithPolicies(r, request, policyPath, mayRemove)
		if err != nil {
			return sources.blame(r, err)
		}
		return presentChanges(r, changes, request.DryRun)
	})
	command.Long = `Deploy workflow exports, keeping their ids, so that references between them hold.

A PATH may hold one workflow or a list, be a folder, or be "-" for standard input.
Everything is checked before anything changes, and applying twice changes nothing.
A workflow is published if it has a trigger, unless its export says that it is inactive.
A YAML file, or a folder's policies.yaml, replaces the server's policies.
The variables that a workflow reads and the server lacks are named.`
	command.ValidArgsFunction = nil
	command.Flags().BoolVar(&request.Publish, "publish", false, "also publish the exports that are inactive")
	command.Flags().StringVar(&variablesPath, "variables", "", "a YAML or JSON `file` of variables to set")
	command.Flags().BoolVar(&mayRemove, "remove-rules", false, "let the policy file take rules from workflows that are not being applied")
	command.Flags().BoolVar(&request.DryRun, "dry-run", false, "say what would change, and change nothing")
	return remoteGroup(command)
}

// named gives an export without a name that of its file, from which the server can derive an id.
func named(export *workflow.Workflow, path string, index int) *item.Object {
	if export.Name != "" || path == "-" {
		return export.Source
	}
	name := strings.TrimSuffix(filepath.Base(path), filepath.Ext(path))
	if index > 0 {
		name = fmt.Sprint(name, " ", index+1)
	}
	return export.Source.Clone().SetText("name", name)
}

// sources names the file of each element of a request's list.
type sources []string

var errNothingChanged = errors.New("nothing was changed")

// readSources reports every file that cannot be read. Take returns how many elements a file adds.
func readSources(r *remote, paths []string, take func(path string, data []byte) (int, error)) (found sources, problem error) {
	for _, path := range paths {
		files, err := workflow.Files(path)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		for _, file := range files {
			data, err := r.read(file)
			if err != nil {
				return nil, err
			}
			count, err := take(file, data)
			if err != nil {
				r.note("%s: %v", file, err)
				problem = errNothingChanged
			}
			for i := range count {
				if found = append(found, file); count > 1 {
					found[len(found)-1] = fmt.Sprintf("%s, number %d", file, i+1)
				}
			}
		}
	}
	return found, problem
}

// blame prints each of a refusal's problems with its file.
func (s sources) blame(r *remote, err error) error {
	refusal, ok := errors.AsType[*client.Error](err)
	if !ok || refusal.Problems == nil {
		return err
	}
	for _, problem := range refusal.Problems {
		r.note("%s: %s", s[problem.Index], problem.Message)
	}
	return errNothingChanged
}

func presentChanges(r *remote, result client.Changes, dryRun bool) error {
	return present(r, result.Changes, func() {
		printTable(r.out, "ID,NAME,CHANGE", result.Changes, func(c client.Change) []string {
			if c.Published && (c.Action == "created" || c.Action == "updated") {
				c.Action += " and published"
			}
			return []string{c.ID, c.Name, c.Action}
		})
		for _, change := range result.Changes {
			printRuleChanges(r, change.Rules)
			for _, note := range change.Notes {
				r.note("%s: %s", change.Name, note)
			}
		}
		if dryRun {
			r.note("This was a dry run: nothing was changed.")
		}
	})
}
