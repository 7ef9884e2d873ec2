package cli

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/belay-engine/belay/pkg/cli/terminal"
	"github.com/belay-engine/belay/pkg/model/policy"
	"github.com/belay-engine/belay/pkg/model/workflow"
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/node/nodetype"
	"github.com/belay-engine/belay/pkg/nodes"
	"github.com/belay-engine/belay/pkg/store/catalog"
)

// governed is a setting, and the rule that it comes from.
type governed struct {
	Node    string `json:"node,omitempty"`
	Setting string `json:"setting"`
	Value   string `json:"value"`
	// Rule is empty for the node's own setting.
	Rule string `json:"rule"`
	Line int    `json:"line"`
	// Hosts is set if the setting holds only for calls to these.
	Hosts []string `json:"hosts,omitempty"`
}

func governedBy(setting policy.Setting) governed {
	return governed{Setting: setting.Name, Value: setting.Value, Rule: setting.Rule.Name, Line: setting.Rule.Line, Hosts: setting.Rule.Match.Hosts}
}

// printGoverned does not cut values short, as a table would.
func printGoverned(r *remote, heading string, rows []governed, first func(governed) string) {
	table := columns(r.out)
	for i, row := range rows {
		if i == 0 {
			fmt.Fprintf(table, "%s\tLINE\tSETTING\tVALUE\n", heading)
		}
		if row.Hosts != nil {
			row.Value += " (for calls to " + strings.Join(row.Hosts, ", ") + ")"
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", first(row), cell(positive(row.Line)), row.Setting, terminal.Line(row.Value))
	}
	_ = table.Flush() // there is nowhere left to report to
}

func explainPolicyCommand() *cobra.Command {
	var path, host string
	command := &cobra.Command{
		Use: "explain WORKFLOW [NODE]", Short: "Show which rule governs each setting of a node", Args: cobra.RangeArgs(1, 2),
		Long: `Show which rule governs each setting of a node, or of every node.

WORKFLOW is an export, which goes with the ` + policy.FileName + ` beside it, or else
the id of a deployed workflow, which goes with the deployed policies.`,
		Example: `  belay policy explain orders.json "Charge card"`,
		RunE: func(command *cobra.Command, args []string) error {
			w, file, err := findPolicySubject(command, args[0], path)
			if err != nil {
				return explain(err)
			}
			if len(args) == 2 && w.Node(args[1]) == nil {
				return explain(fmt.Errorf("workflow %q has no node %q", w.Name, args[1]))
			}
			r, rows := local(command), []governed{}
			for _, n := range w.Nodes {
				if len(args) == 1 || n.Name == args[1] {
					rows = append(rows, explainNode(file, w, n, host)...)
				}
			}
			return present(r, rows, func() {
				printGoverned(r, "NODE\tRULE", rows, func(g governed) string { return cell(g.Node) + "\t" + cmp.Or(g.Rule, "(the node's own)") })
				if len(rows) == 0 {
					r.note("No rule applies.")
				}
			})
		},
	}
	command.Flags().StringVar(&path, "policies", "", "the policy `file` to go by")
	command.Flags().StringVar(&host, "host", "", "the `host` that is called, where a node's URL does not tell")
	return command
}

func findPolicySubject(command *cobra.Command, subject, path string) (w *workflow.Workflow, file *policy.File, err error) {
	if export, readErr := os.ReadFile(subject); readErr == nil || filepath.Ext(subject) == ".json" {
		if readErr != nil {
			return nil, nil, readErr
		}
		folder := filepath.Dir(subject)
		if path = cmp.Or(path, policy.FileIn(os.DirFS(folder), folder)); path == "" {
			return nil, nil, fmt.Errorf("there is no %s beside %s; name the file with --policies", policy.FileName, subject)
		}
		w, err = workflow.Read(export)
	} else {
		w, file, err = deployedPolicySubject(command, subject)
	}
	if err == nil && path != "" {
		file, err = readPolicyFile(path)
	}
	return w, file, err
}

func deployedPolicySubject(command *cobra.Command, id string) (*workflow.Workflow, *policy.File, error) {
	r, err := connect(command)
	if err != nil {
		return nil, nil, err
	}
	deployed, workflowErr := r.Workflow(r.ctx, id)
	policies, policiesErr := r.Policies(r.ctx)
	if err := cmp.Or(workflowErr, policiesErr); err != nil {
		return nil, nil, err
	}
	w, err := workflow.Read(fmt.Appendf(nil, `{"nodes":%s,"connections":{}}`, deployed.Nodes))
	if err != nil {
		return nil, nil, err
	}
	w.ID, w.Name = deployed.ID, deployed.Name
	file, err := catalog.ReadPolicies([]byte(policies.Source))
	return w, file, err
}

func explainNode(file *policy.File, w *workflow.Workflow, n *workflow.Node, host string) (rows []governed) {
	rules, known := nodetype.RulesFor(file, w, n, host)
	if isNative := slices.ContainsFunc(nodes.All(), func(spec node.Spec) bool { return spec.Type == n.Type }); !isNative && !nodetype.ShowsHost(n) {
		rules, known = rules.Calling(""), true // n8n makes its calls, to a host that Belay never learns
	}
	for _, setting := range rules.Governing(known) {
		row := governedBy(setting)
		if row.Node = n.Name; known {
			row.Hosts = nil
		}
		if bearsOn(n, row.Setting) {
			rows = append(rows, row)
		}
	}
	if n.Retry.Enabled() && !slices.ContainsFunc(rows, func(g governed) bool { return g.Setting == "retry" && g.Hosts == nil }) {
		rows = append(rows, governed{Node: n.Name, Setting: "retry", Value: n.Retry.String()})
	}
	return rows
}

// bearsOn leaves out the settings that a rule gives a node to no effect.
func bearsOn(n *workflow.Node, setting string) bool {
	switch setting {
	case "idempotency", "rate", "concurrency", "share":
		return nodetype.MayCall(n)
	case "deduplicate":
		return nodetype.Is(n, "webhook")
	case "overlap":
		return nodetype.IsSchedule(n)
	case "approval":
		return nodetype.IsTool(n)
	case "undo":
		return len(n.Serves) == 0
	case "executions", "tokens":
		return nodetype.Has(n, nodetype.Trigger)
	}
	return true
}
