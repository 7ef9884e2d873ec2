package cli

import (
	"context"
	"errors"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/belay-engine/belay/pkg/client"
	"github.com/belay-engine/belay/pkg/n8n"
	"github.com/belay-engine/belay/pkg/n8n/migrate"
	"github.com/belay-engine/belay/pkg/n8n/verify"
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/server/settings"
)

func verifyCommand(nodes []node.Spec) *cobra.Command {
	var from origin
	var chosen []string
	var limit int
	command := &cobra.Command{
		Use:   "verify --from URL [WORKFLOW_ID...]",
		Short: "Run an n8n's past executions again, sending nothing, and compare the items",
		Long: `Run an n8n's past executions again on Belay, and compare each node's items.

Nothing is sent and no wait is waited: what n8n recorded stands in for every node
that would reach the outside world. No Belay server is needed. Differences that
depend on the clock, chance or static data are set apart. Set GENERIC_TIMEZONE to n8n's.

Exit codes: 0 all are the same, 1 one differs or cannot run, or there was nothing to
compare, 2 the arguments are wrong.`,
		RunE: func(command *cobra.Command, ids []string) error {
			if limit < 1 || len(chosen) > 0 && (len(ids) > 0 || !from.IsEverything()) {
				return errors.New("give either workflows, with a --limit of 1 or more, or --execution")
			}
			source, err := from.connect(ids)
			if err != nil {
				return err
			}
			config, err := settings.Load(os.Getenv)
			if err != nil {
				return err
			}
			r, verifier := printer(command), verify.New(nodes, config.Timezone, config.Limits)
			listed := len(chosen) == 0
			if listed {
				if chosen, err = latestExecutions(r, source, from.Selection, limit); err != nil {
					return from.explain(err)
				}
			}
			reports := []verify.Report{}
			for _, id := range chosen {
				report, err := verifyOne(r.ctx, source, verifier, id)
				if listed && errors.Is(err, client.ErrNotFound) {
					continue // n8n has pruned it since
				}
				if err != nil {
					return from.explain(err)
				}
				reports = append(reports, report)
			}
			return presentReports(r, reports)
		},
	}
	from.addFlags(command)
	command.Flags().IntVar(&limit, "limit", 10, "how many of each workflow's latest executions to take")
	command.Flags().StringSliceVar(&chosen, "execution", nil, "take the executions with these `ids` instead")
	command.Flags().Bool("json", false, "print JSON, for scripts")
	return command
}

func verifyOne(ctx context.Context, source *n8n.Client, verifier *verify.Verifier, id string) (verify.Report, error) {
	past, err := source.Execution(ctx, id)
	if err != nil {
		return verify.Report{}, err
	}
	return verifier.Verify(ctx, past)
}

// latestExecutions returns the ids of each selected workflow's newest executions that have ended.
func latestExecutions(r *remote, source *n8n.Client, selection migrate.Selection, limit int) (ids []string, _ error) {
	workflows, err := selection.Read(r.ctx, source)
	if err != nil {
		return nil, err
	}
	for _, w := range workflows {
		if !selection.Picks(w) {
			continue
		}
		before := len(ids)
		for past, err := range source.Executions(r.ctx, w.ID, "") {
			if err != nil {
				return nil, err
			}
			if verify.Ended(past) {
				ids = append(ids, past.ID)
			}
			if len(ids)-before == limit {
				break
			}
		}
		if len(ids) == before {
			r.note("%s: n8n has kept no execution that has ended", titled(w.Name, w.ID))
		}
	}
	return ids, nil
}

func presentReports(r *remote, reports []verify.Report) error {
	if err := present(r, reports, func() { printReports(r, reports) }); err != nil {
		return err
	}
	has := func(verdict verify.Verdict) bool {
		return slices.ContainsFunc(reports, func(report verify.Report) bool { return report.Verdict == verdict })
	}
	switch {
	case has(verify.Differs) || has(verify.CannotRun):
		return exitError{code: exitFailed}
	case !has(verify.Same) && has(verify.Inconclusive):
		return failed(errors.New("nothing could be compared"))
	case !has(verify.Same):
		return failed(errors.New("there was no execution to verify"))
	}
	return nil
}

func printReports(r *remote, reports []verify.Report) {
	printTable(r.out, "EXECUTION,WORKFLOW,RESULT,COMPARED,STOOD IN,SET APART", reports, func(report verify.Report) []string {
		return []string{
			report.ExecutionID, report.Workflow, string(report.Verdict),
			strconv.Itoa(report.Compared), strconv.Itoa(report.StoodIn), strconv.Itoa(len(report.SetApart)),
		}
	})
	for _, report := range reports {
		if report.Verdict == verify.Same && report.SetApart == nil {
			continue
		}
		r.say("")
		r.say("Execution %s of %s", report.ExecutionID, titled(report.Workflow, report.WorkflowID))
		if report.Why != "" {
			r.say("  %s: %s", report.Verdict, report.Why)
		}
		for _, d := range report.SetApart {
			printDifference(r, "set apart, as it depends on "+strings.Join(d.DependsOn, " and "), d)
		}
		if report.Difference != nil {
			printDifference(r, "differs", *report.Difference)
		}
	}
}

func printDifference(r *remote, label string, d verify.Difference) {
	r.say("  %s: node %q, run %d, %s", label, d.Node, d.Run, d.Place)
	r.say("    n8n:   %s", cell(d.N8N))
	r.say("    Belay: %s", cell(d.Belay))
}
