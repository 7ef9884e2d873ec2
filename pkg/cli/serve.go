package cli

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/spf13/cobra"

	"github.com/belay-engine/belay/pkg/model/journal"
	"github.com/belay-engine/belay/pkg/n8n"
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/server"
	"github.com/belay-engine/belay/pkg/server/settings"
	"github.com/belay-engine/belay/pkg/telemetry"
)

const (
	defaultListen  = "127.0.0.1:5678"
	defaultDataDir = ".belay"
)

func serveCommand(nodes []node.Spec) *cobra.Command {
	options := server.Options{Nodes: nodes, Schedules: true, Queues: []string{journal.DefaultQueue}, HandlesErrors: true}
	command := daemon("serve", "Run everything in one process, on embedded storage", defaultListen, &options)
	command.Flags().StringVar(&options.DataDir, "data", defaultDataDir, "the `folder` that holds all data")
	eventsListen := command.Flags().String("events-listen", "", "the `address` at which NATS clients may publish events; a bare port is on 127.0.0.1")
	command.PreRunE = func(*cobra.Command, []string) (err error) {
		if options.DataDir == "" {
			return errors.New("--data must name a folder")
		}
		if address := *eventsListen; address != "" {
			if port := strings.TrimPrefix(address, ":"); !strings.Contains(port, ":") { // every interface has to be asked for by name
				address = "127.0.0.1:" + port
			}
			options.EventsListener, err = net.Listen("tcp", address)
		}
		return failed(err)
	}
	return command
}

// Scheduler returns the scheduler command.
func Scheduler(nodes []node.Spec) *cobra.Command {
	return daemon("scheduler", "Serve webhooks and the API, and enqueue tasks for workers", defaultListen, &server.Options{Nodes: nodes, Schedules: true})
}

// Worker returns the worker command.
func Worker(nodes []node.Spec) *cobra.Command {
	return workerCommand(nodes, "", journal.DefaultQueue)
}

// QueueWorker is Worker for a program that, unless its flags say otherwise, works on one queue and nothing else.
func QueueWorker(nodes []node.Spec, queue string) *cobra.Command {
	return workerCommand(nodes, "tasks", queue)
}

func workerCommand(nodes []node.Spec, defaultRole, defaultQueue string) *cobra.Command {
	options := server.Options{Nodes: nodes}
	command := daemon("worker", "Run node tasks and error workflows", "127.0.0.1:5679", &options)
	role := command.Flags().String("role", defaultRole, "tasks or errors; empty for both")
	command.Flags().StringSliceVar(&options.Queues, "queues", []string{defaultQueue}, "the task `queues` to work on")
	command.PreRunE = func(*cobra.Command, []string) error {
		if *role != "" && *role != "tasks" && *role != "errors" {
			return fmt.Errorf("--role must be tasks or errors, not %q", *role)
		}
		for _, queue := range options.Queues {
			if !regexp.MustCompile(`^[\w-]+$`).MatchString(queue) {
				return fmt.Errorf("a queue's name is letters, digits, '-' and '_', not %q", queue)
			}
		}
		if options.HandlesErrors = *role != "tasks"; *role == "errors" {
			options.Queues = nil
		}
		return nil
	}
	return command
}

func daemon(name, short, listen string, options *server.Options) *cobra.Command {
	command := &cobra.Command{Use: name, Short: short, Args: cobra.NoArgs}
	command.Flags().StringVar(&listen, "listen", listen, "the `address` to listen on")
	var adminListen string
	if options.Schedules {
		command.Flags().StringVar(&adminListen, "admin-listen", "", "the `address` for the API, the console and metrics (default: that of --listen)")
	}
	command.RunE = func(command *cobra.Command, _ []string) (err error) {
		if options.Settings, err = settings.Load(os.Getenv); err != nil {
			return err
		}
		slog.SetDefault(telemetry.NewLogger(command.ErrOrStderr(), options.LogLevel, options.LogJSON))
		go paceCollector(command.Context(), options.Memory())
		if options.ProfileListen != "" {
			stop, err := serveProfiles(options.ProfileListen)
			if err != nil {
				return failed(err)
			}
			defer stop()
		}
		if options.Listener, err = listenBesideN8n(command.Context(), "--listen", listen); err != nil {
			return failed(err)
		}
		defer options.Listener.Close()
		if adminListen != "" {
			if options.AdminListener, err = listenBesideN8n(command.Context(), "--admin-listen", adminListen); err != nil {
				return failed(err)
			}
			defer options.AdminListener.Close()
		}
		return failed(runDaemon(command.Context(), *options))
	}
	return command
}

// listenBesideN8n looks before it binds: some systems would let Belay take loopback's callers from an n8n that listens on every interface.
func listenBesideN8n(ctx context.Context, flag, address string) (net.Listener, error) {
	if n8n.AnswersAt(ctx, "http://"+address) {
		return nil, fmt.Errorf("n8n is listening on %s; give Belay another port with %s, and tell its commands with BELAY_URL", address, flag)
	}
	return net.Listen("tcp", address)
}

func runDaemon(ctx context.Context, options server.Options) error {
	s, err := server.Start(ctx, options)
	if err != nil {
		return err
	}
	details := []any{"listen", options.Listener.Addr().String()}
	if options.AdminListener != nil {
		details = append(details, "admin_listen", options.AdminListener.Addr().String())
	}
	if options.DataDir != "" && options.APIKey == "" {
		details = append(details, "api_key_file", filepath.Join(options.DataDir, server.APIKeyFile))
	}
	if options.EventsListener != nil {
		details = append(details, "events_listen", options.EventsListener.Addr().String())
		if options.Events.Password == "" {
			details = append(details, "events_password_file", filepath.Join(options.DataDir, server.EventsPasswordFile))
		}
	}
	slog.Info("ready", details...)
	<-ctx.Done()
	slog.Info("draining")
	s.Shutdown(context.WithoutCancel(ctx))
	return nil
}
