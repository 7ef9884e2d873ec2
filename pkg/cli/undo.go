package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/belay-engine/belay/pkg/cli/terminal"
	"github.com/belay-engine/belay/pkg/client"
)

func undoCommand() *cobra.Command {
	var chosen choice
	var bulk bulkRequest
	short := "Take back the writes of dead letters, by the branches that undo rules name"
	command := remoteCommand("undo [ID...]", short, cobra.ArbitraryArgs, letterIDs, func(r *remote, args []string) (err error) {
		if bulk.Selection, err = chosen.selection(args); err != nil {
			return err
		}
		if bulk.DryRun = chosen.dryRun; len(bulk.IDs) != 1 {
			return bulk.run(r, undoing(r))
		}
		undo, err := r.Undo(r.ctx, bulk.IDs[0], client.ReplayRequest{ReplayOptions: bulk.ReplayOptions, DryRun: bulk.DryRun, Wait: true})
		if refusal, ok := errors.AsType[*client.Error](err); ok && refusal.Replay != nil {
			return errors.Join(presentUndo(r, *refusal.Replay), fmt.Errorf("%w; add --confirm to go ahead", refusal))
		} else if err != nil {
			return err
		}
		return presentUndo(r, undo)
	})
	chosen.addFlags(command, filterFlags)
	addVersionFlags(command, &bulk.ReplayOptions)
	command.Flags().BoolVar(&bulk.Confirm, "confirm", false, "also undo writes with which an execution has succeeded, or that another has gone on from")
	bulk.addFlags(command)
	return command
}

func undoing(r *remote) bulkAction {
	return bulkAction{verb: "undo", good: "undone", start: r.UndoAll, count: func(p client.Progress) int { return p.Undone }}
}

func presentUndo(r *remote, undo client.Replay) error {
	e := undo.Execution
	err := present(r, undo, func() {
		switch {
		case e == nil:
			due := slices.DeleteFunc(slices.Clone(undo.Undos), func(u client.Undo) bool { return u.State != client.UndoDue })
			r.say("Not started. It would undo %s.", terminal.Counted(len(due), "write"))
			if undo.NeedsConfirmation {
				r.say("It needs --confirm: an execution has succeeded with some of them, or has gone on from them.")
			}
		case e.StoppedAt.IsZero():
			r.say("Undo %s: %s.", e.ID, statusOf(*e))
		default:
			r.say("Undo %s: %s.", e.ID, undoCounts(e.Undone, e.NotUndone))
		}
		printUndos(r.out, undo.Undos)
		printSection(r.out, "Writes in doubt, not undone unless they are settled as done", writeHeading, undo.Unsettled, writeCells)
	})
	return errors.Join(err, exitIf(e != nil && e.NotUndone > 0))
}

// presentStop fails if the stop was to undo, and has left a write standing or in doubt.
func presentStop(r *remote, e client.Execution, undo bool) error {
	leftOver := undo && e.NotUndone+e.InDoubt > 0
	err := present(r, e, func() {
		r.say("Execution %s: %s.", e.ID, e.Status)
		switch {
		case !undo:
		case e.StoppedAt.IsZero():
			r.say("It ends once its writes are undone.")
		default:
			r.say("%s.", cmp.Or(undoCounts(e.Undone, e.NotUndone), "Nothing was undone"))
		}
		if leftOver {
			r.note("Some writes stand, or are in doubt; see belay dlq show %s.", e.ID)
		}
	})
	return errors.Join(err, exitIf(leftOver))
}

// undoCounts gives "" if there are no undos.
func undoCounts(undone, notUndone int) string {
	switch {
	case notUndone > 0:
		return terminal.Counted(undone, "write") + " undone, " + strconv.Itoa(notUndone) + " not undone"
	case undone > 0:
		return terminal.Counted(undone, "write") + " undone"
	}
	return ""
}

func printUndos(out io.Writer, undos []client.Undo) {
	printSection(out, "Undos", "NODE,ITEM,REQUEST,BY,STATE,ERROR", undos, func(u client.Undo) []string {
		return []string{u.Node, strconv.Itoa(u.Item), u.Summary, u.By, string(u.State), messageOf(u.Error)}
	})
}
