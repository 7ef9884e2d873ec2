package cli

import (
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/belay-engine/belay/pkg/cli/terminal"
	"github.com/belay-engine/belay/pkg/client"
)

func eraseCommand() *cobra.Command {
	var chosen choice
	short := "Erase the executions that have a label, with all that came of them, from the stores' files"
	command := remoteCommand("erase --where NAME=VALUE", short, cobra.NoArgs, nil, func(r *remote, _ []string) error {
		if chosen.Where == "" {
			return errors.New("give the label to erase by, such as --where order=1234")
		}
		erased, err := r.Erase(r.ctx, client.EraseRequest{Where: chosen.Where, DryRun: chosen.dryRun})
		if err != nil {
			return err
		}
		return errors.Join(present(r, erased, func() { r.sayErased(erased, chosen) }), exitIf(len(erased.Pending) > 0))
	})
	command.Flags().Var(whereFlag{&chosen.Where}, "where", "the label, such as order=1234")
	command.Flags().BoolVar(&chosen.dryRun, "dry-run", false, "say what would happen, and change nothing")
	return remoteGroup(command)
}

func (r *remote) sayErased(erased client.Erased, chosen choice) {
	r.say("%s %s and %s.", chosen.verb("Would erase", "Erased"), terminal.Counted(erased.Executions, "execution"), terminal.Counted(erased.DeadLetters, "dead letter"))
	if erased.Stopped > 0 {
		r.say("%s %s first.", chosen.verb("Would stop", "Stopped"), terminal.Counted(erased.Stopped, "open execution"))
	}
	if erased.InDoubt > 0 {
		r.say("The record of %s in doubt %s with them.", terminal.Counted(erased.InDoubt, "write"), chosen.verb("would go", "went"))
	}
	if erased.NotUndone > 0 {
		r.say("The record of %s whose undo failed %s with them.", terminal.Counted(erased.NotUndone, "write"), chosen.verb("would go", "went"))
	}
	if len(erased.Pending) > 0 {
		r.say("The files of %s may still hold the data. The schedulers clean them once the older work in them is done; run this again to see.", strings.Join(erased.Pending, ", "))
	}
	for _, sentence := range erased.Remains {
		r.say("%s", sentence)
	}
	r.note("Backups, exported traces, and whatever the workflows sent to other systems are not touched.")
}
