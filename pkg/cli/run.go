package cli

import (
	"errors"
	"log/slog"
	"os"

	"github.com/spf13/cobra"

	"github.com/belay-engine/belay/pkg/cli/manual"
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/server/settings"
	"github.com/belay-engine/belay/pkg/telemetry"
)

func runCommand(nodes []node.Spec) *cobra.Command {
	request := manual.Request{Nodes: nodes}
	command := &cobra.Command{
		Use:   "run FILE",
		Short: "Run a workflow once",
		Long: `Run a workflow once, with nothing to install or deploy.

The last node's items go to standard output as a JSON array, and progress to
standard error. Any one file may be "-", for standard input.

Exit codes: 0 the execution succeeded, 1 it failed, 2 a file was unusable and nothing started.`,
		Example: `  belay run report.json --error-workflow alerts.json
  echo '{"order": 4471}' | belay run order.json --input - --dry-run`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 {
				return errors.New("run takes one workflow file; see `belay run --help`")
			}
			return nil
		},
		RunE: func(command *cobra.Command, args []string) error {
			request.Workflow = args[0]
			return runOnce(command, request)
		},
	}
	flags := command.Flags()
	flags.StringVar(&request.Input, "input", "", "a JSON `file` with the trigger's items, or a webhook's body")
	flags.StringVar(&request.ErrorWorkflow, "error-workflow", "", "the `file` of a workflow to run if this one fails")
	flags.StringVar(&request.Credentials, "credentials", "", "a `file` of credentials, as n8n exports them decrypted")
	flags.StringVar(&request.Policies, "policies", "", "the policy `file` (default the policies.yaml beside FILE)")
	flags.StringVar(&request.VariablesFile, "variables", "", "a YAML or JSON `file` with the values of $vars")
	flags.StringArrayVar(&request.Variables, "var", nil, "one of $vars, as `KEY=VALUE`; it overrides the file's")
	flags.StringArrayVar(&request.SubWorkflows, "sub-workflow", nil, "a file, a folder or ID=FILE, as a `path` to sub-workflows that are not beside FILE")
	flags.StringVar(&request.Trigger, "trigger", "", "the `node` to start at (default a Manual Trigger, or else another trigger)")
	flags.StringVar(&request.Name, "name", "", "the name or id of the `workflow` to run, if FILE holds several")
	flags.StringVar(&request.Listen, "listen", "127.0.0.1:0", "the `address` at which a Wait node takes its call")
	flags.StringArrayVar(&request.Approve, "approve", nil, "approve the calls of this tool's `node`, or of all with '*'; others are asked at a terminal, or else declined")
	flags.BoolVar(&request.DryRun, "dry-run", false, "print each write instead of sending it; reads are still sent")
	flags.BoolVar(&request.IgnorePinned, "ignore-pinned", false, "run the nodes that have pinned data")
	flags.BoolVarP(&request.Quiet, "quiet", "q", false, "print no progress, only failures")
	return command
}

func runOnce(command *cobra.Command, request manual.Request) (err error) {
	if request.Settings, err = settings.Load(os.Getenv); err != nil {
		return err
	}
	if !command.Flags().Changed("listen") {
		request.Settings.PublicURL = "" // WEBHOOK_URL cannot lead to a port that was picked just now
	}
	request.Stdin, request.Progress = command.InOrStdin(), command.ErrOrStderr()
	slog.SetDefault(telemetry.NewLogger(request.Progress, request.Settings.LogLevel, request.Settings.LogJSON))

	result, err := manual.Run(command.Context(), request)
	if _, unusable := errors.AsType[*manual.InputError](err); unusable {
		return err
	}
	if errors.Is(err, manual.ErrFailed) {
		return exitError{code: exitFailed}
	}
	if err == nil {
		_, err = command.OutOrStdout().Write(result)
	}
	return failed(err)
}
