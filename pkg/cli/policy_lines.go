package cli

import (
	"io"
	"slices"
	"strconv"

	"github.com/belay-engine/belay/pkg/client"
)

func printLines(out io.Writer, rules []client.Rule) {
	var totals, lines [][]string
	for _, rule := range rules {
		state := rule.Executions
		if state == nil {
			continue
		}
		totals = append(totals, []string{rule.Name, strconv.Itoa(state.Open), strconv.Itoa(state.Waiting), strconv.Itoa(state.HeldKeys), strconv.Itoa(state.SkippedTicks)})
		for _, line := range state.Lines {
			lines = append(lines, []string{rule.Name, line.WorkflowName, line.Key, strconv.Itoa(line.Waiting), line.DeadLetterID.String()})
		}
	}
	printSection(out, "Executions", "RULE,OPEN,WAITING,HELD KEYS,SKIPPED TICKS", totals, slices.Clone)
	printSection(out, "Keys that are held or have executions waiting", "RULE,WORKFLOW,KEY,WAITING,HELD BY LETTER", lines, slices.Clone)
}
