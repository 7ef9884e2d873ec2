package engine

import (
	"fmt"
	"slices"

	"github.com/belay-engine/belay/pkg/model/credential"
	"github.com/belay-engine/belay/pkg/model/fault"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/model/journal"
	"github.com/belay-engine/belay/pkg/model/policy"
	"github.com/belay-engine/belay/pkg/pb"
)

// MayCall returns why a workflow's settings do not let another one run it, or nil.
func (p *Plan) MayCall(callerID string) error {
	listed := slices.Contains(p.Settings.CallerIDs, callerID)
	closed := p.Settings.CallerPolicy == "none" || p.Settings.CallerPolicy == "workflowsFromAList" && !listed
	if closed && p.ID != callerID {
		return fmt.Errorf("the settings of workflow %q do not let this workflow call it", p.Name)
	}
	return nil
}

// ChildStart opens the sub-workflow of an operation. The rest of the start comes from its draft.
func ChildStart(state *journal.State, op *pb.Operation, limits *policy.Limits) (*pb.Start, error) {
	parent := state.Start
	if int(parent.Depth) >= limits.ChildDepth {
		return nil, fault.Fatal(fault.Limit, "sub-workflows are nested deeper than the limit of %d (BELAY_MAX_CHILD_DEPTH)", limits.ChildDepth)
	}
	start := &pb.Start{
		Id: op.Child, Root: state.Key(op), Mode: journal.ModeChild, Queue: parent.Queue, Manual: parent.Manual,
		Parent: &pb.Parent{Id: parent.Id, Queue: parent.Queue}, Depth: parent.Depth + 1, HandlerDepth: parent.HandlerDepth,
		Ancestors:  append(slices.Clip(parent.Ancestors), &pb.Ancestor{Id: parent.Id, WorkflowId: parent.WorkflowId}),
		ServesUndo: parent.ServesUndo || op.Undo != 0,
	}
	if op.Kind == pb.Operation_KIND_CHILD {
		start.Parent.Slot, start.Deadline = op.Slot, UnixNano(state.Deadline)
		start.ServesModel = parent.ServesModel || op.Slot.Path != ""
		start.LinesAbove = slices.Concat(parent.LinesAbove, parent.Lines)
	}
	return start, nil
}

// ChildID returns the sub-workflow that an intent starts. Each try of an awaited one is an execution
// of its own. One that nobody awaits depends on the key alone, so it starts once however often it is sent.
func ChildID(state *journal.State, intent *pb.Operation) uint64 {
	if intent.Kind == pb.Operation_KIND_DETACHED_CHILD {
		return journal.ChildID(state.Key(intent), 0, 0)
	}
	return journal.ChildID(state.Key(intent), state.Start.Id, intent.Try)
}

// FailedChild returns the state of the sub-workflow that an operation's last try left behind, with its journal, or nil.
func FailedChild(op *pb.Operation, keyring *credential.Keyring) (*journal.State, []byte, error) {
	if op.SealedResult == nil {
		return nil, nil, nil
	}
	var result pb.ChildResult
	if err := keyring.OpenMessage(op.SealedResult, &result); err != nil || result.Journal == nil {
		return nil, nil, err
	}
	state, err := journal.Load(result.Journal, keyring)
	return state, result.Journal, err
}

// ResumesChild reports whether a replay that has begun will take up the failed sub-workflow of an operation.
func ResumesChild(state *journal.State, op *pb.Operation) bool {
	slot := journal.SlotOf(op.Slot)
	passed := int(slot.Run) < len(state.Runs.Of(slot.Node)) && !op.InDoubt && !state.IsKept(slot)
	return op.Kind == pb.Operation_KIND_CHILD && op.State == pb.Operation_STATE_FAILED && !passed
}

// IsLost reports whether an ended execution's progress was lost, so that nothing says what it had done.
func IsLost(state *journal.State) bool { return state.End.Error.GetCode() == string(fault.StateLost) }

