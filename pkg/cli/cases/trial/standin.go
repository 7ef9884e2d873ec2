package trial

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"slices"
	"syscall"
	"time"

	"github.com/belay-engine/belay/pkg/cli/cases/casefile"
	"github.com/belay-engine/belay/pkg/model/fault"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/model/journal"
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/node/nodetype"
	"github.com/belay-engine/belay/pkg/node/outbound"
	"github.com/belay-engine/belay/pkg/store/streams"
	"github.com/belay-engine/belay/pkg/worker/runner"
)

// usualTimeout is how long a call times out after, if it is not HTTP and so has no setting for that.
const usualTimeout = time.Minute

// standIn is the other side of one operation.
type standIn struct {
	runner.Outgoing
	world *world
	shift *shift
	// latest is its latest request. Redirects and challenges make several.
	latest *Call
}

// standIn implements runner.StandIn.
func (w *world) standIn(call runner.Outgoing) func(context.Context, string) ([]byte, error) {
	s := &standIn{Outgoing: call, world: w}
	w.locked(func() { s.shift = w.shift })
	w.awaitTurn(beforeGates, call)
	return s.send
}

func (s *standIn) send(ctx context.Context, key string) (result []byte, err error) {
	if s.OverHTTP {
		result, err = s.Send(outbound.WithStandIn(ctx, func(request *http.Request) (*http.Response, error) { return s.overHTTP(request, key) }), key)
	} else {
		result, err = s.pretend(ctx, key)
	}
	if s.latest != nil {
		s.world.locked(func() { s.latest.Succeeded = err == nil && !s.shift.crashed })
	}
	return result, err
}

func (s *standIn) newCall(key string) *Call {
	slot, root := journal.SlotOf(s.Wanted.Slot), s.Start.Root
	call := &Call{
		Place: Place{s.Plan.Name, s.Node.Name}, Slot: slot, Operation: journal.Key(root, slot, 0), Chain: root, Via: s.Start.Parent.GetSlot().GetNode(),
		Summary: s.Summary, Host: s.Host, Effect: node.Effect(s.Wanted.Effect), Key: key,
		InErrorWorkflow: s.Start.HandlerDepth > 0, InUndo: s.Wanted.Undo != 0 || s.Start.ServesUndo, IsTurn: isModel(s.Node),
	}
	named := slices.ContainsFunc(s.world.trial.AlertNodes, func(name casefile.Name) bool { return call.Is(name.Text) })
	tellsOfFailure := call.InErrorWorkflow && !nodetype.Has(s.Node.Node, nodetype.Store|nodetype.Database)
	call.IsAlert = named || call.Effect != node.Read && (tellsOfFailure || nodetype.Has(s.Node.Node, nodetype.Messenger))
	return call
}

// exchange gets a request its answer, and lets the time pass that it takes. It fails as the connection would.
func (s *standIn) exchange(ctx context.Context, call *Call) error {
	s.latest = call
	s.world.awaitTurn(beforeAnswer, s.Outgoing)
	s.world.answer(call, s.shift)
	answer := call.Answer
	streams.Pause(ctx, answer.After)
	switch {
	case answer.Trouble == casefile.Crash:
		s.world.crash(s.shift)
	case answer.Trouble == casefile.Timeout && s.OverHTTP:
		<-ctx.Done()
	case answer.Trouble == casefile.Timeout:
		streams.Pause(ctx, usualTimeout)
	}
	s.world.haltIfCrashed(s.shift)
	troubles := map[casefile.Trouble]error{
		casefile.Timeout: os.ErrDeadlineExceeded, casefile.Dropped: syscall.ECONNRESET, casefile.Unreachable: syscall.ECONNREFUSED,
	}
	return cmp.Or(context.Cause(ctx), troubles[answer.Trouble])
}

func (s *standIn) overHTTP(request *http.Request, key string) (*http.Response, error) {
	call := s.newCall(key)
	call.Method, call.URL, call.Header = request.Method, request.URL, request.Header
	if s.latest != nil { // a redirect may lead elsewhere
		call.Host = net.JoinHostPort(request.URL.Hostname(), request.URL.Port())
	}
	if request.Body != nil {
		call.Body, _ = io.ReadAll(request.Body) // it is in memory
	}
	call.CarriesKey = bytes.Contains(fmt.Append(slices.Clip(call.Body), call.URL, call.Header), []byte(key))
	if err := s.exchange(request.Context(), call); err != nil {
		return nil, err
	}
	status, content := call.Answer.Status, call.Answer.Content
	switch {
	case content.Body != nil || content.Raw != nil || status == http.StatusNoContent:
	case status < http.StatusMultipleChoices:
		content.Body = item.NewObject(1).Set("ok", item.Bool(true)) // Slack and Telegram take nothing less for a success
	default:
		content.Raw = []byte(http.StatusText(status))
	}
	body := content.Bytes()
	return &http.Response{
		StatusCode: status, Status: fmt.Sprint(status, " ", http.StatusText(status)), Header: headersOf(content),
		Body: io.NopCloser(bytes.NewReader(body)), ContentLength: int64(len(body)),
	}, nil
}

// headersOf adds the Content-Type that a body shows, unless the case gives one.
func headersOf(content casefile.Content) http.Header {
	header := content.Header.Clone()
	if header == nil {
		header = http.Header{}
	}
	if body := content.Bytes(); len(body) > 0 && header["Content-Type"] == nil {
		header.Set("Content-Type", http.DetectContentType(body))
		if json.Valid(body) {
			header.Set("Content-Type", "application/json")
		}
	}
	return header
}

func (s *standIn) pretend(ctx context.Context, key string) ([]byte, error) {
	call := s.newCall(key)
	call.Body = bytes.Join(s.Request, []byte("\n"))
	var reply node.Reply
	if err := s.exchange(ctx, call); err != nil {
		reply.Lost = outbound.NetworkFailure(cmp.Or(s.Host, s.Summary), usualTimeout, err, outbound.DeliveryOf(err))
	} else {
		answer := call.Answer
		reply = node.Reply{Status: answer.Status, Code: answer.Code, Body: answer.Body, Output: answer.Output}
		if answer.Raw != nil {
			reply.Body, _ = item.ParseFile(answer.Raw) // nil if it is only a message
		}
		said, _ := answer.Body.(item.String)
		reply.Message = cmp.Or(string(said), string(answer.Bytes()), http.StatusText(answer.Status))
	}
	if s.Pretend != nil {
		return s.Pretend(key, reply)
	}
	return plainResult(reply)
}

// plainResult is Pretend for an operation that has none.
func plainResult(reply node.Reply) ([]byte, error) {
	switch {
	case reply.Lost != nil:
		return nil, reply.Lost
	case reply.Failed():
		failure := fault.New(cmp.Or(fault.Code(reply.Code), fault.NodeFailed), "%s", reply.Message)
		failure.Status, failure.Delivery = reply.Status, fault.Refused
		return nil, failure
	case reply.Body == nil:
		return nil, nil
	}
	return item.AppendJSON(nil, reply.Body), nil
}
