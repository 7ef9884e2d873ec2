package migrate

import (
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
	"github.com/belay-engine/belay/pkg/model/workflow"
	"github.com/belay-engine/belay/pkg/n8n/delegate"
	"github.com/belay-engine/belay/pkg/node"
)

// publishWithin bounds the publishing, which may create helpers in n8n.
const publishWithin = 5 * time.Minute

// Switch follows Copy. For each selected workflow that n8n's triggers start, it
// turns n8n's off and then Belay's on, and undoes both if either fails. When ctx
// ends, the workflow in hand is still brought to one side or the other.
func (m *Mover) Switch(ctx context.Context, entries []*Entry) {
	for _, e := range entries {
		if !e.Selected || !e.Active || !e.startsItself() || e.Outcome != Copied {
			continue
		}
		if err := m.check(ctx, e); err != nil {
			e.end(Failed, fmt.Errorf("not switched: %w", err))
			continue
		}
		e.end(m.switchOver(context.WithoutCancel(ctx), e))
	}
}

// check finds what it can while the workflow still runs in n8n.
func (m *Mover) check(ctx context.Context, e *Entry) error {
	var held []client.Credential
	for credential, err := range m.To.Credentials(ctx) {
		if err != nil {
			return fmt.Errorf("listing Belay's credentials: %w", err)
		}
		held = append(held, credential)
	}
	var exports []*item.Object
	for _, needed := range reachable([]*Entry{e}) {
		if needed.Outcome == Failed {
			return fmt.Errorf("it refers to workflow %q, which failed", needed.Name)
		}
		if needed.Outcome != Copied {
			continue
		}
		if err := m.checkCredentials(needed, held); err != nil {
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

func (m *Mover) checkCredentials(e *Entry, held []client.Credential) error {
	for _, n := range e.nodes() {
		// Only Belay can check a caller of its own webhook.
		guards := n.Program.Trigger != node.NoTrigger || n.Program.Webhook != nil
		if e.plan.RunsInN8n(n.Node) || m.N8NCredentials && !guards || guards && !authenticates(n.Node) {
			continue
		}
		for credentialType, ref := range n.Credentials {
			matches := func(c client.Credential) bool {
				return c.Type == credentialType && (c.ID == ref.ID || c.Name == ref.Name)
			}
			if !slices.ContainsFunc(held, matches) {
				return fmt.Errorf("node %q of %q needs the %s credential %q, which Belay lacks", n.Name, e.Name, credentialType, ref.Name)
			}
		}
	}
	return nil
}

func authenticates(n *workflow.Node) bool {
	method := n.Parameters.Text("authentication") + n.Parameters.Text("incomingAuthentication")
	return method != "" && method != "none"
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
	if len(e.Forwarded) > 0 {
		export.Set("settings", item.AsObject(export.Get("settings")).Clone().Set(delegate.ForwardSetting, item.Bool(true)))
	}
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