// ChildReplay returns how a failed sub-workflow goes on when its parent tries it again. A parent that unwinds has it undo its writes.
func ChildReplay(state *journal.State, op *pb.Operation, failed *pb.Start) *pb.Replay {
	parent, asked := state.Start, state.Start.Replay
	replay := &pb.Replay{Undo: state.Unwind != nil && op.Undo == 0, Of: failed.Id, OnChange: asked.GetOnChange(), Published: asked.GetPublished(), Settled: StandingWords(asked)}
	if failed.Parent.GetId() != parent.Id { // an operator's other words are on earlier tries only
		replay.Settled = asked.GetSettled()
	}
	return replay
}

// ChildResultOf returns what an ended sub-workflow tells its parent. Its journal must be compact.
func ChildResultOf(plan *Plan, state *journal.State, compact []byte) *pb.ChildResult {
	result := &pb.ChildResult{Secrets: state.Mask.Texts(), PausedFor: int64(state.PausedFor)}
	if state.Start.ServesModel {
		result.LostAnswers = lostAnswersOfChild(state)
	}
	failure := state.Mask.DecodeError(state.End.Error)
	if failure == nil {
		items := returnedItems(plan, state.Runs)
		result.Items, result.Origins = journal.EncodeItems(items), origins(state.Runs, items)
		for _, op := range state.Operations() {
			if isOwnWrite(op) {
				result.BusinessKeys = append(result.BusinessKeys, businessKeysOf(op)...)
			}
		}
		return result
	}
	// What ended the child is an ordinary failure of its parent's node. But a retry would
	// undo an operator's stop, and would multiply a broken limit at each level.
	failure.Permanent = failure.Permanent || failure.Code == fault.Limit || IsStop(failure.Code) || state.Start.Replay.GetUndo()
	failure.Fatal = failure.Code == fault.StateLost || failure.Code == fault.TokenLimit // each further try would get the tokens anew
	failure.Delivery, failure.Detail = fault.Answered, nil
	var unmasked *journal.Mask
	summary := state.Summary("")
	result.Error, result.Journal = unmasked.EncodeError(failure), compact
	result.InDoubt, result.Unsettled = summary.InDoubt > 0, summary.Unsettled > 0
	result.NeedsLetter = failure.Code == fault.Halted || summary.Kept > 0
	result.Undos = state.AllUndos()
	return result
}

// Answered is the state of an operation whose sub-workflow has reported, or whose wait a call has ended.
func Answered(op *pb.Operation, result *pb.ChildResult, sealed []byte, mask *journal.Mask) *pb.Operation {
	if result.Error == nil {
		succeeded := Succeeded(op, sealed)
		succeeded.BusinessKeysBelow, succeeded.LostAnswers = result.BusinessKeys, result.LostAnswers
		return succeeded
	}
	var unmasked *journal.Mask
	next := Failed(op, mask.EncodeError(unmasked.DecodeError(result.Error)))
	next.SealedResult, next.InDoubt, next.Repeatable, next.NeedsLetter = sealed, result.InDoubt, !result.Unsettled, result.NeedsLetter
	next.HasUndosBelow, next.LostAnswers = len(result.Undos) > 0, result.LostAnswers
	return next
}

func returnedItems(plan *Plan, runs *journal.Runs) []item.Item {
	if trigger := plan.Compiled(runs.All()[0].Node); trigger != nil && trigger.Program.ReturnsAllRuns {
		return runs.ResultOfAllRuns()
	}
	return runs.Result()
}

// origins finds the trigger's item behind each of a child's last items, so that lineage crosses the call.
func origins(runs *journal.Runs, items []item.Item) []int32 {
	indexes := make([]int32, len(items))
	for i, it := range items {
		indexes[i] = -1
		if origin, err := runs.Ancestor(it, runs.All()[0].Node); err == nil {
			indexes[i] = origin.Index
		}
	}
	return indexes
}
