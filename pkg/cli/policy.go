package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/belay-engine/belay/pkg/cli/terminal"
	"github.com/belay-engine/belay/pkg/client"
	"github.com/belay-engine/belay/pkg/model/policy"
	"github.com/belay-engine/belay/pkg/store/catalog"
)

func policyCommand() *cobra.Command {
	return remoteGroup(&cobra.Command{Use: "policy", Short: "Check a policy file, and see which rules govern and how they stand"},
		checkPolicyCommand(), explainPolicyCommand(),
		remoteCommand("status", "Show the deployed rules' limits, breakers and waiting executions", cobra.NoArgs, nil, showPolicyStatus),
		remoteCommand("show", "Print the deployed policy file", cobra.NoArgs, nil, showPolicyFile),
	)
}

func readPolicyFile(path string) (*policy.File, error) {
	source, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	if len(source) == 0 { // as a failed copy leaves it; applying that would remove every rule
		return nil, fmt.Errorf("%s is empty; for no rules, write `rules: []`", path)
	}
	file, err := catalog.ReadPolicies(source)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return file, nil
}

// policyFileAmong takes the policy file out of the paths to apply: one that is named, or one at the top of a named folder.
func policyFileAmong(paths []string) (file string, exports []string, err error) {
	for _, path := range paths {
		found := path
		if !isYAML(path) {
			found, exports = policy.FileIn(os.DirFS(path), path), append(exports, path)
		}
		if found != "" && file != "" && filepath.Clean(found) != filepath.Clean(file) {
			return "", nil, fmt.Errorf("a server has one policy file, and these are two: %s and %s", file, found)
		}
		if found != "" {
			file = found
		}
	}
	return file, exports, nil
}

func isYAML(path string) bool {
	extension := strings.ToLower(filepath.Ext(path))
	return extension == ".yaml" || extension == ".yml"
}

// local is a remote for a command that prints as the others do, and asks no server.
func local(command *cobra.Command) *remote {
	return &remote{
		ctx: command.Context(), in: command.InOrStdin(), out: command.OutOrStdout(), notes: command.ErrOrStderr(),
		asJSON: command.Flag("json").Value.String() == "true",
	}
}

func checkPolicyCommand() *cobra.Command {
	return &cobra.Command{
		Use: "check FILE", Short: "Check a policy file, and list its settings with their defaults filled in", Args: cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			file, err := readPolicyFile(args[0])
			if err != nil {
				return explain(err)
			}
			r, rows := local(command), []governed{}
			for _, rule := range file.Rules {
				for _, setting := range rule.Settings() {
					rows = append(rows, governedBy(setting))
				}
			}
			return present(r, rows, func() {
				printGoverned(r, "RULE", rows, func(g governed) string { return g.Rule })
				r.note("%s is valid, with %s.", args[0], terminal.Counted(len(file.Rules), "rule"))
			})
		},
	}
}

func showPolicyFile(r *remote, _ []string) error {
	policies, err := r.Policies(r.ctx)
	if err != nil {
		return err
	}
	return present(r, policies.Source, func() { fmt.Fprint(r.out, policies.Source) })
}

func showPolicyStatus(r *remote, _ []string) error {
	policies, err := r.Policies(r.ctx)
	if err != nil {
		return err
	}
	return present(r, policies.Rules, func() {
		if len(policies.Rules) == 0 {
			r.note("No rules are deployed.")
			return
		}
		limited := slices.DeleteFunc(slices.Clone(policies.Rules), func(rule client.Rule) bool { return rule.Rate == nil && rule.Concurrency == nil })
		if printTable(r.out, "RULE,RATE USED,WAITING,IN FLIGHT", limited, limitCells); len(limited) == 0 {
			r.say("No rule limits the rate or the concurrency of calls.")
		}
		var held [][]string
		for _, rule := range policies.Rules {
			for _, host := range rule.Hosts {
				held = append(held, []string{rule.Name, host.Host, host.Breaker, moment(host.ProbeAt), moment(host.RetryAt)})
			}
		}
		printSection(r.out, "Hosts that are held back", "RULE,HOST,BREAKER,NEXT PROBE,RETRY-AFTER", held, slices.Clone)
		printLines(r.out, policies.Rules)
	})
}

func limitCells(rule client.Rule) []string {
	var used, waiting, inFlight string
	if rate := rule.Rate; rate != nil {
		limit := &policy.Rate{Calls: rate.Calls, Per: time.Duration(rate.PerMs) * time.Millisecond}
		used, waiting = fmt.Sprintf("%d of %s", rate.Used, limit), strconv.Itoa(rate.Waiting)
	}
	if slots := rule.Concurrency; slots != nil {
		inFlight = fmt.Sprintf("%d of %d", slots.InFlight, slots.Limit)
	}
	return []string{rule.Name, used, waiting, inFlight}
}
