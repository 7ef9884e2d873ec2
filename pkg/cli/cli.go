// Package cli holds the commands of Belay's three programs.
package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/belay-engine/belay/pkg/node"
)

// The exit codes.
const (
	exitFailed   = 1
	exitUnusable = 2
)

// exitError ends the program with a code. With no cause, the command has already said what went wrong.
type exitError struct {
	code  int
	cause error
}

func (e exitError) Error() string { return fmt.Sprint(e.cause) }

func failed(err error) error {
	if err == nil {
		return nil
	}
	return exitError{exitFailed, err}
}

// Main runs a command until it ends or a signal comes, and returns the exit
// code. A second signal ends the process at once. An error that names no code
// means that the input was unusable.
func Main(command *cobra.Command) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop)

	command.SilenceErrors, command.SilenceUsage = true, true
	command.Version = cmp.Or(command.Version, version())
	err := command.ExecuteContext(ctx)
	if err == nil {
		return 0
	}
	exit, ok := errors.AsType[exitError](err)
	if !ok {
		exit = exitError{exitUnusable, err}
	}
	if exit.cause != nil {
		command.PrintErrf("%s: %v\n", command.Name(), exit.cause)
	}
	return exit.code
}

// Belay returns the belay command, for the given node types.
func Belay(nodes []node.Spec) *cobra.Command {
	root := &cobra.Command{Use: "belay", Short: "Run n8n workflow exports so that failure is safe"}
	root.AddCommand(applyCommand(), workflowsCommand(), executionsCommand(), credentialsCommand(), dlqCommand(), approvalsCommand())
	root.AddCommand(variablesCommand(), keysCommand(), auditCommand(), eraseCommand())
	root.AddCommand(policyCommand(), pauseCommand(), resumeCommand())
	root.AddCommand(serveCommand(nodes), backupCommand(), restoreCommand(nodes))
	root.AddCommand(runCommand(nodes), testCommand(nodes), validateCommand(nodes))
	root.AddCommand(lintCommand())
	root.AddCommand(eventsCommand())
	root.AddCommand(migrateCommand(nodes), verifyCommand(nodes), syncCommand(nodes))
	return root
}
