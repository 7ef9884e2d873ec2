package expr

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"regexp"
	"strings"
	"time"

	"github.com/belay-engine/belay/pkg/expr/sandbox"
	"github.com/belay-engine/belay/pkg/model/fault"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/model/workflow"
)

// Mode says which variables a script has, and how often it runs.
type Mode string

// The modes of the Code, Function and Function Item nodes.
const (
	AllItems     Mode = "allItems"
	EachItem     Mode = "eachItem"
	Function     Mode = "function"
	FunctionItem Mode = "functionItem"

	comparator Mode = "comparator"
)

// scriptName is what stack traces call the user's code.
const scriptName = "code"

var scriptLine = regexp.MustCompile(`[( ]` + scriptName + `:(\d+)`)

// Script is the body of a node's JavaScript. It is safe for concurrent use.
type Script struct {
	mode   Mode
	source string
	// mayCall is set if the source could make HTTP calls.
	mayCall bool
	program program
}

// Call is an HTTP call that a script asks for.
type Call struct {
	Options *item.Object
	// Legacy is true for helpers.request, and false for helpers.httpRequest.
	Legacy bool
	// Alongside is true if the script cannot yet have seen the outcome of its previous call.
	Alongside bool
}

// Fetcher makes a script's HTTP call.
type Fetcher func(Call) (item.Value, error)

// scriptState is what a realm knows of the script in it.
type scriptState struct {
	script *Script
	fetch  Fetcher
	// owner and next are the node run and the item that may go on in this heap.
	owner tenant
	next  int
	// fromFirst is set if the heap has seen every item so far.
	fromFirst bool
}

// CompileScript prepares a script. A syntax error is reported when it runs, as in n8n.
func CompileScript(source string, mode Mode) *Script {
	return &Script{mode: mode, source: source, mayCall: strings.Contains(source, "helpers")}
}

// MayCall reports whether the source could make HTTP calls.
func (s *Script) MayCall() bool { return s.mayCall }

// UsesStaticData reports whether the source names the workflow's static data.
func (s *Script) UsesStaticData() bool { return strings.Contains(s.source, "getWorkflowStaticData") }

func (s *Script) function() string {
	if s.mode == comparator {
		return withLastMatch("(function (a, b) {" + s.source + "\n})")
	}
	return withLastMatch("(async function () {" + s.source + "\n})")
}

// Run runs the script for the scope's item, and returns what it returns. Files
// in that are for Scope.ReturnedFiles to read. Consecutive items of one node
// run share their globals, as in n8n; nothing else does.
func (s *Script) Run(scope *Scope, fetch Fetcher) (item.Value, error) {
	turn, err := beginTurn(scope.Ctx)
	if err != nil {
		return nil, err
	}
	defer turn.End()
	r, err := s.realmFor(scope)
	if err != nil {
		return nil, err
	}
	more := (s.mode == EachItem || s.mode == FunctionItem) &&
		scope.Session != nil && !scope.Node.ExecuteOnce && scope.Index+1 < len(scope.Items())
	defer func() {
		if !more || r.machine.Broken() || r.script.script == nil {
			r.share.loan.Keep(math.MaxInt) // it stands for the result until that is weighed
			realms.put(r, false)
			return
		}
		r.leave()
		scope.Session.hold(r)
	}()
	r.enter(scope, &s.program, turn, scope.Limits.CodeTime)
	r.script.fetch, r.script.next = fetch, scope.Index+1

	// Copying static data out after every item would be quadratic, so it waits
	// for the last item where that is sure to come, and to succeed or fail the execution.
	journaled := s.mayCall || scope.Node.Retry.Enabled()
	saveLater := more && r.script.fromFirst && !journaled && scope.Node.OnError == workflow.Stop
	value, err := s.run(r, !saveLater)
	if err != nil {
		// A repeat skips an item whose failure is journaled, so the next item must not see what it did.
		more = more && !journaled
		return nil, s.failure(r, err)
	}
	return value, nil
}

