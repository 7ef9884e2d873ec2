package cli

import (
	"encoding/json"
	"fmt"
	"io"

	"github.com/spf13/cobra"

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
	command := &cobra.Command{
		Use:   "lint FILE...",
		Short: "Check workflow files against the production checklist",
		Long: `Check workflow files against the production checklist, without running anything.

A FILE may hold one workflow or a list, be a folder, or be "-" for standard input.
Check workflows together with their error workflows. To accept a finding, write
"belay:allow RULE" in the node's notes.

Exit codes: 0 no findings, 1 some findings, 2 a file is broken.`,
		Args: cobra.MinimumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			workflows, files, broken := readForLint(command, args)
			findings := []fileFinding{}
			for _, finding := range lint.Check(workflows, options) {
				findings = append(findings, fileFinding{files[finding.Index], finding})
			}
			if err := printFindings(command.OutOrStdout(), findings, asJSON); err != nil {
				return failed(err)
			}
			command.PrintErrf("workflows checked: %d, findings: %d\n", len(workflows), len(findings))
			switch {
			case broken:
				return exitError{code: exitUnusable}
			case len(findings) > 0:
				return exitError{code: exitFailed}
			}
			return nil
		},
	}
	flags := command.Flags()
	flags.BoolVar(&asJSON, "json", false, "print the findings as a JSON array")
	flags.BoolVar(&options.Complete, "complete", false, "these are all the workflows, so report an error workflow that is not among them")
	flags.StringVar(&options.DefaultErrorWorkflow, "default-error-workflow", "", "the `id` of the instance's handler for workflows that name none")
	flags.DurationVar(&options.Timeout, "timeout", 0, "the instance's timeout for workflows that set none")
	return command
}

// readForLint returns the workflows with the file of each. It reports a broken file and goes on.
func readForLint(command *cobra.Command, paths []string) (workflows []*workflow.Workflow, files []string, broken bool) {
	complain := func(path string, err error) {
		if err != nil {
			broken = true
			command.PrintErrf("invalid %s: %v\n", path, err)
		}
	}
	reader := validator{stdin: command.InOrStdin()}
	for _, path := range paths {
		found, err := workflow.Files(path)
		complain(path, err)
		for _, file := range found {
			all, err := reader.read(file)
			complain(file, err)
			for _, w := range all {
				workflows, files = append(workflows, w), append(files, file)
			}
		}
	}
	return workflows, files, broken
}

func printFindings(out io.Writer, findings []fileFinding, asJSON bool) error {
	if asJSON {
		encoder := json.NewEncoder(out)
		encoder.SetIndent("", "  ")
		encoder.SetEscapeHTML(false)
		return encoder.Encode(findings)
	}
	for _, f := range findings {
		const form = "%s: workflow %q, node %q: %s\n  %s\n  Fix: %s\n"
		if _, err := fmt.Fprintf(out, form, f.File, f.Workflow, f.Node, f.Rule, f.Problem, f.Fix); err != nil {
			return err
		}
	}
	return nil
}
