package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/belay-engine/belay/pkg/client"
	"github.com/belay-engine/belay/pkg/n8n"
	"github.com/belay-engine/belay/pkg/n8n/migrate"
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/server/settings"
)

// origin is the n8n that a command reads, and the workflows that it is about.
type origin struct {
	address, flag string
	migrate.Selection
}

func (o *origin) addFlags(command *cobra.Command) {
	o.addAddressFlag(command, "from")
	byName := "only the workflows whose names hold this `text`"
	if o.WholeName {
		byName = "only the workflow with exactly this `name`"
	}
	command.Flags().StringVar(&o.Name, "name", "", byName)
	command.Flags().StringArrayVar(&o.Tags, "tag", nil, "only the workflows that have this `tag` in n8n; repeat it to ask for several")
}

func (o *origin) addAddressFlag(command *cobra.Command, name string) {
	o.flag = "--" + name
	command.Flags().StringVar(&o.address, name, "", "n8n's `address` (default $BELAY_N8N_URL); its key is $BELAY_N8N_API_KEY")
}

func (o *origin) connect(ids []string) (*n8n.Client, error) {
	o.IDs = ids
	key, err := settings.Read(os.Getenv, "BELAY_N8N_API_KEY")
	if err != nil {
		return nil, err
	}
	address := cmp.Or(o.address, os.Getenv("BELAY_N8N_URL"))
	if address == "" || key == "" {
		return nil, fmt.Errorf("give n8n's address with %s or BELAY_N8N_URL, and an API key of n8n in BELAY_N8N_API_KEY", o.flag)
	}
	return n8n.New(address, key)
}

// explain is the package's explain for a call to n8n.
func (o *origin) explain(err error) error {
	if unreachable, ok := errors.AsType[*url.Error](err); ok {
		return failed(fmt.Errorf("n8n did not answer: %w; is %s or BELAY_N8N_URL right?", unreachable.Err, o.flag))
	}
	if errors.Is(err, client.ErrUnauthorized) {
		return failed(errors.New("n8n refused the key in BELAY_N8N_API_KEY"))
	}
	return explain(err)
}

func migrateCommand(nodes []node.Spec) *cobra.Command {
	var from origin
	var copying, switching bool
	var mover migrate.Mover
	command := &cobra.Command{
		Use:   "migrate --from URL [WORKFLOW_ID...]",
		Short: "Say how an n8n's workflows would run on Belay, and move them",
		Long: `Say how an n8n's workflows would run on Belay, and what would behave differently.
This changes nothing, and needs no Belay server; one that answers is asked for its credentials.

--apply copies them to Belay, with their ids, their static data and the workflows
that they refer to. It publishes nothing, and changes nothing in n8n.

--switch copies them, and then for each that is active deactivates it in n8n and
publishes it in Belay. If that fails, the workflow is activated in n8n again.

Exit codes: 0 done, 1 a workflow cannot run or was not moved, 2 the arguments are wrong.`,
		RunE: func(command *cobra.Command, ids []string) (err error) {
			if mover.From, err = from.connect(ids); err != nil {
				return err
			}
			r := printer(command)
			if copying = copying || switching; copying {
				if r, err = connect(command); err != nil {
					return err
				}
			}
			entries, err := migrate.Survey(r.ctx, mover.From, nodes, from.Selection, heldCredentials(command))
			if err != nil {
				return from.explain(err)
			}
			if mover.To = r.Client; copying {
				mover.Copy(r.ctx, entries)
			}
			if switching {
				mover.Switch(r.ctx, entries)
			}
			if err := present(r, entries, func() { printSurvey(r, entries, copying) }); err != nil {
				return err
			}
			if slices.ContainsFunc(entries, fellShort) {
				return exitError{code: exitFailed}
			}
			return nil
		},
	}
	from.addFlags(command)
	flags := command.Flags()
	flags.BoolVar(&copying, "apply", false, "copy the workflows to Belay, unpublished")
	flags.BoolVar(&switching, "switch", false, "copy them, deactivate the active ones in n8n, and publish those in Belay")
	n8nCredentialsFlag(command, &mover)
	flags.DurationVar(&mover.Patience, "patience", 30*time.Second, "how long a switch waits for n8n's running executions, and tries to reverse a step")
	return remoteGroup(command)
}

func n8nCredentialsFlag(command *cobra.Command, mover *migrate.Mover) {
	command.Flags().BoolVar(&mover.N8NCredentials, "n8n-credentials", false, "publish although Belay lacks credentials, as it delegates those nodes to n8n")
}

// heldCredentials gives nil if there is no server to ask, and the survey then names every credential that is needed.
func heldCredentials(command *cobra.Command) migrate.Credentials {
	server, err := dial(command)
	if err != nil {
		return nil
	}
	const patience = 10 * time.Second
	ctx, cancel := context.WithTimeout(command.Context(), patience)
	defer cancel()
	held, _ := migrate.HeldBy(ctx, server)
	return held
}

func fellShort(e *migrate.Entry) bool {
	notMoved := slices.Contains([]migrate.Outcome{migrate.Failed, migrate.Unsettled, migrate.Outdated}, e.Outcome)
	return e.Verdict == migrate.CannotRun || notMoved || e.Outcome == migrate.Held && e.Selected
}

func printSurvey(r *remote, entries []*migrate.Entry, moved bool) {
	heading := "ID,NAME,ACTIVE,ON BELAY,DIFFERENCES,LINT"
	if moved {
		heading = "ID,NAME,WAS ACTIVE,ON BELAY,DIFFERENCES,LINT,OUTCOME"
	}
	printTable(r.out, heading, entries, func(e *migrate.Entry) []string {
		verdict := string(e.Verdict)
		if e.Verdict == migrate.Delegated {
			verdict += ": " + strings.Join(slices.Concat(e.Forwarded, e.Delegated), ", ")
		}
		cells := []string{e.ID, e.Name, yesOrNo(e.Active), verdict, strconv.Itoa(len(e.Differences)), strconv.Itoa(len(e.Findings))}
		if moved {
			cells = append(cells, string(e.Outcome))
		}
		return cells
	})
	for _, e := range entries {
		if lines := surveyDetails(e); lines != nil {
			r.say("")
			r.say("%s", titled(e.Name, e.ID))
			for _, line := range lines {
				r.say("  %s", line)
			}
		}
	}
	if len(entries) == 0 {
		r.note("No workflow is selected.")
	} else if !moved {
		r.note("Nothing was changed. --apply copies these workflows, and --switch moves them.")
	}
}

func surveyDetails(e *migrate.Entry) (lines []string) {
	if e.Why != "" {
		lines = append(lines, fmt.Sprintf("%s: %s", e.Outcome, e.Why))
	}
	return append(lines, entryDetails(e)...)
}

func entryDetails(e *migrate.Entry) (lines []string) {
	if !e.Selected {
		lines = append(lines, "not selected, but a selected workflow refers to it")
	}
	for _, problem := range e.Problems {
		lines = append(lines, "cannot run: "+problem)
	}
	for _, c := range e.Changes {
		lines = append(lines, ofNode(c.Node, c.What))
	}
	for _, d := range e.Differences {
		lines = append(lines, "differs: "+ofNode(d.Node, d.What))
	}
	for _, f := range e.Findings {
		lines = append(lines, fmt.Sprintf("lint %s: node %q: %s", f.Rule, f.Node, f.Problem))
	}
	return lines
}

// ofNode says which node a text is about, if it is about one.
func ofNode(name, text string) string {
	if name == "" {
		return text
	}
	return fmt.Sprintf("node %q: %s", name, text)
}
