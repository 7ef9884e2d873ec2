package cli

import (
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"github.com/belay-engine/belay/pkg/cli/cases"
	"github.com/belay-engine/belay/pkg/cli/cases/recall"
	"github.com/belay-engine/belay/pkg/cli/terminal"
	"github.com/belay-engine/belay/pkg/client"
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/server/settings"
	"github.com/belay-engine/belay/pkg/telemetry"
)

func testCommand(nodes []node.Spec) *cobra.Command {
	var request cases.Request
	var junit, from string
	command := &cobra.Command{
		Use:   "test [PATH...]",
		Short: "Run the test cases beside the exports, and see what each fault would do",
		Long: `Run the test cases beside the exports, with no server, no network and in virtual time.

A PATH is a file of cases, or a folder in which their names end in .test.yaml. The default is this folder.

Exit codes: 0 every case passed, 1 one failed, 2 a file was unusable and nothing was run.`,
		Example: `  belay test workflows/ --junit report.xml
  belay test workflows/ --run "small order" --faults
  belay test --from 4471 > workflows/incident.test.yaml`,
		RunE: func(command *cobra.Command, paths []string) error {
			if command.Flags().Changed("from") {
				return explain(writeCase(command, nodes, from, paths))
			}
			request.Paths, request.Nodes = paths, nodes
			return runCases(command, request, junit)
		},
	}
	flags := command.Flags()
	flags.StringVar(&request.Only, "run", "", "run only the cases with this `text` in their names")
	flags.BoolVar(&request.Faults, "faults", false, "run each case again with each call failing in each way, and print what happens")
	flags.BoolVar(&request.AllCalls, "all-calls", false, "as --faults, but try every call of a node, and not just a few")
	flags.StringVar(&junit, "junit", "", "also write the results to a JUnit `file`")
	flags.DurationVar(&request.Patience, "timeout", time.Minute, "the real `time` after which one test run is given up")
	flags.StringVar(&from, "from", "", "print a case made from the execution or dead letter with this `id`, without its secrets")
	urlFlag(command)
	for _, flag := range []string{"run", "faults", "all-calls", "junit", "timeout"} {
		command.MarkFlagsMutuallyExclusive("from", flag)
	}
	return command
}

func writeCase(command *cobra.Command, nodes []node.Spec, from string, paths []string) error {
	if len(paths) > 0 {
		return errors.New("--from prints the case; send it to a file with > NAME.test.yaml")
	}
	id, err := client.ParseID(from)
	if err != nil {
		return err
	}
	server, err := dial(command)
	if err != nil {
		return err
	}
	file, err := recall.Case(command.Context(), server, nodes, id)
	if err == nil {
		_, err = command.OutOrStdout().Write(file)
	}
	return err
}

func runCases(command *cobra.Command, request cases.Request, junit string) error {
	loaded, err := settings.Load(os.Getenv)
	if err != nil {
		return err
	}
	if request.Patience <= 0 {
		return errors.New("--timeout must be more than 0")
	}
	if len(request.Paths) == 0 {
		request.Paths = []string{"."}
	}
	request.Settings, request.Faults = loaded.Settings, request.Faults || request.AllCalls
	// Warnings would be about the faults that the cases ask for.
	slog.SetDefault(telemetry.NewLogger(command.ErrOrStderr(), slog.LevelError, false))

	report, err := cases.Run(command.Context(), request, command.OutOrStdout())
	if command.Context().Err() != nil {
		return failed(errors.New("interrupted"))
	}
	if err != nil {
		return errors.New(terminal.Line(err.Error()))
	}
	if junit != "" {
		if err := writeJUnit(report, junit); err != nil {
			return failed(err)
		}
	}
	return exitIf(report.Failed() > 0)
}

// writeJUnit also makes the file's folder, which a fresh checkout lacks.
func writeJUnit(report cases.Report, path string) error {
	encoded, err := report.JUnit()
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	return os.WriteFile(path, encoded, 0o666)
}
