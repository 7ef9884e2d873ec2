package cli

import (
	"github.com/spf13/cobra"

	"github.com/belay-engine/belay/pkg/cli/terminal"
	"github.com/belay-engine/belay/pkg/client"
	"github.com/belay-engine/belay/pkg/model/credential"
	"github.com/belay-engine/belay/pkg/model/item"
)

func credentialsCommand() *cobra.Command {
	return remoteGroup(&cobra.Command{Use: "credentials", Short: "List, import and delete credentials, and rotate their key"},
		remoteCommand("list", "List credentials", cobra.NoArgs, nil, listCredentials),
		importCommand(),
		remoteCommand("delete ID", "Delete a credential", cobra.ExactArgs(1), credentialIDs, deleteCredential),
		remoteCommand("rotate-key", "Encrypt every credential with a fresh key, under the present BELAY_ENCRYPTION_KEY", cobra.NoArgs, nil, rotateKey),
	)
}

func listCredentials(r *remote, _ []string) error {
	return presentList(r, r.Credentials(r.ctx), 0, "ID,NAME,TYPE,UPDATED", func(c client.Credential) []string {
		return []string{c.ID, c.Name, c.Type, moment(c.UpdatedAt)}
	})
}

func importCommand() *cobra.Command {
	var request client.ImportRequest
	short := "Import what `n8n export:credentials --decrypted` wrote, keeping the ids"
	command := remoteCommand("import PATH...", short, cobra.MinimumNArgs(1), nil, func(r *remote, paths []string) error {
		sources, err := readSources(r, paths, func(_ string, data []byte) (int, error) {
			exports, err := credential.ReadExport(data)
			for _, e := range exports {
				request.Credentials = append(request.Credentials, client.NewCredential{ID: e.ID, Name: e.Name, Type: e.Type, Data: item.AppendJSON(nil, e.Data)})
			}
			return len(exports), err
		})
		if err != nil {
			return err
		}
		changes, err := r.Import(r.ctx, request)
		if err != nil {
			return sources.blame(r, err)
		}
		return presentChanges(r, changes, request.DryRun)
	})
	command.ValidArgsFunction = nil
	command.Flags().BoolVar(&request.DryRun, "dry-run", false, "say what would change, and change nothing")
	return command
}

func deleteCredential(r *remote, args []string) error {
	deleted, err := r.DeleteCredential(r.ctx, args[0])
	if err != nil {
		return err
	}
	return present(r, deleted, func() { r.say("Deleted %s.", titled(deleted.Name, deleted.ID)) })
}

func rotateKey(r *remote, _ []string) error {
	rotated, err := r.RotateKey(r.ctx)
	if err != nil {
		return err
	}
	return present(r, rotated, func() {
		r.say("Encrypted %s with a fresh key. BELAY_ENCRYPTION_KEY_PREVIOUS is no longer needed.", terminal.Counted(rotated.Credentials, "credential"))
	})
}
