package migrate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/belay-engine/belay/pkg/client"
	"github.com/belay-engine/belay/pkg/model/item"
)

// publishWithin bounds the publishing, which may create helpers in n8n.
const publishWithin = 5 * time.Minute

// Switch follows Copy. For each selected workflow that n8n's triggers start, it
// turns n8n's off and then Belay's on, and undoes both if either fails. When ctx
// ends, the workflow in hand is still brought to one side or the other.
func (m *Mover) Switch(ctx context.Context, entries []*Entry) {
	after, unknown := m.outlook(ctx, entries)
	for _, e := range callersFirst(entries) {
		if !e.isToSwitch() || e.Outcome != Copied {
			continue
		}
		err := unknown
		if err == nil {
			err = m.check(ctx, e, after)
		}
		if err != nil {
			e.end(Failed, fmt.Errorf("not switched: %w", err))
		} else {
			e.end(m.switchOver(context.WithoutCancel(ctx), e))
		}
		after.onBelay[e], after.leaving[e] = e.Outcome == Switched, e.Outcome == Switched
	}
}

// outlook asks Belay what it holds and runs.
func (m *Mover) outlook(ctx context.Context, entries []*Entry) (outlook, error) {
	held, err := HeldBy(ctx, m.To)
	after := outlookOf(slices.DeleteFunc(slices.Clone(entries), func(e *Entry) bool { return e.Outcome != Copied }), held)
	if err != nil {
		return after, err
	}
	for _, e := range callersFirst(entries) {
		present, err := m.To.Workflow(ctx, e.ID)
		if err != nil && !errors.Is(err, client.ErrNotFound) {
			return after, fmt.Errorf("asking Belay: %w", err)
		}
		after.onBelay[e] = after.onBelay[e] || present.Active
	}
	return after, nil
}

// check finds what it can while the workflow still runs in n8n.
func (m *Mover) check(ctx context.Context, e *Entry, after outlook) error {
	if err := after.checkCallers(e); err != nil {
		return err
	}
	var exports []*item.Object
	for _, needed := range reachable([]*Entry{e}) {
		if needed.Outcome == Failed {
			return fmt.Errorf("it refers to workflow %q, which failed", needed.Name)
		}
		if needed.Outcome != Copied {
			continue
		}
		if err := m.checkRuns(needed, needed.export(), after.held); err != nil {
			return err
		}
		exports = append(exports, needed.export())
	}
	if err := m.apply(ctx, client.ApplyRequest{Publish: true, DryRun: true}, exports...); err != nil {
		return fmt.Errorf("checking it with Belay: %w", err)
	}
	current, err := m.From.Workflow(ctx, e.ID)
	if err != nil {
		return fmt.Errorf("asking n8n: %w", err)
	}
	if !current.Active || current.Source.Text("activeVersionId") != e.original.Source.Text("activeVersionId") {
		return errors.New("it has just been changed in n8n")
	}
	return nil
}

// checkRuns finds what Belay would accept, and then fail on.
func (m *Mover) checkRuns(e *Entry, export *item.Object, held Credentials) error {
	return cmp.Or(e.checkCredentials(held, m.N8NCredentials), e.checkCalled(held), e.checkStaticData(export))
}

func (m *Mover) switchOver(ctx context.Context, e *Entry) (Outcome, error) {
	if _, err := m.From.Deactivate(ctx, e.ID); err != nil {
		return m.reactivate(ctx, e, fmt.Errorf("deactivating it in n8n: %w", err))
	}
	export, err := m.finalExport(ctx, e)
	if err != nil {
		return m.reactivate(ctx, e, fmt.Errorf("reading its static data: %w", err))
	}
	bounded, cancel := context.WithTimeout(ctx, publishWithin)
	defer cancel()
	if err = m.apply(bounded, client.ApplyRequest{Publish: true}, export); err == nil {
		return Switched, nil
	}
	cause := fmt.Errorf("publishing it in Belay: %w", err)
	if mayHaveWorked(err) {
		if err := m.persist(ctx, func(ctx context.Context) error { return errorOf(m.To.Unpublish(ctx, e.ID)) }); err != nil {
			const advice = "%w. It is inactive in n8n, and Belay does not say whether it is published: once Belay answers, run `belay workflows publish %s`"
			return Unsettled, fmt.Errorf(advice, cause, e.ID)
		}
	}
	return m.reactivate(ctx, e, cause)
}

// finalExport holds the static data as n8n's last execution left it.
func (m *Mover) finalExport(ctx context.Context, e *Entry) (*item.Object, error) {
	export := e.export()
	if strings.Contains(item.JSON(export.Get("nodes")), "getWorkflowStaticData") {
		if err := m.persist(ctx, func(ctx context.Context) error { return m.idle(ctx, e) }); err != nil {
			return nil, err
		}
	}
	final, err := m.From.Workflow(ctx, e.ID)
	return export.Set("staticData", final.Source.Get("staticData")), err
}

func (m *Mover) idle(ctx context.Context, e *Entry) error {
	for running, err := range m.From.Executions(ctx, e.ID, "running") {
		if err == nil {
			err = fmt.Errorf("execution %s is still running in n8n, and may yet change it", running.ID)
		}
		return err
	}
	return nil
}

// reactivate names the version, since n8n would otherwise publish the draft.
func (m *Mover) reactivate(ctx context.Context, e *Entry, cause error) (Outcome, error) {
	err := m.persist(ctx, func(ctx context.Context) error {
		if current, err := m.From.Workflow(ctx, e.ID); err == nil && current.Active {
			return nil
		}
		return errorOf(m.From.ActivateVersion(ctx, e.ID, e.original.Source.Text("activeVersionId")))
	})
	if err != nil {
		return Unsettled, fmt.Errorf("%w. It may now run nowhere, so activate it in n8n by hand: %w", cause, err)
	}
	return Failed, fmt.Errorf("%w. It is active in n8n, as before", cause)
}

// mayHaveWorked is false for a request that was refused, or never sent.
func mayHaveWorked(err error) bool {
	if refusal, ok := errors.AsType[*client.Error](err); ok {
		return refusal.Status >= http.StatusInternalServerError
	}
	failure, ok := errors.AsType[*net.OpError](err)
	return !ok || failure.Op != "dial"
}

// persist repeats a step until it works, or returns its last error when patience runs out.
func (m *Mover) persist(ctx context.Context, step func(context.Context) error) error {
	deadline := time.Now().Add(m.Patience)
	ctx, cancel := context.WithDeadline(ctx, deadline.Add(time.Minute))
	defer cancel()
	for pause := 50 * time.Millisecond; ; pause = min(2*pause, time.Second) {
		if err := step(ctx); err == nil || time.Now().After(deadline) {
			return err
		}
		time.Sleep(pause)
	}
}

func errorOf[T any](_ T, err error) error { return err }
