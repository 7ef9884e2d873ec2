package console

import (
	"cmp"
	"net/http"
	"slices"
	"strings"

	"github.com/belay-engine/belay/pkg/client"
	"github.com/belay-engine/belay/pkg/pb"
	"github.com/belay-engine/belay/pkg/scheduler"
	"github.com/belay-engine/belay/pkg/store/catalog"
	"github.com/belay-engine/belay/pkg/store/history"
)

type workflowRow struct {
	*pb.Workflow
	// Day counts the executions of the last 24 hours.
	Day     history.Counts
	Letters int
	// Pauses holds its own, and one of every workflow.
	Pauses   []client.Pause
	Webhooks []webhook
}

// HasOwnPause is false if only the pause of every workflow holds it.
func (w workflowRow) HasOwnPause() bool {
	return slices.ContainsFunc(w.Pauses, func(p client.Pause) bool { return p.Target == w.Id })
}

type webhook struct{ Methods, URL string }

type workflows struct {
	Rows  []workflowRow
	Shown window
}

func (c *console) workflowsByName() []*pb.Workflow {
	return slices.SortedStableFunc(slices.Values(c.Catalog.Workflows()), func(a, b *pb.Workflow) int {
		return cmp.Compare(strings.ToLower(a.Name), strings.ToLower(b.Name))
	})
}

func (c *console) workflowRows(r *http.Request, stored ...*pb.Workflow) ([]workflowRow, error) {
	ctx, day := r.Context(), stretchNamed("day")
	outcomes, outcomesErr := c.History.Outcomes(ctx, day.since, day.step, day.steps)
	letters, lettersErr := c.History.CountLetters(ctx)
	pauses, pausesErr := c.pauses(r)
	rows := make([]workflowRow, len(stored))
	for i, w := range stored {
		rows[i] = workflowRow{Workflow: w, Day: outcomes.ByWorkflow[w.Id], Letters: letters[w.Id]}
		for _, p := range pauses {
			if p.Kind == client.PauseWorkflow && (p.Target == w.Id || p.Target == client.EveryWorkflow) {
				rows[i].Pauses = append(rows[i].Pauses, p)
			}
		}
		if w.Published == "" {
			continue
		}
		if plan, err := c.Catalog.Plan(ctx, w.Published); err == nil { // one that no longer compiles serves no webhook
			for _, route := range catalog.Routes(plan) {
				address := c.Catalog.PublicURL() + scheduler.WebhookPath + route.Path
				rows[i].Webhooks = append(rows[i].Webhooks, webhook{strings.Join(route.Node.Program.Webhook.Methods, " "), address})
			}
		}
	}
	return rows, cmp.Or(outcomesErr, lettersErr, pausesErr)
}

func (c *console) workflows(r *http.Request) (page, error) {
	wanted := strings.ToLower(r.URL.Query().Get("name"))
	matching := slices.DeleteFunc(c.workflowsByName(), func(w *pb.Workflow) bool { return !strings.Contains(strings.ToLower(w.Name), wanted) })
	shown := windowOf(r, "from", rowsShown, len(matching), 0)
	rows, err := c.workflowRows(r, matching[shown.Start:shown.End]...)
	return page{template: "workflows", Section: "workflows", Title: "Workflows", Data: workflows{rows, shown}}, err
}

type workflowView struct {
	workflowRow
	// Drawn is the version in the drawing, and History every version, newest first.
	Drawn   string
	Drawing drawing
	History []*pb.Version
	Holding []countedPause
	// DaySince is where the day begins that it counts.
	DaySince client.Time
}

func (c *console) workflow(r *http.Request) (page, error) {
	stored, err := c.Catalog.Workflow(r.PathValue("id"))
	if err != nil {
		return page{}, err
	}
	rows, err := c.workflowRows(r, stored)
	if err != nil {
		return page{}, err
	}
	view := workflowView{workflowRow: rows[0], Drawn: cmp.Or(r.URL.Query().Get("version"), stored.Published, catalog.Saved(stored))}
	if view.Holding, err = c.countPauses(r, view.Pauses); err != nil {
		return page{}, err
	}
	view.DaySince = stretchNamed("day").Since()
	view.History = slices.Clone(stored.Versions)
	slices.Reverse(view.History)
	view.Drawing, err = c.draw(r.Context(), view.Drawn, nil)
	return page{template: "workflow", Section: "workflows", Title: stored.Name, Data: view}, err
}
