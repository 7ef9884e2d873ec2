package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/belay-engine/belay/pkg/client"
)

func auditCommand() *cobra.Command {
	var limit int
	command := remoteCommand("audit", "List who changed or replayed what, the latest first", cobra.NoArgs, nil, func(r *remote, _ []string) error {
		return presentList(r, r.Audit(r.ctx), limit, "TIME,KEY,VIA,REQUEST,STATUS,RESULT,OPTIONS", func(e client.AuditEntry) []string {
			return []string{moment(e.At), e.Key, e.Via, e.Request, positive(e.Status), e.Result, strings.TrimPrefix(string(e.Options), "{}")}
		})
	})
	command.Flags().IntVar(&limit, "limit", 50, "the most entries to list; 0 lists all")
	return remoteGroup(command)
}
