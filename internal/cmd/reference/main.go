// Reference writes the pages of docs/ that come from the code: the nodes and the settings.
package main

import (
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strings"

	"github.com/belay-engine/belay/pkg/nodes"
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: reference DOCS-FOLDER")
	}
	for name, text := range pages() {
		if err := os.WriteFile(filepath.Join(os.Args[1], name), []byte(text), 0o644); err != nil {
			log.Fatal(err)
		}
	}
}

func pages() map[string]string {
	return map[string]string{"nodes.md": nodesPage(nodes.All()), "settings.md": settingsPage()}
}

// page is Markdown in the making.
type page struct{ strings.Builder }

func newPage(title, source string) *page {
	p := &page{}
	fmt.Fprintf(p, "<!-- Written by `make generate` from %s. Do not edit. -->\n", source)
	p.paragraph("# %s", title)
	return p
}

func (p *page) paragraph(format string, args ...any) { fmt.Fprintf(p, "\n"+format+"\n", args...) }

func (p *page) table(columns ...string) {
	p.WriteString("\n")
	p.row(columns...)
	p.WriteString(strings.Repeat("|---", len(columns)) + "|\n")
}

func (p *page) row(cells ...string) {
	for _, cell := range cells {
		p.WriteString("| " + strings.NewReplacer("|", `\|`, "\n", " ").Replace(cell) + " ")
	}
	p.WriteString("|\n")
}

// code sets each text that is not empty as code.
func code(texts ...string) string {
	var spans []string
	for _, text := range texts {
		if text != "" {
			spans = append(spans, "`"+text+"`")
		}
	}
	return strings.Join(spans, ", ")
}
