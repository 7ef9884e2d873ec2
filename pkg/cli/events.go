package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"os"

	"github.com/nats-io/nats.go"
	"github.com/spf13/cobra"
	"google.golang.org/protobuf/encoding/protojson"

	"github.com/belay-engine/belay/pkg/pb"
	"github.com/belay-engine/belay/pkg/server"
	"github.com/belay-engine/belay/pkg/server/settings"
	"github.com/belay-engine/belay/pkg/store/streams"
)

func eventsCommand() *cobra.Command {
	var wanted streams.Subscription
	command := &cobra.Command{
		Use:   "events",
		Short: "Print each execution that ends, as a line of JSON",
		Long: `Print each execution that ends, as a line of JSON: the message belay.v1.Summary.

This reads a fleet's NATS, with the BELAY_NATS_* variables, and needs no API key.
An execution can be printed twice, so tell repeats by "id".`,
		Args: cobra.NoArgs,
	}
	flags := command.Flags()
	address := flags.String("nats-url", "", "the NATS `servers` (default $BELAY_NATS_URL)")
	inbox := flags.String("inbox", "_INBOX", "the `prefix` of the subjects that this NATS user may subscribe to")
	count := flags.Uint("count", 0, "stop after this `number` of lines")
	flags.BoolVar(&wanted.Failures, "failed", false, "print only what becomes a dead letter")
	flags.BoolVar(&wanted.FromStart, "all", false, "begin with the oldest that is kept")
	flags.StringVar(&wanted.Durable, "durable", "", "go on from where the last command with this `name` stopped")
	command.RunE = func(command *cobra.Command, _ []string) error {
		loaded, err := settings.Load(os.Getenv)
		if err != nil {
			return err
		}
		options, err := server.NATSOptions(loaded)
		if err != nil {
			return err
		}
		conn, err := nats.Connect(cmp.Or(*address, loaded.NATS.URL), append(options, nats.MaxReconnects(-1), nats.CustomInboxPrefix(*inbox))...)
		if err != nil {
			return failed(err)
		}
		defer conn.Close()
		ctx, stop := context.WithCancel(command.Context())
		defer stop()
		lines, printed := json.NewEncoder(command.OutOrStdout()), uint(0)
		lines.SetEscapeHTML(false)
		err = streams.Subscribe(ctx, conn, wanted, func(summary *pb.Summary) error {
			line, err := protojson.Marshal(summary)
			if err == nil {
				err = lines.Encode(json.RawMessage(line))
			}
			if printed++; printed == *count && err == nil {
				stop()
			}
			return err
		})
		if ctx.Err() != nil {
			err = conn.Flush() // the last acknowledgements
		}
		return failed(err)
	}
	return command
}
