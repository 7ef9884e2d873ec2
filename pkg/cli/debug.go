package cli

import (
	"errors"
	"fmt"
	"net/url"
	"strings"

	"github.com/spf13/cobra"

	"github.com/belay-engine/belay/pkg/client"
	"github.com/belay-engine/belay/pkg/n8n/debug"
)

// debugCopy is a copy that n8n now holds.
type debugCopy struct {
	ID  string `json:"id"`
	URL string `json:"url"`
	*debug.Copy
}

func debugCommand() *cobra.Command {
	var to origin
	short := "Put a copy of the workflow in n8n, with this execution's data pinned, and print its URL"
	command := remoteCommand("debug ID", short, cobra.ExactArgs(1), executionIDs(""), byID(func(r *remote, id client.ID) error {
		editor, err := to.connect(nil)
		if err != nil {
			return err
		}
		details, err := detailsOf(r, id)
		if err != nil {
			return err
		}
		copied, err := debug.New(id, details)
		if err != nil {
			return failed(err)
		}
		created, err := editor.CreateWorkflow(r.ctx, copied.Definition)
		if err != nil {
			return to.explain(fmt.Errorf("creating the copy in n8n: %w", err))
		}
		result := debugCopy{created.ID, editor.URL + "/workflow/" + url.PathEscape(created.ID), copied}
		return present(r, result, func() { printDebugCopy(r, result) })
	}))
	to.addAddressFlag(command, "to")
	return command
}

// detailsOf falls back on the dead letter, which keeps data that history does not.
func detailsOf(r *remote, id client.ID) (client.Details, error) {
	e, err := r.Execution(r.ctx, id)
	switch {
	case err == nil && e.Details != nil:
		return *e.Details, nil
	case err == nil:
		err = failed(fmt.Errorf("the data of execution %s is not kept, as its workflow's settings say", id))
		id = e.OriginID
	case !errors.Is(err, client.ErrNotFound):
		return client.Details{}, err
	}
	letter, letterErr := r.DeadLetter(r.ctx, id)
	if errors.Is(letterErr, client.ErrNotFound) {
		return client.Details{}, err
	}
	if letterErr == nil && letter.ExecutionID != e.ID {
		r.note("The data is that of dead letter %s, from execution %s.", letter.ID, letter.ExecutionID)
	}
	return letter.Details, letterErr
}

func printDebugCopy(r *remote, c debugCopy) {
	r.say("%s", c.URL)
	r.note("Pinned: %s.", strings.Join(c.Pinned, ", "))
	for _, note := range c.Notes {
		r.note("Note: %s.", note)
	}
	if c.Live != nil {
		r.note("Not pinned, so running the copy makes their calls for real: %s.", strings.Join(c.Live, ", "))
	}
}
