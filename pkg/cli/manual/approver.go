package manual

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"

	"golang.org/x/term"

	"github.com/belay-engine/belay/pkg/cli/terminal"
	"github.com/belay-engine/belay/pkg/operator"
	"github.com/belay-engine/belay/pkg/worker/runner"
)

// everyTool stands for any name among those to approve.
const everyTool = "*"

// approver answers the tools' calls that wait for an operator, one at a time.
type approver struct {
	watcher  *watcher
	operator *operator.Operator
	// approved names the tools' nodes whose calls go ahead unasked.
	approved []string
	// typed gives the lines of the person at the terminal. It is nil if there is none.
	typed func() <-chan string
}

func (r *Request) newApprover(w *watcher, o *operator.Operator) *approver {
	a := &approver{watcher: w, operator: o, approved: r.Approve}
	if file, isFile := r.Stdin.(*os.File); isFile && term.IsTerminal(int(file.Fd())) {
		a.typed = sync.OnceValue(func() <-chan string { return readLines(file) })
	}
	return a
}

// readLines reads for as long as the process lasts, as a read from a terminal cannot be cut short.
func readLines(in io.Reader) <-chan string {
	lines := make(chan string)
	go func() {
		defer close(lines)
		for scanner := bufio.NewScanner(in); scanner.Scan(); {
			lines <- strings.TrimSpace(scanner.Text())
		}
	}()
	return lines
}

// run answers until the execution has ended or ctx has.
func (a *approver) run(ctx context.Context) error {
	for {
		select {
		case <-a.watcher.done:
			return nil
		case <-ctx.Done():
			return nil
		case <-a.watcher.asking:
		}
		for _, question := range a.watcher.takeQuestions() {
			if err := a.answer(ctx, question); err != nil && ctx.Err() == nil {
				return err
			}
		}
	}
}

func (a *approver) answer(ctx context.Context, question operator.Question) error {
	tool, decision := question.Call.SubNode, operator.Decision{By: "belay run"}
	switch {
	case slices.Contains(a.approved, tool), slices.Contains(a.approved, everyTool):
		decision.Approves = true
	case a.typed == nil:
		decision.Reason = "nobody is there to approve it"
		a.watcher.sayAll(fmt.Sprintf("  ? %s needs approval, and there is no terminal to ask at; allow it with --approve %q", tool, tool))
	default:
		lines := append([]string{"  ? " + tool + " needs approval:"}, terminal.JSONLines(question.Call.Approval.Arguments)...)
		a.watcher.sayAll(append(lines, "    Type y to approve. Anything else declines, and is the reason that the model is told.")...)
		select {
		case line := <-a.typed():
			decision.Approves, decision.Reason = readAnswer(line)
		case <-a.watcher.done:
			return nil
		case <-ctx.Done():
			return nil
		}
	}
	if _, err := a.operator.Decide(ctx, question, decision); !errors.Is(err, operator.ErrNotAsked) {
		return err
	}
	a.watcher.sayAll("  ? " + tool + " no longer waited for that answer")
	return nil
}

func readAnswer(line string) (approves bool, reason string) {
	switch strings.ToLower(line) {
	case "y", "yes":
		return true, ""
	case "n", "no":
		return false, ""
	}
	return false, line
}

// noteQuestions queues those of a parked execution that are new. The caller holds the lock.
func (w *watcher) noteQuestions(r *runner.Runner) {
	for _, call := range r.State.Unanswered() {
		if w.asked[call.Approval.Id] {
			continue
		}
		w.asked[call.Approval.Id] = true
		w.questions = append(w.questions, operator.Question{Execution: r.State.Summary(""), Call: call})
		select {
		case w.asking <- struct{}{}:
		default:
		}
	}
}

func (w *watcher) takeQuestions() (questions []operator.Question) {
	w.mu.Lock()
	defer w.mu.Unlock()
	questions, w.questions = w.questions, nil
	return questions
}

// sayAll prints lines with no progress between them.
func (w *watcher) sayAll(lines ...string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, line := range lines {
		w.say("%s", line)
	}
}
