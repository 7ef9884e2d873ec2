package cli

import (
	"github.com/spf13/cobra"

	"github.com/belay-engine/belay/pkg/client"
)

func keysCommand() *cobra.Command {
	return remoteGroup(&cobra.Command{Use: "keys", Short: "Create, list and revoke API keys"},
		createKeyCommand(),
		remoteCommand("list", "List the named keys", cobra.NoArgs, nil, listKeys),
		remoteCommand("revoke NAME", "Revoke a key and end its console sessions", cobra.ExactArgs(1), nil, revokeKey),
	)
}

func createKeyCommand() *cobra.Command {
	var role string
	command := remoteCommand("create NAME", "Create a key and print it", cobra.ExactArgs(1), nil, func(r *remote, args []string) error {
		key, err := r.CreateKey(r.ctx, client.KeyRequest{Name: args[0], Role: role})
		if err != nil {
			return err
		}
		return present(r, key, func() {
			r.say("%s", key.Secret)
			r.note("The key %s may %s. Keep it now: it cannot be shown again.", key.Name, key.Role)
		})
	})
	command.Flags().StringVar(&role, "role", "read", "what the key may do: read, operate or administer")
	return command
}

func listKeys(r *remote, _ []string) error {
	return presentList(r, r.Keys(r.ctx), 0, "NAME,ROLE,CREATED,BY", func(key client.Key) []string {
		return []string{key.Name, key.Role, moment(key.CreatedAt), key.CreatedBy}
	})
}

func revokeKey(r *remote, args []string) error {
	key, err := r.RevokeKey(r.ctx, args[0])
	if err != nil {
		return err
	}
	return present(r, key, func() { r.say("Revoked %s.", key.Name) })
}
