package cli

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/belay-engine/belay/pkg/client"
	"github.com/belay-engine/belay/pkg/model/journal"
)

// timeFlag takes a time, or how long ago it was.
type timeFlag struct{ *client.Time }

func (timeFlag) Type() string { return "time" }

func (f timeFlag) Set(text string) error {
	if number, inDays := strings.CutSuffix(text, "d"); inDays {
		if days, err := strconv.ParseUint(number, 10, 16); err == nil {
			f.Time.Time = time.Now().AddDate(0, 0, -int(days))
			return nil
		}
	}
	if ago, err := time.ParseDuration(text); err == nil && ago >= 0 {
		f.Time.Time = time.Now().Add(-ago)
		return nil
	}
	for _, layout := range []string{time.RFC3339, time.DateTime, "2006-01-02T15:04:05", "2006-01-02 15:04", "2006-01-02T15:04", time.DateOnly} {
		if at, err := time.ParseInLocation(layout, text, time.Local); err == nil {
			f.Time.Time = at
			return nil
		}
	}
	return errors.New("give an age such as 90m or 2d, or a time such as 2026-01-31 09:00")
}

// textFlag refuses the empty text of a script's unset variable, which would select more than was meant.
type textFlag struct{ text *string }

func (textFlag) Type() string     { return "string" }
func (f textFlag) String() string { return *f.text }

func (f textFlag) Set(text string) error {
	if text == "" {
		return errors.New("it is empty; give it a value, or leave it out")
	}
	*f.text = text
	return nil
}

// whereFlag takes one label. An empty one, or a second in its place, would select more than was meant.
type whereFlag struct{ where *string }

func (whereFlag) Type() string     { return "name=value" }
func (f whereFlag) String() string { return *f.where }

func (f whereFlag) Set(text string) error {
	if *f.where != "" {
		return errors.New("it can be given only once")
	}
	if _, err := journal.ParseLabel(text); err != nil {
		return fmt.Errorf("it %w", err)
	}
	*f.where = text
	return nil
}

// scopeFlags adds the filters that also apply to open executions.
func scopeFlags(command *cobra.Command, filter *client.Filter) {
	flags := command.Flags()
	flags.Var(textFlag{&filter.WorkflowID}, "workflow", "only those of the workflow with this `id`")
	flags.Var(textFlag{&filter.VersionID}, "version", "only those of the workflow version with this `id`")
	flags.Var(whereFlag{&filter.Where}, "where", "only those with this label, such as order=1234")
	flags.Var(timeFlag{&filter.Since}, "since", "only those from this time on, such as 90m, 2d or 2026-01-31")
	flags.Var(timeFlag{&filter.Until}, "until", "only those up to this time")
	completeFlag(command, "workflow", offers(workflowIDs).completion)
}

func filterFlags(command *cobra.Command, filter *client.Filter) {
	scopeFlags(command, filter)
	command.Flags().Var(textFlag{&filter.Node}, "node", "only those that failed at the node of this `name`")
	command.Flags().Var(textFlag{&filter.Code}, "code", "only those with this error `code`, such as http_503")
}

func limitFlag(command *cobra.Command, limit *int) {
	command.Flags().IntVar(limit, "limit", 50, "how many to list; 0 for all")
}

// choice is what a command acts on: ids, a filter, or all.
type choice struct {
	client.Filter
	all, dryRun bool
}

func (c *choice) addFlags(command *cobra.Command, addFilters func(*cobra.Command, *client.Filter)) {
	addFilters(command, &c.Filter)
	command.Flags().BoolVar(&c.all, "all", false, "take all, with no filter")
	command.Flags().BoolVar(&c.dryRun, "dry-run", false, "say what would happen, and change nothing")
}

// selection refuses to take everything unless that was asked for.
func (c *choice) selection(args []string) (client.Selection, error) {
	selection := client.Selection{Filter: c.Filter}
	if filtered := c.all || c.Filter != (client.Filter{}); filtered == (len(args) > 0) {
		return selection, errors.New("give either ids, or filters or --all")
	}
	for _, arg := range args {
		id, err := client.ParseID(arg)
		if err != nil {
			return selection, err
		}
		selection.IDs = append(selection.IDs, id)
	}
	return selection, nil
}

// verb picks the wording for a dry run or a real one.
func (c *choice) verb(would, did string) string {
	if c.dryRun {
		return would
	}
	return did
}
