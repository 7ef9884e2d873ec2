package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/belay-engine/belay/pkg/cli/terminal"
	"github.com/belay-engine/belay/pkg/client"
	"github.com/belay-engine/belay/pkg/n8n"
	"github.com/belay-engine/belay/pkg/server"
	"github.com/belay-engine/belay/pkg/server/settings"
)

// remote is one use of a command that talks to a server.
type remote struct {
	*client.Client
	ctx context.Context
	in  io.Reader
	// out takes the result, and notes all that a script should not have to read.
	out, notes io.Writer
	asJSON     bool
}

// remoteGroup adds the flags that say which server the commands talk to, and how they print.
func remoteGroup(group *cobra.Command, commands ...*cobra.Command) *cobra.Command {
	urlFlag(group)
	group.PersistentFlags().Bool("json", false, "print JSON, for scripts")
	group.AddCommand(commands...)
	if group.RunE == nil { // so that a misspelt command fails
		group.Args, group.RunE = cobra.NoArgs, func(command *cobra.Command, _ []string) error { return command.Help() }
	}
	return group
}

func urlFlag(command *cobra.Command) {
	command.PersistentFlags().String("url", "", "the server's `address` (default $BELAY_URL, or http://"+defaultListen+")")
}

// remoteCommand returns a command of a remoteGroup. Complete, if set, offers its arguments.
func remoteCommand(use, short string, args cobra.PositionalArgs, complete offers, run func(*remote, []string) error) *cobra.Command {
	return &cobra.Command{
		Use: use, Short: short, Args: args, ValidArgsFunction: complete.completion,
		RunE: func(command *cobra.Command, args []string) error {
			r, err := connect(command)
			if err == nil {
				err = run(r, args)
			}
			return explain(err)
		},
	}
}

// explain gives an error its exit code, and makes it safe to print.
func explain(err error) error {
	if _, coded := errors.AsType[exitError](err); coded || err == nil {
		return err
	}
	code, message := exitUnusable, err.Error()
	if unreachable, ok := errors.AsType[*url.Error](err); ok {
		code, message = exitFailed, fmt.Sprintf("the server did not answer: %v; is --url or BELAY_URL right?", unreachable.Err)
	} else if errors.Is(err, client.ErrUnauthorized) {
		code, message = exitFailed, "the server refused the API key; set BELAY_API_KEY to the one that it runs with"
	} else if _, refused := errors.AsType[*client.Error](err); refused && !errors.Is(err, client.ErrInvalid) {
		code = exitFailed
	}
	return exitError{code, errors.New(terminal.Line(message))}
}

func connect(command *cobra.Command) (r *remote, err error) {
	r = printer(command)
	r.Client, err = dial(command)
	return r, err
}

func dial(command *cobra.Command) (*client.Client, error) {
	address := cmp.Or(command.Flag("url").Value.String(), os.Getenv("BELAY_URL"), "http://"+defaultListen)
	key, err := settings.Read(os.Getenv, "BELAY_API_KEY")
	if err != nil {
		return nil, err
	}
	key = cmp.Or(key, localKey(address))
	c, err := client.New(address, key)
	if err != nil {
		return nil, err
	}
	// n8n has the same port and the same API, and with its key a command would act on it.
	if n8n.AnswersAt(command.Context(), address) {
		return nil, failed(fmt.Errorf("the server at %s is n8n, not Belay; give Belay's address with --url or BELAY_URL", hostOf(address)))
	}
	if key == "" {
		return nil, errors.New("set BELAY_API_KEY, or run this in the folder where `belay serve` keeps " + defaultDataDir)
	}
	return c, nil
}

// hostOf leaves out the password that a URL may hold.
func hostOf(address string) string {
	if parsed, err := url.Parse(address); err == nil {
		return parsed.Host
	}
	return ""
}

// printer returns a remote without a server, which can only read and print.
func printer(command *cobra.Command) *remote {
	return &remote{nil, command.Context(), command.InOrStdin(), command.OutOrStdout(), command.ErrOrStderr(), command.Flag("json").Value.String() == "true"}
}

// localKey returns the key that `belay serve` stored here, or "". It is never sent to another machine.
func localKey(address string) string {
	parsed, err := url.Parse(address)
	if err != nil || parsed.Hostname() != "localhost" && !net.ParseIP(parsed.Hostname()).IsLoopback() {
		return ""
	}
	stored, _ := os.ReadFile(filepath.Join(defaultDataDir, server.APIKeyFile)) // with no file, there is no key
	return strings.TrimSpace(string(stored))
}

// present prints a result: as JSON, or by the function for people.
func present[T any](r *remote, result T, forPeople func()) error {
	if !r.asJSON {
		forPeople()
		return nil
	}
	encoder := json.NewEncoder(r.out)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return failed(encoder.Encode(result))
}

// presentList prints at most limit rows of a list; 0 means all.
func presentList[T any](r *remote, list iter.Seq2[T, error], limit int, heading string, cells func(T) []string) error {
	rows, more := []T{}, false
	for row, err := range list {
		if err != nil {
			return err
		}
		if more = limit > 0 && len(rows) == limit; more {
			break
		}
		rows = append(rows, row)
	}
	if more {
		defer r.note("There are more than these %d; --limit 0 lists all.", limit)
	}
	return present(r, rows, func() {
		if printTable(r.out, heading, rows, cells); len(rows) == 0 {
			r.note("There are none.")
		}
	})
}

// say prints a line of the result.
func (r *remote) say(format string, args ...any) {
	fmt.Fprintln(r.out, terminal.Line(fmt.Sprintf(format, args...)))
}

func (r *remote) note(format string, args ...any) {
	fmt.Fprintln(r.notes, terminal.Line(fmt.Sprintf(format, args...)))
}

// read returns a file's content, or standard input for "-".
func (r *remote) read(path string) ([]byte, error) {
	if path == "-" {
		return io.ReadAll(r.in)
	}
	return os.ReadFile(path)
}

// byID adapts a command whose argument is an execution's or a dead letter's id.
func byID(run func(*remote, client.ID) error) func(*remote, []string) error {
	return func(r *remote, args []string) error {
		id, err := client.ParseID(args[0])
		if err != nil {
			return err
		}
		return run(r, id)
	}
}