func (s *Script) realmFor(scope *Scope) (*realm, error) {
	owner := tenantOf(scope)
	if scope.Session != nil {
		if r := scope.Session.held.Swap(nil); r != nil {
			if r.script.script == s && r.script.owner == owner && r.script.next == scope.Index {
				return r, nil
			}
			realms.put(r, false)
		}
	}
	r, err := realms.get(tenant{}, scripts, librarySet(s.program.needs.Load()))
	if err == nil {
		r.script = scriptState{owner: owner, fromFirst: scope.Index == 0}
	}
	return r, err
}

func (s *Script) run(r *realm, saveStaticData bool) (item.Value, error) {
	var body sandbox.Input
	if r.script.script == nil {
		code, err := s.program.compile(r.machine, scriptName, s.function)
		if err != nil {
			return nil, err
		}
		body, r.script.script = sandbox.Program(code), s
	}
	if _, err := r.machine.Call("begin", body, text(string(s.mode)), integer(r.scope.Index)); err != nil {
		return nil, err
	}
	for {
		if err := r.machine.RunJobs(); err != nil {
			return nil, err
		}
		if ended, err := r.machine.Call("advance", boolean(saveStaticData)); err != nil || ended != nil {
			return item.At(ended, "value"), err
		}
	}
}

// failure words an error of the script as n8n does: its first line, and where it was thrown.
func (s *Script) failure(r *realm, err error) error {
	if syntax, ok := errors.AsType[*sandbox.SyntaxError](err); ok {
		line := min(syntax.Line, strings.Count(s.source, "\n")+1)
		return fault.New(fault.Script, "syntax error: %s [line %d]", syntax.Message, line)
	}
	thrown, err := r.explain(err, r.scope.Limits.CodeTime)
	if thrown == nil {
		return err
	}
	failure := &fault.Error{Code: fault.Script}
	if thrown.cause != nil {
		failure = fault.From(thrown.cause)
		failure.Detail = nil // a failed item of a script has text as its error
	}
	failure.Permanent, failure.RetryAfter = failure.Permanent || thrown.permanent, cmp.Or(thrown.retryAfter, failure.RetryAfter)
	failure.Message, failure.Stack = thrown.message, strings.TrimRight(thrown.message+"\n"+thrown.stack, "\n")
	if line := scriptLine.FindStringSubmatch(thrown.stack); line != nil && s.mode != Function && s.mode != FunctionItem {
		first, rest, _ := strings.Cut(thrown.message, "\n")
		failure.Message, failure.Description = fmt.Sprintf("%s [line %s]", first, line[1]), cmp.Or(rest, failure.Description)
	}
	return failure
}

func scriptLibrary() *library {
	return &library{name: string(scripts), host: map[string]hostFunc{
		"staticData":     hostStaticData,
		"saveStaticData": hostSaveStaticData,
		"nodeName":       func(s *Scope, _ arguments) (item.Value, error) { return item.String(s.Node.Name), nil },
	}}
}

func hostStaticData(s *Scope, args arguments) (item.Value, error) {
	data, err := s.World.StaticData()
	return item.AsObject(data.Get(args.text(0))), Halt(err)
}

func hostSaveStaticData(s *Scope, args arguments) (item.Value, error) {
	data, err := s.World.StaticData()
	if err == nil && !item.Equal(item.AsObject(data.Get(args.text(0))), args.object(1)) {
		s.World.SetStaticData(data.Clone().Set(args.text(0), args.object(1)))
	}
	return nil, Halt(err)
}

func timersLibrary() *library {
	return &library{
		name:    "timers",
		only:    scripts,
		globals: []string{"setTimeout", "setInterval", "setImmediate", "clearTimeout", "clearInterval", "clearImmediate", "queueMicrotask"},
		inner:   map[string]realmFunc{"sleep": (*realm).sleep},
	}
}

// sleep ends early at the deadline, which the machine then finds broken.
func (r *realm) sleep(args arguments) (sandbox.Input, error) {
	wait, limits := time.Duration(args.integer(0, 0))*time.Millisecond, r.machine.Limits
	if world, ok := r.scope.World.(TimeSkipper); ok {
		world.Skip(wait)
		wait = 0
	}
	if !limits.Deadline.IsZero() {
		wait = min(wait, time.Until(limits.Deadline)+time.Millisecond)
	}
	r.share.stepAside()
	select {
	case <-time.After(wait):
	case <-limits.Ctx.Done():
	}
	return sandbox.Input{}, context.Cause(limits.Ctx)
}
