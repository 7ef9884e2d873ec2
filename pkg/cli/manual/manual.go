// Package manual runs one workflow from its file, on the engine and the worker
// of a fleet, with stores that last as long as the command.
package manual

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net"
	"time"

	"github.com/belay-engine/belay/pkg/engine"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/model/journal"
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/server"
	"github.com/belay-engine/belay/pkg/server/settings"
)

// Request says what to run. In the paths of files, "-" stands for Stdin.
type Request struct {
	Workflow, Input, ErrorWorkflow, Credentials string
	// Policies, if empty, is the policy file beside Workflow, if there is one.
	Policies string
	// Variables are each KEY=VALUE, and override those of VariablesFile.
	Variables     []string
	VariablesFile string
	// SubWorkflows are files, folders, or ID=FILE for an export that has lost its id.
	SubWorkflows []string
	// Name picks one of a file's several workflows, and Trigger the node to start at.
	Name, Trigger string

	// Approve names the tools' nodes whose calls are approved unasked, or is "*" for all.
	Approve []string

	IgnorePinned, DryRun, Quiet bool
	// Listen is where resume URLs are served.
	Listen string

	Settings settings.Settings
	Nodes    []node.Spec
	Stdin    io.Reader
	Progress io.Writer
}

// InputError means that a file cannot be used, and that nothing was started.
type InputError struct {
	Path  string
	Cause error
}

func (e *InputError) Error() string { return e.Path + ": " + e.Cause.Error() }
func (e *InputError) Unwrap() error { return e.Cause }

// ErrFailed means that the execution failed or was canceled. The progress has said why.
var ErrFailed = errors.New("the execution did not succeed")

// stopsWithin is how long a stopped execution has to say what it left in doubt.
const stopsWithin = 3 * time.Second

// Run returns the JSON of the last node's items, once the execution and all that it
// started have ended. If ctx ends first, it stops them.
func Run(ctx context.Context, request Request) ([]byte, error) {
	job, err := request.prepare()
	if err != nil {
		return nil, err
	}
	watcher := newWatcher(request.Progress, request.Quiet)
	s, err := request.startServer(ctx, watcher)
	if err != nil {
		return nil, err
	}
	defer s.Close()
	plan, err := job.deploy(ctx, s.Catalog, watcher.say)
	if err != nil {
		return nil, err
	}
	if job.policies != nil {
		if err := s.Catalog.SavePolicies(ctx, job.policies); err != nil {
			return nil, err
		}
	}
	trigger := plan.Compiled(job.trigger)
	items, note := job.input.itemsFor(trigger, time.Now().In(s.Scheduler.Environment.Zone(plan)))
	watcher.inputNote = note
	if _, err := s.Scheduler.StartManual(ctx, plan, trigger, items, request.ErrorWorkflow != ""); err != nil {
		return nil, err
	}
	if err := request.newApprover(watcher, s.Operator).run(ctx); err != nil {
		return nil, err
	}
	select {
	case <-watcher.done:
	default:
		if err := cancel(context.WithoutCancel(ctx), s, watcher); err != nil {
			return nil, err
		}
	}
	return watcher.conclude(func(failedAt string) []string { return request.hints(plan, failedAt) })
}

func (r *Request) startServer(ctx context.Context, watcher *watcher) (*server.Server, error) {
	listener, err := net.Listen("tcp", r.Listen)
	if err != nil {
		return nil, err
	}
	options := server.Options{
		Settings: r.Settings, Nodes: r.Nodes, Listener: listener, Transient: true, Observer: watcher,
		Schedules: true, Queues: []string{journal.DefaultQueue}, HandlesErrors: true,
	}
	// Nobody learns the key, so the listener serves resume URLs and nothing else.
	options.APIKey = rand.Text()
	if r.DryRun {
		options.DryRun = watcher.withheld
	}
	s, err := server.Start(ctx, options)
	if err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	return s, nil
}

func cancel(ctx context.Context, s *server.Server, watcher *watcher) error {
	ctx, release := context.WithTimeout(ctx, stopsWithin)
	defer release()
	for _, open := range watcher.open() {
		if err := s.Operator.Stop(ctx, open, engine.Stop{}); err != nil {
			return err
		}
	}
	select {
	case <-watcher.done:
		return nil
	case <-ctx.Done():
		return errors.New("interrupted; a request that was under way may have taken effect")
	}
}

// hints says which flags bear on a failure.
func (r *Request) hints(plan *engine.Plan, failedAt string) (hints []string) {
	if n := plan.Node(failedAt); n != nil && len(n.Credentials) > 0 && r.Credentials == "" {
		hints = append(hints, fmt.Sprintf("%q names a credential; give it with --credentials FILE.", failedAt))
	}
	if r.ErrorWorkflow == "" && plan.Settings.ErrorWorkflow != "" {
		hints = append(hints, "A manual execution starts no error workflow, unless you give --error-workflow FILE.")
	}
	return hints
}

// encodeResult masks secrets, as history does: an API may echo a credential, and this output ends up in logs.
func encodeResult(state *journal.State, indent string) []byte {
	result := item.Array{}
	for _, it := range state.Runs.Result() {
		result = append(result, it.JSON)
	}
	return item.Encoder{Indent: indent, Rewrite: state.Mask.Hide}.Append(nil, result)
}
