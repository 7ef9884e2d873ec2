// Demo runs the report example through a retry, a fallback and a failure, and checks each outcome.
package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http/httptest"
	"os"
	"os/exec"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"github.com/belay-engine/belay/examples"
	"github.com/belay-engine/belay/internal/exampleapi"
)

type scene struct {
	title, input string
	// What must come of it.
	exitCode int
	output   string
	chat     []string
}

func scenes() []scene {
	return []scene{
		{title: "Retry: the activity service fails twice, and then answers.", input: "report-busy", output: `"complete": true`},
		{title: "Fallback: the service stays down, so the report goes out and says what it lacks.", input: "report-down", output: `"complete": false`},
		{
			title: "Failure: a report without a title stops the run, and the error workflow tells someone.", input: "report-untitled",
			exitCode: 1, chat: []string{"Weekly report failed at Refuse Report: The report for team steady has no title."},
		},
	}
}

func main() {
	if len(os.Args) != 2 {
		fmt.Fprintln(os.Stderr, "usage: demo ABSOLUTE-PATH-OF-BELAY")
		os.Exit(2)
	}
	if err := demo(os.Args[1]); err != nil {
		fmt.Fprintln(os.Stderr, "demo:", err)
		os.Exit(1)
	}
}

func demo(belay string) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	api := &exampleapi.API{}
	server := httptest.NewServer(api)
	defer server.Close()
	folder, err := os.MkdirTemp("", "belay-demo-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(folder)
	if err := examples.Copy(folder, server.Listener.Addr().String()); err != nil {
		return err
	}
	for i, s := range scenes() {
		fmt.Printf("\n%d. %s\n\n", i+1, s.title)
		if err := s.play(ctx, belay, folder, api); err != nil {
			return fmt.Errorf("step %d: %w", i+1, err)
		}
	}
	fmt.Println("\nAll three ended as they should. examples/README.md shows how to run these and more yourself.")
	return nil
}

func (s scene) play(ctx context.Context, belay, folder string, api *exampleapi.API) error {
	args := []string{"run", "workflows/report.json", "--input", "inputs/" + s.input + ".json", "--error-workflow", "workflows/report-failures.json"}
	fmt.Println("$ belay", strings.Join(args, " "))
	var output bytes.Buffer
	command := exec.CommandContext(ctx, belay, args...)
	command.Dir, command.Stdout, command.Stderr = folder, io.MultiWriter(os.Stdout, &output), os.Stdout
	err := command.Run()
	if _, ran := errors.AsType[*exec.ExitError](err); err != nil && !ran {
		return err
	}
	switch code := command.ProcessState.ExitCode(); {
	case code != s.exitCode:
		return fmt.Errorf("belay exited with %d, not %d", code, s.exitCode)
	case !strings.Contains(output.String(), s.output):
		return fmt.Errorf("the output lacks %s", s.output)
	case !slices.Equal(api.Chat(), s.chat):
		return fmt.Errorf("the chat got %q, not %q", api.Chat(), s.chat)
	}
	return nil
}
