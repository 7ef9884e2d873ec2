package cli

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/belay-engine/belay/pkg/model/policy"
	"github.com/belay-engine/belay/pkg/model/workflow"
	"github.com/belay-engine/belay/pkg/n8n/lint"
)

// fileFinding is a finding with the file that it is in.
type fileFinding struct {
	File string `json:"file"`
	lint.Finding
}

func lintCommand() *cobra.Command {
	var options lint.Options
	var asJSON bool
	var policyPath string
	command := &cobra.Command{
		Use:   "lint FILE...",
		Short: "Check workflow files against the production checklist",
		Long: `Check workflow files against the production checklist, without running anything.

A FILE may hold one workflow or a list, be a folder, or be "-" for standard input.
Check workflows together with their error workflows. To accept a finding, write
"belay:allow CHECK" in the node's notes. A policies.yaml beside them counts too.

Exit codes: 0 no findings, 1 some findings, 2 a file is broken.`,
		Args: cobra.MinimumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			if at := slices.IndexFunc(args, isYAML); at >= 0 {
				return fmt.Errorf("%s is no export; give a policy file with --policies", args[at])
			}
			read := readForLint(command, args, policyPath)
			options.Policies = read.policies
			findings := []fileFinding{}
			for _, finding := range lint.Check(read.workflows, options) {
				file := read.files[finding.Index]
				if finding.Line > 0 {
					file = read.policyPaths[finding.Index]
				}
				findings = append(findings, fileFinding{file, finding})
			}
			if err := printFindings(command.OutOrStdout(), findings, asJSON); err != nil {
				return failed(err)
			}
			command.PrintErrf("workflows checked: %d, findings: %d\n", len(read.workflows), len(findings))
			switch {
			case read.broken:
				return exitError{code: exitUnusable}
			case len(findings) > 0:
				return exitError{code: exitFailed}
			}
			return nil
		},
	}
	flags := command.Flags()
	flags.BoolVar(&asJSON, "json", false, "print the findings as a JSON array")
	flags.StringVar(&policyPath, "policies", "", "the policy `file` (default the policies.yaml of each folder, or beside each file)")
	flags.BoolVar(&options.Complete, "complete", false, "these are all the workflows, so report an error workflow that is not among them, and a rule that matches none")
	flags.StringVar(&options.DefaultErrorWorkflow, "default-error-workflow", "", "the `id` of the installation's error workflow, for workflows that name none")
	flags.DurationVar(&options.Timeout, "timeout", 0, "the installation's timeout for workflows that set none")
	return command
}

// lintInput is the workflows to check, and at the same index the file of each and its policy file, or "".
type lintInput struct {
	workflows          []*workflow.Workflow
	files, policyPaths []string
	policies           map[*workflow.Workflow]*policy.File
	broken             bool
}

// readForLint reports a broken file and goes on.
func readForLint(command *cobra.Command, paths []string, givenPolicies string) lintInput {
	in := lintInput{policies: map[*workflow.Workflow]*policy.File{}}
	complain := func(path string, err error) {
		if err != nil {
			in.broken = true
			command.PrintErrf("invalid %s: %v\n", path, err)
		}
	}
	reader, byPath := validator{stdin: command.InOrStdin()}, map[string]*policy.File{"": nil}
	for _, path := range paths {
		policyPath := cmp.Or(givenPolicies, policyFileOf(path))
		if _, isRead := byPath[policyPath]; !isRead {
			var err error
			if byPath[policyPath], err = readPolicyFile(policyPath); err != nil {
				in.broken = true
				command.PrintErrf("invalid %v\n", err) // it names the file
			}
		}
		found, err := workflow.Files(path)
		complain(path, err)
		for _, file := range found {
			all, err := reader.read(file)
			complain(file, err)
			for _, w := range all {
				in.workflows, in.files, in.policyPaths = append(in.workflows, w), append(in.files, file), append(in.policyPaths, policyPath)
				in.policies[w] = byPath[policyPath]
			}
		}
	}
	return in
}

// policyFileOf returns the policy file at the top of a folder, or beside an export, or "".
func policyFileOf(path string) string {
	info, err := os.Stat(path)
	if err != nil {
		return ""
	}
	if !info.IsDir() {
		path = filepath.Dir(path)
	}
	return policy.FileIn(os.DirFS(path), path)
}

func printFindings(out io.Writer, findings []fileFinding, asJSON bool) error {
	if asJSON {
		encoder := json.NewEncoder(out)
		encoder.SetIndent("", "  ")
		encoder.SetEscapeHTML(false)
		return encoder.Encode(findings)
	}
	for _, f := range findings {
		place := fmt.Sprintf("workflow %q, node %q", f.Workflow, f.Node)
		if f.Line > 0 {
			place = fmt.Sprint("line ", f.Line)
		}
		if _, err := fmt.Fprintf(out, "%s: %s: %s\n  %s\n  Fix: %s\n", f.File, place, f.Rule, f.Problem, f.Fix); err != nil {
			return err
		}
	}
	return nil
}
