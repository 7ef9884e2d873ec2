package operator

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/belay-engine/belay/pkg/model/capacity"
	"github.com/belay-engine/belay/pkg/model/journal"
	"github.com/belay-engine/belay/pkg/pb"
	"github.com/belay-engine/belay/pkg/scheduler"
	"github.com/belay-engine/belay/pkg/store/history"
)

// ErrNotAsked means that no call waits for the approval that a request names.
var ErrNotAsked = errors.New("no call waits for that approval")

// Question is a tool's call that waits for an operator.
type Question struct {
	Execution *pb.Summary
	Call      *pb.Operation
}

// Questions returns those of one execution.
func (o *Operator) Questions(ctx context.Context, executionID uint64) (questions []Question, err error) {
	record, err := o.Executions.Begun(ctx, executionID, true)
	if err != nil || record.Summary.Status.Ended() {
		return nil, err
	}
	if err := capacity.Reserve(ctx, journal.LoadedSize(record.Journal)); err != nil {
		return nil, err
	}
	state, err := journal.Load(record.Journal, nil) // without the keyring, secrets stay masked
	if err != nil {
		return nil, err
	}
	for _, call := range state.Unanswered() {
		questions = append(questions, Question{record.Summary, call})
	}
	return questions, nil
}

// Question finds a call by the id of its approval.
func (o *Operator) Question(ctx context.Context, id string) (Question, error) {
	number, _, _ := strings.Cut(id, "-")
	executionID, err := strconv.ParseUint(number, 10, 63)
	if err != nil {
		return Question{}, fmt.Errorf("%w: an approval's id begins with that of its execution", history.ErrNotFound)
	}
	questions, err := o.Questions(ctx, executionID)
	if err != nil {
		return Question{}, err
	}
	for _, question := range questions {
		if question.Call.Approval.Id == id {
			return question, nil
		}
	}
	return Question{}, fmt.Errorf("%w: it has been answered, its time is up, or its execution has ended", ErrNotAsked)
}

// Decision is an operator's word on a tool's call.
type Decision struct {
	Approves   bool
	By, Reason string
}

// Decide reports whether no worker has answered yet. The worker decides who came first, so of two operators only one is told that it worked.
func (o *Operator) Decide(ctx context.Context, question Question, decision Decision) (pending bool, err error) {
	word := &pb.Resumption{Approval: question.Call.Approval.Id, Approves: decision.Approves, By: decision.By, Reason: decision.Reason, At: time.Now().UnixNano()}
	tooLate := fmt.Errorf("%w: it has just been answered, or its time is up", ErrNotAsked)
	return o.tell(ctx, question.Execution, &pb.Signal{Slot: question.Call.Slot, Resumption: word}, tooLate)
}

// tell gives an execution an operator's word, and reports whether no worker has answered yet.
func (o *Operator) tell(ctx context.Context, execution *pb.Summary, signal *pb.Signal, tooLate error) (pending bool, err error) {
	ctx, cancel := context.WithTimeout(ctx, resumePatience)
	defer cancel()
	taken, err := o.Dispatcher.EndWait(ctx, execution, signal)
	switch {
	case errors.Is(err, scheduler.ErrUnanswered):
		return true, nil
	case err == nil && !taken:
		return false, tooLate
	}
	return false, err
}
