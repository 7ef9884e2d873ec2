package cli

import (
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"github.com/belay-engine/belay/pkg/cli/terminal"
	"github.com/belay-engine/belay/pkg/client"
)

var errPauseTarget = errors.New("name what is meant as `workflow ID`, `host NAME`, `credential NAME`, `type NAME` or `all`")

// pauseOf returns the kind and the target that arguments name.
func pauseOf(args []string) (kind, target string, err error) {
	switch {
	case len(args) == 1 && args[0] == "all":
		return client.PauseWorkflow, client.EveryWorkflow, nil
	case len(args) == 2 && slices.Contains([]string{client.PauseWorkflow, client.PauseHost, client.PauseCredential, client.PauseType}, args[0]):
		return args[0], args[1], nil
	}
	return "", "", errPauseTarget
}

func pauseTarget(_ *cobra.Command, args []string) error {
	_, _, err := pauseOf(args)
	return err
}

func describePause(p client.Pause) string {
	if p.Kind == client.PauseWorkflow && p.Target == client.EveryWorkflow {
		return p.Name
	}
	if p.Kind == client.PauseWorkflow {
		return "workflow " + titled(p.Name, p.Target)
	}
	return p.Kind + " " + p.Target
}

func pauseCommand() *cobra.Command {
	var reason string
	args := func(command *cobra.Command, args []string) error {
		if len(args) == 0 {
			return nil
		}
		return pauseTarget(command, args)
	}
	command := remoteCommand("pause [workflow ID | host NAME | credential NAME | type NAME | all]", "Hold a workflow's work or the calls to a host, or list the pauses", args, nil,
		func(r *remote, args []string) error {
			if len(args) == 0 {
				return listPauses(r)
			}
			kind, target, _ := pauseOf(args) // they have been checked
			pause, err := r.Pause(r.ctx, kind, target, reason)
			if err != nil {
				return err
			}
			return present(r, pause, func() { r.say("Paused %s. New work is still accepted.", describePause(pause)) })
		})
	command.Long = `Hold a workflow's work, or all work. Or hold every call to a host, with a
credential, or by a type of node. With no arguments, list the pauses.

New work is still accepted. Calls under way finish, and the rest of the work is
parked, with its timeout stopped, until belay resume.`
	command.Example = `  belay pause host api.example.com --reason "their maintenance window"`
	command.Flags().StringVar(&reason, "reason", "", "a `text` that tells other operators why")
	return remoteGroup(command)
}

func listPauses(r *remote) error {
	pauses, err := r.Pauses(r.ctx)
	if err != nil {
		return err
	}
	return present(r, pauses, func() {
		printTable(r.out, "PAUSED,SINCE,REASON", pauses, func(p client.Pause) []string { return []string{describePause(p), moment(p.Since), p.Reason} })
		if len(pauses) == 0 {
			r.note("Nothing is paused.")
		}
	})
}

func resumeCommand() *cobra.Command {
	rate := perSecond(100)
	command := remoteCommand("resume (workflow ID | host NAME | credential NAME | type NAME | all)", "Lift a pause, and let what it held go on at a given rate", pauseTarget, nil,
		func(r *remote, args []string) error {
			kind, target, _ := pauseOf(args) // they have been checked
			resumed, err := r.Resume(r.ctx, kind, target, rate.String())
			if err != nil {
				return err
			}
			return present(r, resumed, func() {
				if r.say("Resumed %s, which held %s.", describePause(resumed.Pause), terminal.Counted(resumed.Executions, "execution")); resumed.Executions > 1 {
					r.say("They go on at %s, the last at %s.", resumed.Rate, moment(resumed.FinishesAt))
				}
			})
		})
	command.Example = `  belay resume host api.example.com --rate 20/s`
	command.Flags().Var(rate, "rate", "the rate at which held executions go on, such as 20/s or 300/m")
	return remoteGroup(command)
}
