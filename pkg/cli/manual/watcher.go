package manual

import (
	"fmt"
	"io"
	"strings"
	"sync"
	"time"

	"github.com/belay-engine/belay/pkg/cli/terminal"
	"github.com/belay-engine/belay/pkg/engine"
	"github.com/belay-engine/belay/pkg/model/journal"
	"github.com/belay-engine/belay/pkg/operator"
	"github.com/belay-engine/belay/pkg/operator/view"
	"github.com/belay-engine/belay/pkg/pb"
	"github.com/belay-engine/belay/pkg/worker/runner"
)

// mostTries is how many tries of one node's run are shown, so that a large batch does not bury the rest.
const mostTries = 100

// watcher prints progress, and knows when an execution and all that it started have ended. It is a runner.Observer.
type watcher struct {
	out   io.Writer
	quiet bool
	// inputNote is set before the execution starts.
	inputNote string
	done      chan struct{}
	// asking tells that there are questions.
	asking chan struct{}

	mu         sync.Mutex
	main       *watched
	executions map[uint64]*watched
	// unended also holds an error workflow that is due and not yet drafted.
	unended map[uint64]*pb.Summary
	// unsent counts the writes of a dry run.
	unsent int
	// questions are the calls that are still to be answered. Asked holds the ids of all that have been among them.
	questions []operator.Question
	asked     map[string]bool
}

// watched is one execution.
type watched struct {
	start *pb.Start
	// batch is true once a node has given several items, from when a try names its item.
	batch bool
	// tries counts those of the unfinished node.
	tries int
	// announced is the wait that was last shown.
	announced string
	ended     *runner.Runner
}

func newWatcher(out io.Writer, quiet bool) *watcher {
	return &watcher{
		out: out, quiet: quiet, done: make(chan struct{}), asking: make(chan struct{}, 1),
		executions: map[uint64]*watched{}, unended: map[uint64]*pb.Summary{}, asked: map[string]bool{},
	}
}

// step prints a line of progress, indented by how deeply its execution is nested.
func (w *watcher) step(start *pb.Start, format string, args ...any) {
	if !w.quiet {
		w.say(strings.Repeat("    ", int(start.Depth))+format, args...)
	}
}

func (w *watcher) say(format string, args ...any) {
	fmt.Fprintln(w.out, terminal.Line(fmt.Sprintf(format, args...)))
}

func (w *watcher) Drafted(r *runner.Runner) {
	w.mu.Lock()
	defer w.mu.Unlock()
	start := r.State.Start
	if w.executions[start.Id] != nil {
		return
	}
	e, note := &watched{start: start}, ""
	w.executions[start.Id], w.unended[start.Id] = e, &pb.Summary{Id: start.Id, Queue: start.Queue}
	if w.main == nil {
		w.main, note = e, w.inputNote
	}
	if start.Replay != nil {
		w.step(start, "%s %q resumes", role(start), r.Plan.Name)
		return
	}
	w.step(start, "%s %q", role(start), r.Plan.Name)
	trigger := r.State.Runs.Last()
	w.showRun(e, r.Plan.Compiled(trigger.Node), trigger, r.State.Mask, note)
}

func (w *watcher) Tried(start *pb.Start, n *engine.Node, try *pb.Attempt) {
	w.mu.Lock()
	defer w.mu.Unlock()
	e := w.executions[start.Id]
	if try.Error != nil && !try.Retried {
		if try.Slot.Path != "" {
			return // the line of the sub-node's call says it
		}
		if try.Try == 1 && n.Stops(new(journal.Mask).DecodeError(try.Error)) && !e.batch {
			return // the node's own line says it all
		}
	}
	if e.tries++; e.tries <= mostTries {
		w.step(start, "  %s", describeTry(n, try, e.batch))
	}
}

func (w *watcher) Called(start *pb.Start, call *pb.SubCall) {
	w.mu.Lock()
	defer w.mu.Unlock()
	e := w.executions[start.Id]
	if e.tries++; e.tries <= mostTries {
		w.step(start, "    %s", describeCall(view.Call(call), e.batch))
	}
}

func (w *watcher) Ran(start *pb.Start, n *engine.Node, run *journal.Run, mask *journal.Mask) {
	w.mu.Lock()
	defer w.mu.Unlock()
	e, note := w.executions[start.Id], ""
	if e.tries > mostTries {
		unshown := "tries"
		if len(n.SubNodes) > 0 {
			unshown = "tries and calls"
		}
		w.step(start, "  … %s: %d more %s", n.Name, e.tries-mostTries, unshown)
	}
	if n.Pinned != nil {
		note = "pinned data"
	}
	if n.Disabled {
		note = "disabled"
	}
	w.showRun(e, n, run, mask, note)
	e.tries, e.announced = 0, ""
}

