// Package view works out what an operator sees of an execution, from its summary and its journal.
// The API sends the result, and the console and the CLI lay it out, so all three tell the same.
package view

import (
	"encoding/json"
	"time"

	"github.com/belay-engine/belay/pkg/client"
	"github.com/belay-engine/belay/pkg/engine"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/model/journal"
	"github.com/belay-engine/belay/pkg/pb"
	"github.com/belay-engine/belay/pkg/store/history"
)

// Execution describes an execution without its data.
func Execution(s *pb.Summary) client.Execution {
	return client.Execution{
		ID: client.ID(s.Id), Finished: s.Status == pb.Status_STATUS_SUCCESS, Mode: s.Mode, RetryOf: client.ID(s.RetryOf), Status: client.Status(s.Status.Name()),
		CreatedAt: Time(s.Started), StartedAt: Time(s.Started), StoppedAt: Time(s.Stopped), WaitTill: Time(s.WaitTill),
		WorkflowID: s.WorkflowId, WorkflowVersionID: s.VersionId, WorkflowName: s.WorkflowName, StoredAt: "db", TracingContext: tracingContext(s),
		OriginID: client.ID(s.Origin), ParentID: client.ID(s.Parent),
		HandlerID: client.ID(s.Handler), HandlerOf: client.ID(s.Handles), HandlerProblem: s.HandlerProblem, WaitsFor: waitsFor(s.WaitsFor),
		PausedBy: s.PausedBy, Handled: int(s.Handled), InDoubt: int(s.InDoubt), Node: s.Node, Code: s.ErrorCode, Message: s.ErrorMessage,
		Undone: int(s.Undone), NotUndone: int(s.NotUndone), Labels: s.Labels, AwaitingApproval: int(s.Approvals),
	}
}

func waitsFor(w *pb.WaitsFor) *client.WaitsFor {
	if w == nil {
		return nil
	}
	return &client.WaitsFor{Rule: w.Rule, ExecutionID: client.ID(w.Execution), DeadLetterID: client.ID(w.Letter)}
}

func tracingContext(s *pb.Summary) *client.TracingContext {
	if s.TraceId == "" {
		return nil
	}
	return &client.TracingContext{Traceparent: "00-" + s.TraceId + "-" + s.SpanId + "-01", TraceID: s.TraceId}
}

// Letter describes a dead letter without its data.
func Letter(s *pb.Summary) client.DeadLetter {
	var replay client.ID
	if s.LetterState == pb.LetterState_LETTER_STATE_REPLAYING {
		replay = client.ID(journal.ReplayID(s.Origin, s.Replay+1))
	}
	return client.DeadLetter{
		State: client.LetterState(s.LetterState.Name()), ReplayID: replay,
		ID: client.ID(s.Origin), ExecutionID: client.ID(s.Id), WorkflowID: s.WorkflowId, WorkflowName: s.WorkflowName, VersionID: s.VersionId,
		Mode: s.Mode, Status: client.Status(s.Status.Name()), Node: s.Node, Code: s.ErrorCode, Message: s.ErrorMessage,
		FailedAt: Time(s.Stopped), Replays: int(s.Replay), Kept: int(s.Kept), InDoubt: int(s.InDoubt), Unsettled: int(s.Unsettled),
		HandlerID: client.ID(s.Handler), HandlerProblem: s.HandlerProblem, Undone: int(s.Undone), NotUndone: int(s.NotUndone), Labels: s.Labels,
	}
}

// Group describes the dead letters of one cause.
func Group(g *history.Group) client.Group {
	return client.Group{
		WorkflowID: g.WorkflowID, WorkflowName: g.Latest.WorkflowName, Node: g.Node, Code: g.Code, Message: g.Latest.ErrorMessage,
		Count: g.Count, Unsettled: g.Unsettled, FirstFailedAt: Time(g.Since), LastFailedAt: Time(g.Latest.Stopped),
	}
}

// Write describes a write for the API.
func Write(write engine.Write) client.Effect {
	return client.Effect{Key: write.Key, Place: placeOf(write.Slot), Summary: write.Summary, Repeatable: write.Repeatable, Final: write.Final}
}

func placeOf(slot *pb.Slot) client.Place {
	place := client.Place{Node: slot.Node, Run: int(slot.Run), Item: int(slot.Item)}
	if subNodes := journal.SlotOf(slot).SubNodes(); subNodes != nil {
		place.SubNode = subNodes[len(subNodes)-1]
	}
	return place
}

func failureOf(cause *pb.Error) *client.Failure {
	if cause == nil {
		return nil
	}
	return &client.Failure{Code: cause.Code, Message: cause.Message, Description: cause.Description, Node: cause.Node}
}

// Time reads a stored time, in which 0 stands for none.
func Time(unixNano int64) client.Time {
	if unixNano == 0 {
		return client.Time{}
	}
	return client.Time{Time: time.Unix(0, unixNano)}
}

// JSON gives null for a missing value.
func JSON(value item.Value) json.RawMessage { return item.AppendJSON(nil, value) }

// Each maps a list, and never gives nil, which JSON would write as null.
func Each[From, To any](list []From, convert func(From) To) []To {
	converted := make([]To, len(list))
	for i, element := range list {
		converted[i] = convert(element)
	}
	return converted
}
