package cli

import (
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/belay-engine/belay/pkg/client"
	"github.com/belay-engine/belay/pkg/n8n/migrate"
	"github.com/belay-engine/belay/pkg/node"
)

func syncCommand(nodes []node.Spec) *cobra.Command {
	s := &syncRun{from: origin{Selection: migrate.Selection{WholeName: true}}, syncer: migrate.Syncer{Specs: nodes}, told: map[string]string{}}
	var every time.Duration
	command := &cobra.Command{
		Use:   "sync --tag TAG | --name NAME | WORKFLOW_ID...",
		Short: "Bring workflows from n8n's editor to Belay, once or continuously",
		Long: `Bring the chosen workflows from n8n to Belay, with those that they refer to.
Each is checked, its changes are shown, and it is published. n8n is only read.

A workflow that is active in n8n is not newly published, since both would run.
If it is published already, there is a warning.

With --every it goes on until it is stopped. It then takes an edit once that has stood
for a whole interval, and never reverses a rollback or an unpublishing in Belay.

Exit codes: 0 done, 1 a workflow failed or was held, 2 the arguments are wrong.`,
		RunE: func(command *cobra.Command, ids []string) (err error) {
			if s.syncer.From, err = s.from.connect(ids); err != nil {
				return err
			}
			s.syncer.Selection, s.syncer.Unattended = s.from.Selection, command.Flag("every").Changed
			switch {
			case s.from.IsEverything():
				return errors.New("choose workflows with --tag, --name or their ids")
			case s.syncer.Unattended && every <= 0:
				return errors.New("--every must be more than 0")
			}
			if s.remote, err = connect(command); err != nil {
				return err
			}
			if s.syncer.To = s.Client; s.syncer.Unattended {
				return s.repeat(every)
			}
			return s.once()
		},
	}
	s.from.addFlags(command)
	n8nCredentialsFlag(command, &s.syncer.Mover)
	command.Flags().DurationVar(&every, "every", 0, "go on, and look at n8n at this `interval`, such as 30s")
	command.Flags().BoolVar(&s.syncer.DryRun, "dry-run", false, "say what would change, and change nothing")
	command.MarkFlagsMutuallyExclusive("every", "dry-run")
	return remoteGroup(command)
}

// syncRun is one use of belay sync.
type syncRun struct {
	*remote
	from   origin
	syncer migrate.Syncer
	// told holds the state that was last reported of each workflow, so that rounds which repeat tell only news.
	told map[string]string
}

func (s *syncRun) explain(err error) error {
	if _, ofN8n := errors.AsType[migrate.OriginError](err); ofN8n {
		return s.from.explain(err)
	}
	return explain(err)
}

func (s *syncRun) once() error {
	entries, err := s.syncer.Round(s.ctx)
	switch {
	case err != nil:
		return s.explain(err)
	case s.ctx.Err() == nil && len(entries) == 0:
		return failed(errors.New("no workflow in n8n is selected"))
	}
	if err := s.report(entries); err != nil {
		return err
	}
	if s.syncer.DryRun {
		s.note("This was a dry run: nothing was changed.")
	}
	return exitIf(s.ctx.Err() != nil || slices.ContainsFunc(entries, fellShort))
}

// repeat outlasts an outage of either side, but not a key that is refused from the start.
func (s *syncRun) repeat(every time.Duration) error {
	trouble := ""
	for first := true; ; first = false {
		entries, err := s.syncer.Round(s.ctx)
		switch {
		case first && (errors.Is(err, client.ErrUnauthorized) || errors.Is(err, client.ErrForbidden)):
			return s.explain(err)
		case err != nil && s.ctx.Err() == nil && err.Error() != trouble:
			trouble = err.Error()
			s.note("%sThe sync will try again: %v", s.stamp(), s.explain(err))
		case err == nil && trouble != "":
			trouble = ""
			s.note("%sThe sync is working again.", s.stamp())
		case err == nil && first && len(entries) == 0:
			s.note("%sNo workflow in n8n is selected yet.", s.stamp())
		}
		if news := s.news(entries); len(news) > 0 {
			if err := s.report(news); err != nil {
				return err
			}
		}
		select {
		case <-s.ctx.Done():
			return nil
		case <-time.After(every):
		}
	}
}

// news returns the entries that were saved, or whose state differs from the one last told.
func (s *syncRun) news(entries []*migrate.Entry) []*migrate.Entry {
	return slices.DeleteFunc(entries, func(e *migrate.Entry) bool {
		state := strings.Join(append([]string{e.Why, e.Warning}, e.Problems...), "\n")
		before, known := s.told[e.ID]
		s.told[e.ID] = state
		return known && state == before && !e.Saved
	})
}

func (s *syncRun) report(entries []*migrate.Entry) error {
	err := present(s.remote, entries, func() {
		for _, e := range entries {
			s.say("%s%s: %s", s.stamp(), titled(e.Name, e.ID), e.Outcome)
			if e.Why != "" {
				s.say("  %s", e.Why)
			}
			for _, line := range entryDetails(e) {
				s.say("  %s", line)
			}
		}
	})
	for _, e := range entries {
		if e.Warning != "" {
			s.note("%sWarning: %s: %s", s.stamp(), titled(e.Name, e.ID), e.Warning)
		}
	}
	return err
}

// stamp starts a line of a sync that goes on, whose output is a log.
func (s *syncRun) stamp() string {
	if !s.syncer.Unattended {
		return ""
	}
	return time.Now().Format(time.DateTime) + " "
}
