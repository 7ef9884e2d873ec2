package console

import (
	"cmp"
	"context"
	"maps"
	"net/http"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/belay-engine/belay/pkg/client"
	"github.com/belay-engine/belay/pkg/model/journal"
	"github.com/belay-engine/belay/pkg/operator/view"
	"github.com/belay-engine/belay/pkg/pb"
	"github.com/belay-engine/belay/pkg/store/history"
)

const (
	rollCallLasts = 200 * time.Millisecond
	failingShown  = 10
)

type overview struct {
	Chart   chart
	Failing []failingWorkflow
	Queues  []queue
	Workers []*pb.Presence
	Limits  limits
	// Tasks counts those that are queued or running.
	Tasks, Letters int
	Waiting        history.Count
	HasWorkflows   bool
}

type failingWorkflow struct {
	history.Counts
	ID     string
	Latest client.Execution
}

type queue struct {
	Name           string
	Tasks, Workers int
	Oldest         time.Duration
}

func (c *console) overview(r *http.Request) (page, error) {
	seen := overview{HasWorkflows: len(c.Catalog.Workflows()) > 0}
	reads, ctx := errgroup.WithContext(r.Context())
	reads.Go(func() error { return c.readFleet(ctx, &seen) })
	reads.Go(func() error { return c.readOutcomes(ctx, &seen, stretchNamed(r.URL.Query().Get("range"))) })
	reads.Go(func() (err error) {
		seen.Waiting, err = c.History.Count(ctx, history.Filter{Statuses: []pb.Status{pb.Status_STATUS_WAITING}})
		return err
	})
	reads.Go(func() error {
		letters, err := c.History.CountLetters(ctx)
		for _, count := range letters {
			seen.Letters += count
		}
		return err
	})
	reads.Go(func() (err error) {
		seen.Limits, err = c.readLimits(r)
		return err
	})
	err := reads.Wait()
	return page{template: "overview", Section: "overview", Title: "Overview", Live: true, Data: seen}, err
}

func (c *console) readOutcomes(ctx context.Context, seen *overview, shown stretch) error {
	outcomes, err := c.History.Outcomes(ctx, shown.since, shown.step, shown.steps)
	if err != nil {
		return err
	}
	seen.Chart = chartOf(shown, outcomes.Steps)
	var failing []failingWorkflow
	for id, counts := range outcomes.ByWorkflow {
		if counts.Failed > 0 {
			failing = append(failing, failingWorkflow{Counts: counts, ID: id})
		}
	}
	slices.SortFunc(failing, func(a, b failingWorkflow) int {
		return cmp.Or(cmp.Compare(b.Failed, a.Failed), cmp.Compare(a.ID, b.ID))
	})
	for _, workflow := range failing[:min(len(failing), failingShown)] {
		found, err := c.History.List(ctx, history.Filter{WorkflowID: workflow.ID, Statuses: []pb.Status{pb.Status_STATUS_ERROR}}, 1)
		if err != nil {
			return err
		}
		for _, workflow.Latest = range view.Each(found.Summaries, view.Execution) {
			seen.Failing = append(seen.Failing, workflow)
		}
	}
	return nil
}

func (c *console) readFleet(ctx context.Context, seen *overview) (err error) {
	if seen.Workers, err = c.Streams.RollCall(ctx, rollCallLasts); err != nil {
		return err
	}
	slices.SortFunc(seen.Workers, func(a, b *pb.Presence) int { return cmp.Or(cmp.Compare(a.Host, b.Host), cmp.Compare(a.Pid, b.Pid)) })
	backlog, err := c.Streams.Backlog(ctx)
	if err != nil {
		return err
	}
	workers := map[string]int{journal.DefaultQueue: 0}
	for name := range backlog {
		workers[name] = 0
	}
	for _, worker := range seen.Workers {
		for _, name := range worker.Queues {
			if _, shown := workers[name]; shown {
				workers[name]++
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(workers)) {
		q := queue{Name: name, Tasks: backlog[name], Workers: workers[name]}
		if q.Tasks > 0 {
			if q.Oldest, err = c.Streams.OldestTask(ctx, name); err != nil {
				return err
			}
		}
		seen.Queues, seen.Tasks = append(seen.Queues, q), seen.Tasks+q.Tasks
	}
	return nil
}
