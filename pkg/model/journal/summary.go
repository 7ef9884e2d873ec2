package journal

import (
	"cmp"
	"encoding/hex"
	"errors"
	"strings"

	"github.com/belay-engine/belay/pkg/model/fault"
	"github.com/belay-engine/belay/pkg/pb"
)

const summaryMessageBytes = 500

// Summary describes the execution as it stands.
func (s *State) Summary(workflowName string) *pb.Summary {
	start := s.Start
	summary := &pb.Summary{
		Id: start.Id, WorkflowId: start.WorkflowId, WorkflowName: shorten(workflowName), VersionId: start.VersionId, Mode: start.Mode,
		Status: pb.Status_STATUS_RUNNING, Started: start.Started, Queue: start.Queue,
		Origin: start.Origin, Replay: start.Replay.GetNumber(), RetryOf: start.Replay.GetOf(),
		Parent: start.Parent.GetId(), Handles: start.Handles, Handled: uint32(s.Handled), Ancestors: start.Ancestors,
		Labels: s.Labels, Ordered: len(start.Lines) > 0, Approvals: uint32(len(s.unanswered)),
	}
	if span := start.Trace.GetSpan(); span.Sampled() {
		summary.TraceId, summary.SpanId = hex.EncodeToString(span.TraceId), hex.EncodeToString(span.SpanId)
	}
	if s.End != nil {
		s.summarizeEnd(summary)
	} else if s.Park != nil {
		summarizePark(summary, s.Park)
	}
	return summary
}

func summarizePark(summary *pb.Summary, park *pb.Park) {
	switch {
	case park.Kind == pb.Park_KIND_PAUSED:
		summary.Status, summary.PausedBy, summary.PausedPark = pb.Status_STATUS_WAITING, park.PausedBy, park.Number
	case park.Kind == pb.Park_KIND_HAND_OVER, park.Kind == pb.Park_KIND_CHILD && park.ChildPausedBy == "":
	case park.ForWake:
		summary.Status = pb.Status_STATUS_WAITING
	default:
		summary.Status, summary.WaitTill = pb.Status_STATUS_WAITING, park.Until
	}
}

// AtOnce is the Until of a park that only hands the execution to another worker.
const AtOnce = 1

func (s *State) summarizeEnd(summary *pb.Summary) {
	end := s.End
	summary.Status, summary.Stopped, summary.HandlerProblem = end.Status, end.At, end.HandlerProblem
	summary.Node, summary.ErrorCode, summary.ErrorMessage = shorten(end.Node), shorten(end.Error.GetCode()), shorten(end.Error.GetMessage())
	if end.HandlerVersionId != "" {
		summary.Handler = ErrorWorkflowID(summary.Id, end.At)
	}
	for _, op := range s.operations {
		if !op.InDoubt {
			continue
		}
		summary.InDoubt++
		if !op.Repeatable {
			summary.Unsettled++
		}
		if summary.Node == "" && end.Status != pb.Status_STATUS_ERROR {
			summary.Node, summary.ErrorCode = shorten(op.Slot.Node), string(fault.OutcomeUnknown)
			summary.ErrorMessage = shorten(op.Summary + " may or may not have taken effect")
		}
	}
	for _, undo := range s.AllUndos() {
		if undo.State == pb.Undo_STATE_DONE {
			summary.Undone++
			continue
		}
		if summary.NotUndone++; summary.ErrorCode == "" {
			summary.Node, summary.ErrorCode, summary.ErrorMessage = shorten(undo.Slot.Node), string(fault.UndoFailed), shorten(undo.Error.GetMessage())
		}
	}
	if summary.Kept = uint32(len(s.kept)); summary.Kept > 0 && summary.Node == "" && end.Status == pb.Status_STATUS_SUCCESS {
		run := s.kept[s.Kept()[0]]
		summary.Node, summary.ErrorCode, summary.ErrorMessage = shorten(run.Node), shorten(run.Kept.Code), run.Kept.Message
	}
}

func shorten(text string) string {
	if len(text) <= summaryMessageBytes {
		return text
	}
	return strings.ToValidUTF8(text[:summaryMessageBytes], "") + "…"
}

// QueuedSummary describes the execution that a first task's journal opens, without reading its items.
func QueuedSummary(encoded []byte) (*pb.Summary, error) {
	var whole pb.Journal
	if err := pb.DecodeSharing(encoded, &whole); err != nil {
		return nil, err
	}
	var s State
	for _, entry := range whole.Entries {
		s.Start = cmp.Or(entry.GetStart(), s.Start)
		if labels := entry.GetLabels(); labels != nil {
			s.addLabels(labels.Values)
		}
		if customData, _ := s.Mask.DecodeObject(entry.GetRun().GetCustomData()); customData != nil {
			s.addLabels(s.freshLabels(customData))
		}
	}
	if s.Start == nil {
		return nil, errors.New("the journal is empty")
	}
	summary := s.Summary("")
	summary.Status = pb.Status_STATUS_NEW
	return summary, nil
}
