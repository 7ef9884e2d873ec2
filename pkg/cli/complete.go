package cli

import (
	"context"
	"iter"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/belay-engine/belay/pkg/client"
)

// A shell waits for completions, so they are few and quick.
const (
	maxOffers    = 250
	offerTimeout = 2 * time.Second
)

// offers lists what an argument can be, each with a description.
type offers func(*remote) iter.Seq2[string, string]

func (list offers) completion(command *cobra.Command, _ []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
	r, err := connect(command)
	if list == nil || err != nil {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	ctx, cancel := context.WithTimeout(r.ctx, offerTimeout)
	defer cancel()
	r.ctx = ctx
	var found []cobra.Completion
	for value, description := range list(r) {
		if strings.HasPrefix(value, typed) {
			found = append(found, cobra.CompletionWithDesc(value, cell(description)))
		}
		if len(found) == maxOffers {
			break
		}
	}
	return found, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveKeepOrder
}

// described ends quietly at an error.
func described[T any](rows iter.Seq2[T, error], describe func(T) (value, description string)) iter.Seq2[string, string] {
	return func(yield func(string, string) bool) {
		for row, err := range rows {
			if err != nil || !yield(describe(row)) {
				return
			}
		}
	}
}

func workflowIDs(r *remote) iter.Seq2[string, string] {
	return described(r.Workflows(r.ctx, ""), func(w client.Workflow) (string, string) { return w.ID, w.Name })
}

func credentialIDs(r *remote) iter.Seq2[string, string] {
	return described(r.Credentials(r.ctx), func(c client.Credential) (string, string) { return c.ID, c.Name })
}

func letterIDs(r *remote) iter.Seq2[string, string] {
	return described(r.DeadLetters(r.ctx, client.Filter{}), func(l client.DeadLetter) (string, string) {
		return l.ID.String(), l.WorkflowName + ": " + l.Message
	})
}

// executionIDs offers the executions in the statuses; an empty status means all but the running.
func executionIDs(statuses ...client.Status) offers {
	return func(r *remote) iter.Seq2[string, string] {
		return func(yield func(string, string) bool) {
			for _, status := range statuses {
				for e, err := range r.Executions(r.ctx, client.ExecutionFilter{Status: status}) {
					if err != nil || !yield(e.ID.String(), e.WorkflowName+": "+string(e.Status)) {
						return
					}
				}
			}
		}
	}
}

func completeFlag(command *cobra.Command, flag string, complete cobra.CompletionFunc) {
	_ = command.RegisterFlagCompletionFunc(flag, complete) // fails only for a flag that the command lacks
}