func (w *watcher) showRun(e *watched, n *engine.Node, run *journal.Run, mask *journal.Mask, note string) {
	for _, entry := range run.Logs {
		for line := range strings.Lines(mask.Hide(entry)) {
			w.step(e.start, "  │ %s: %s", n.Name, strings.TrimRight(line, "\r\n"))
		}
	}
	for _, items := range run.Outputs {
		e.batch = e.batch || len(items) > 1
	}
	if note != "" {
		note = " (" + note + ")"
	}
	w.step(e.start, "  %s%s", describeRun(n, run, mask), note)
}

func (w *watcher) Released(r *runner.Runner) {
	w.mu.Lock()
	defer w.mu.Unlock()
	start := r.State.Start
	e := w.executions[start.Id]
	if r.State.End == nil {
		w.noteQuestions(r)
		if wait := describeWait(r); wait != e.announced && wait != "" {
			e.announced = wait
			w.say("%s  … %s", strings.Repeat("    ", int(start.Depth)), wait) // even a quiet run must give its resume URL
		}
		return
	}
	for _, left := range r.State.Leftovers() {
		w.say("%s  ! %s: %s", strings.Repeat("    ", int(start.Depth)), left.Run.Node, left)
	}
	for _, undo := range r.State.Undos {
		w.say("%s  %s", strings.Repeat("    ", int(start.Depth)), describeUndo(undo))
	}
	summary := r.State.Summary("")
	switch {
	case e == w.main:
		e.ended = r
	case start.Handles != 0 && summary.Status == pb.Status_STATUS_SUCCESS:
		w.say("%s. It gave %s", e.outcome(r), shorten(string(encodeResult(r.State, "")), 1000))
	case start.Parent.GetSlot() == nil && summary.Status != pb.Status_STATUS_SUCCESS: // nobody else will say it
		w.say("%s", e.outcome(r))
	default:
		w.step(start, "%s", e.outcome(r))
	}
	if summary.Handler != 0 {
		w.unended[summary.Handler] = &pb.Summary{Id: summary.Handler, Queue: journal.ErrorQueue}
	}
	if w.unended[start.Id] == nil {
		return
	}
	if delete(w.unended, start.Id); len(w.unended) == 0 {
		close(w.done)
	}
}

// withheld shows a write that a dry run did not send.
func (w *watcher) withheld(_, request string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.unsent++
	mark := "  ∅ not sent: "
	for line := range strings.Lines(strings.TrimSpace(request)) {
		if line = strings.TrimRight(line, "\r\n"); line != "" {
			w.say("%s%s", mark, line)
			mark = "      "
		}
	}
}

func (w *watcher) open() (summaries []*pb.Summary) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, summary := range w.unended {
		summaries = append(summaries, summary)
	}
	return summaries
}

// conclude prints the closing line once the watcher is done, and returns the result.
func (w *watcher) conclude(hints func(failedAt string) []string) ([]byte, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	r := w.main.ended
	doubts, err := view.Doubts(r.State, r.State.Keyring())
	if err != nil {
		return nil, err
	}
	for _, doubt := range doubts {
		w.say("In doubt: %s, from %q, may or may not have taken effect.", doubt.Summary, doubt.Who())
	}
	if w.unsent > 0 {
		w.say("This was a dry run: %s not sent, and later nodes saw empty answers.", terminal.Counted(w.unsent, "write"))
	}
	if tokens := view.TokensInWords(view.Tokens(r.State)); tokens != "" {
		w.step(r.State.Start, "Tokens: %s", tokens)
	}
	end := r.State.End
	if end.Status == pb.Status_STATUS_ERROR {
		for _, hint := range hints(end.Node) {
			w.say("%s", hint)
		}
	}
	if end.Status != pb.Status_STATUS_SUCCESS {
		w.say("%s", w.main.outcome(r))
		return nil, ErrFailed
	}
	if !w.quiet || r.State.Handled > 0 {
		w.say("%s", w.main.outcome(r))
	}
	return append(encodeResult(r.State, "  "), '\n'), nil
}

func (e *watched) took(end *pb.End) time.Duration { return time.Duration(end.At - e.start.Started) }
