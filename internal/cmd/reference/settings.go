package main

import (
	"strings"

	"github.com/belay-engine/belay/pkg/server/settings"
)

func settingsPage() string {
	p := newPage("Settings", "pkg/server/settings")
	p.paragraph("`belay run`, `belay serve`, `scheduler` and `worker` read these environment variables when they start, and name every one that is wrong. " +
		"Give all the processes of a fleet the same values.")
	p.paragraph("Write a size as `16MiB` and a time as `30s` or `24h`. The `EXECUTIONS_` variables take whole seconds, as in n8n. " +
		"A `BELAY_MAX_` variable is a limit on what its row describes.")
	p.paragraph("A secret can come from a file, such as a mounted Docker or Kubernetes secret: add `_FILE` to the variable's name, and give the path. " +
		"This works for `" + strings.Join(settings.SecretNames(), "`, `") + "`, in the CLI too. A file that is missing or empty is an error.")
	p.table("Variable", "Default", "Meaning")
	defaults := settings.Defaults()
	for _, variable := range defaults.Variables(func(string) string { return "" }) {
		p.row(code(variable.Name), code(variable.Value.Show()), variable.Doc)
	}
	return p.String()
}
