package cli

import (
	"fmt"
	"io"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/belay-engine/belay/pkg/cli/terminal"
	"github.com/belay-engine/belay/pkg/client"
)

// cellWidth is how many characters a table's cell may have. --json gives the whole text.
const cellWidth = 100

func cell(text string) string {
	if text == "" {
		return "-"
	}
	return terminal.Cell(cut(text, cellWidth))
}

func cut(text string, width int) string {
	if runes := []rune(text); len(runes) > width {
		return string(runes[:width-1]) + "…"
	}
	return text
}

func columns(out io.Writer) *tabwriter.Writer { return tabwriter.NewWriter(out, 0, 0, 2, ' ', 0) }

// printTable prints nothing for no rows. Commas divide the heading.
func printTable[T any](out io.Writer, heading string, rows []T, cells func(T) []string) {
	if len(rows) == 0 {
		return
	}
	table := columns(out)
	fmt.Fprintln(table, strings.ReplaceAll(heading, ",", "\t"))
	for _, row := range rows {
		texts := cells(row)
		for i, text := range texts {
			texts[i] = cell(text)
		}
		fmt.Fprintln(table, strings.Join(texts, "\t"))
	}
	_ = table.Flush() // there is nowhere left to report to
}

// sectionRows is how many rows a section shows.
const sectionRows = 20

// printSection prints a titled table, if it has rows.
func printSection[T any](out io.Writer, title, heading string, rows []T, cells func(T) []string) {
	if len(rows) == 0 {
		return
	}
	fmt.Fprintf(out, "\n%s\n", title)
	if printTable(out, heading, rows[:min(len(rows), sectionRows)], cells); len(rows) > sectionRows {
		fmt.Fprintf(out, "… and %d more; --json lists all\n", len(rows)-sectionRows)
	}
}

// fact is a label and its value.
type fact [2]string

// printFacts leaves out those with no value.
func printFacts(out io.Writer, facts []fact) {
	table := columns(out)
	for _, f := range facts {
		if f[1] != "" {
			fmt.Fprintf(table, "%s:\t%s\n", f[0], terminal.Cell(f[1]))
		}
	}
	_ = table.Flush() // there is nowhere left to report to
}

func moment(t client.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.Local().Format(time.DateTime)
}

// positive is empty for 0.
func positive(n int) string {
	if n == 0 {
		return ""
	}
	return strconv.Itoa(n)
}

func yesOrNo(yes bool) string {
	if yes {
		return "yes"
	}
	return "no"
}

// titled is a name with its id.
func titled(name, id string) string { return strings.TrimSpace(name + " (" + id + ")") }
