package cli

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/belay-engine/belay/pkg/engine"
	"github.com/belay-engine/belay/pkg/model/workflow"
	"github.com/belay-engine/belay/pkg/n8n/delegate"
	"github.com/belay-engine/belay/pkg/node"
)

// validity is how a file stands. Its value is the exit code, and the worst counts.
type validity int

const (
	fileOK validity = iota
	fileUnsupported
	fileInvalid
)

func validateCommand(nodes []node.Spec) *cobra.Command {
	var delegating bool
	command := &cobra.Command{
		Use:   "validate FILE...",
		Short: "Say whether Belay can run workflow files",
		Long: `Say whether Belay can run workflow files, without running anything.

A FILE may hold one workflow or a list, be a folder, or be "-" for standard input.
Each file gets one line:

  ok PATH
  unsupported PATH: why    n8n can run it and Belay cannot
  invalid PATH: why        the file is broken

With --delegate, a workflow is also ok if it runs with the help of an n8n, and
the nodes that would need it are named on standard error.

Exit codes: 0 all are ok, 1 some are unsupported, 2 some are invalid.`,
		Args: cobra.MinimumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			v := validator{types: engine.NewTypes(nodes), stdin: command.InOrStdin(), out: command.OutOrStdout()}
			if delegating {
				v.types[node.AnyType] = new(delegate.Offline())
				v.notes = command.ErrOrStderr()
			}
			for _, path := range args {
				files, err := workflow.Files(path)
				if err != nil {
					v.report(path, fileInvalid, err.Error())
				}
				for _, file := range files {
					v.check(file)
				}
			}
			if v.worst != fileOK {
				return exitError{code: int(v.worst)}
			}
			return nil
		},
	}
	command.Flags().BoolVar(&delegating, "delegate", false, "count on an n8n to run the nodes that Belay cannot; none is called")
	return command
}

type validator struct {
	types      engine.Types
	stdin      io.Reader
	out, notes io.Writer
	worst      validity
}

func (v *validator) read(path string) ([]*workflow.Workflow, error) {
	if path == "-" {
		return workflow.ReadFrom(v.stdin)
	}
	file, err := os.Open(path)
	if withPath, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, withPath.Err
	}
	defer file.Close()
	return workflow.ReadFrom(file)
}

func (v *validator) check(path string) {
	all, err := v.read(path)
	if err != nil {
		v.report(path, fileInvalid, err.Error())
		return
	}
	verdict, reasons := fileOK, []string{}
	for i, w := range all {
		plan, err := v.types.Compile(w, "")
		problems, found := errors.AsType[engine.Problems](err)
		if !found {
			v.noteDelegated(path, plan)
			continue
		}
		if verdict = max(verdict, fileUnsupported); !problems.Unsupported() {
			verdict = fileInvalid
		}
		if len(all) > 1 {
			err = fmt.Errorf("workflow %d (%q): %w", i+1, w.Name, err)
		}
		reasons = append(reasons, err.Error())
	}
	v.report(path, verdict, strings.Join(reasons, "; "))
}

func (v *validator) noteDelegated(path string, plan *engine.Plan) {
	for _, name := range plan.Delegated() {
		n := plan.Compiled(name)
		fmt.Fprintf(v.notes, "%s: node %q (%s) %s\n", path, name, n.Type, howDelegated(plan, n))
	}
}

func howDelegated(plan *engine.Plan, n *engine.Node) string {
	switch {
	case n.Program.Trigger != node.NoTrigger:
		return "is forwarded from n8n, if the workflow sets " + delegate.ForwardSetting
	case n.IsSubNode() && delegate.IsCalled(plan, n):
		return "runs in n8n by itself, once for each call"
	case n.IsSubNode():
		return "runs in n8n with the node that it serves"
	case len(n.SubNodes) > 0 && n.Refusal != nil:
		return "runs in n8n whole, as one operation: " + n.Refusal.Error()
	case len(n.SubNodes) > 0:
		return "runs in n8n whole, as one operation: its notes ask for a batch"
	}
	return "runs in n8n"
}

func (v *validator) report(path string, verdict validity, why string) {
	v.worst = max(v.worst, verdict)
	if why != "" {
		why = ": " + strings.ReplaceAll(why, "\n", "; ")
	}
	fmt.Fprintf(v.out, "%s %s%s\n", [...]string{"ok", "unsupported", "invalid"}[verdict], path, why)
}
