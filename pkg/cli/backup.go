package cli

import (
	"errors"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"github.com/belay-engine/belay/pkg/cli/terminal"
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/server"
	"github.com/belay-engine/belay/pkg/server/settings"
	"github.com/belay-engine/belay/pkg/store/backup"
	"github.com/belay-engine/belay/pkg/telemetry"
)

func backupCommand() *cobra.Command {
	command := remoteCommand("backup FILE", "Copy all that a running Belay has stored", cobra.ExactArgs(1), nil, takeBackup)
	command.Long = `Copy all that a running Belay has stored to a file, or with "-" to standard output.

Work goes on meanwhile. The file takes the place of an earlier one only once it is
whole. It does not hold the encryption key, without which it cannot be restored.`
	command.Example = `  belay backup "belay-$(date +%F).backup"`
	command.ValidArgsFunction = nil
	return remoteGroup(command)
}

func takeBackup(r *remote, args []string) (err error) {
	var contents backup.Contents
	download := func(to io.Writer) error {
		body, err := r.Backup(r.ctx)
		if err != nil {
			return err
		}
		defer body.Close()
		contents, err = backup.Verify(io.TeeReader(body, to))
		return failed(err)
	}
	if args[0] == "-" {
		err, r.out = download(r.out), r.notes
	} else {
		err = replaceFile(args[0], download)
	}
	if err != nil {
		return err
	}
	return present(r, contents, func() {
		r.say("Backed up %s, %s and %s.", terminal.Counted(contents.Open, "open execution"), terminal.Counted(contents.Queued, "queued task"), terminal.Counted(contents.Ended, "ended execution"))
		r.note("Keep the encryption key apart from it; a restore needs both.")
	})
}

// replaceFile leaves the path as it was unless write succeeds. Only the owner can read the new file.
func replaceFile(path string, write func(io.Writer) error) error {
	file, err := os.CreateTemp(filepath.Dir(path), filepath.Base(path)+".part-")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	if err := write(file); err != nil {
		_ = file.Close()
		return err
	}
	if err := errors.Join(file.Sync(), file.Close()); err != nil {
		return failed(err)
	}
	return failed(os.Rename(file.Name(), path))
}

func restoreCommand(nodes []node.Spec) *cobra.Command {
	options := server.Options{Nodes: nodes}
	command := &cobra.Command{
		Use: "restore FILE", Short: "Fill new stores from a backup, with all work paused", Args: cobra.ExactArgs(1),
		Long: `Fill new stores from a backup: the folder that --data names, for belay serve, or
else the empty NATS and Redis of BELAY_NATS_URL and BELAY_REDIS_URL. Start Belay afterwards.

It needs the backup's encryption key, in BELAY_ENCRYPTION_KEY or in the folder's file
encryption-key. All work is paused until belay resume all.`,
		Example: `  belay restore belay.backup --data /var/lib/belay`,
	}
	command.Flags().StringVar(&options.DataDir, "data", "", "the new `folder` for belay serve")
	command.Flags().Bool("json", false, "print JSON, for scripts")
	command.RunE = func(command *cobra.Command, args []string) (err error) {
		if options.Settings, err = settings.Load(os.Getenv); err != nil {
			return err
		}
		slog.SetDefault(telemetry.NewLogger(command.ErrOrStderr(), options.LogLevel, options.LogJSON))
		file, err := os.Open(args[0])
		if err != nil {
			return err
		}
		defer file.Close()
		restored, err := server.Restore(command.Context(), options, file)
		if errors.Is(err, backup.ErrUnusable) {
			return err
		}
		if err != nil {
			return failed(err)
		}
		r := printer(command)
		defer r.note(pausedAfterRestore)
		return present(r, restored, func() {
			r.say("Restored the backup of %s, with %s, %s and %s.", restored.Began.Format(time.RFC3339),
				terminal.Counted(restored.Unfinished, "unfinished execution"), terminal.Counted(restored.Ended, "ended execution"), terminal.Counted(restored.Events, "waiting event"))
		})
	}
	return command
}

const pausedAfterRestore = "All work is paused. Unfinished executions may have gone on after the backup, and would repeat those writes. " +
	"Start Belay, stop the executions that must not run again, and then run `belay resume all`."
