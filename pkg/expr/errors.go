package expr

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/belay-engine/belay/pkg/expr/sandbox"
	"github.com/belay-engine/belay/pkg/model/fault"
	"github.com/belay-engine/belay/pkg/model/item"
)

type haltError struct{ error }

// Halt marks an error that stops a script at once, past any catch. Running the
// script then returns the error itself.
func Halt(err error) error {
	if err == nil {
		return nil
	}
	return haltError{err}
}

// raise turns a host function's error into an exception, or stops the script with it.
func (r *realm) raise(err error) (sandbox.Input, error) {
	if halt, ok := errors.AsType[haltError](err); ok {
		return sandbox.Input{}, halt.error
	}
	if ctx := r.machine.Limits.Ctx; ctx != nil && ctx.Err() != nil {
		return sandbox.Input{}, context.Cause(ctx)
	}
	thrown := item.NewObject(4).SetText("message", err.Error())
	if failure, ok := errors.AsType[*fault.Error](err); ok {
		if failure.Fatal {
			return sandbox.Input{}, err
		}
		thrown.Set("fails", item.Bool(true)).Set("fault", item.Number(len(r.faults))).Set("detail", failure.Detail)
		r.faults = append(r.faults, err)
	}
	for _, kind := range []string{"RangeError", "TypeError"} {
		if message, ok := strings.CutPrefix(err.Error(), kind+": "); ok {
			thrown.SetText("kind", kind).SetText("message", message)
		}
	}
	return sandbox.Throw(thrown), nil
}

// exception is an uncaught exception, as the kernel describes it.
type exception struct {
	message, stack string
	// fails is set if it fails the node even in an expression.
	fails bool
	// cause is the host function's error behind it, if any.
	cause error
	// permanent and retryAfter are the script's own word on another try.
	permanent  bool
	retryAfter time.Duration
}

// explain sorts an error of the machine into an exception or an error that
// stands as it is. Limit is the time that the machine was given.
func (r *realm) explain(err error, limit time.Duration) (*exception, error) {
	if uncaught, ok := errors.AsType[*sandbox.Exception](err); ok {
		described := item.AsObject(uncaught.Value)
		if !item.Truthy(described.Get("overflow")) {
			e := &exception{message: described.Text("message"), stack: described.Text("stack"), fails: item.Truthy(described.Get("fails"))}
			e.permanent = item.Truthy(described.Get("permanent"))
			if seconds, _ := described.Get("retryAfter").(item.Number); seconds > 0 {
				e.retryAfter = time.Duration(min(float64(seconds), math.MaxInt32) * float64(time.Second))
			}
			if index, ok := described.Get("fault").(item.Number); ok && index >= 0 && int(index) < len(r.faults) {
				e.cause = r.faults[int(index)]
			}
			return e, nil
		}
		err = sandbox.ErrStack
	}
	switch {
	case errors.Is(err, sandbox.ErrMemory):
		return nil, memoryLimit(r.scope)
	case errors.Is(err, sandbox.ErrTime):
		return nil, timeLimit(limit)
	case errors.Is(err, sandbox.ErrStack):
		return nil, fault.Fatal(fault.Limit, "JavaScript passed its stack limit of %d nested calls", sandbox.MaxCalls)
	}
	return nil, err
}

func timeLimit(limit time.Duration) error {
	return fault.Fatal(fault.Limit, "JavaScript passed its time limit of %s", limit)
}

func memoryLimit(scope *Scope) error {
	return fault.Fatal(fault.Limit, "JavaScript passed its memory limit of %.4g MiB", float64(scope.Limits.ScriptBytes)/(1<<20))
}

// failure is an error that fails the node, also from inside an expression.
func failure(format string, args ...any) error { return fault.New(fault.Expression, format, args...) }

// excerpt shortens an expression for a message.
func excerpt(source string) string {
	const most = 80
	runes := []rune(strings.Join(strings.Fields(source), " "))
	if len(runes) > most {
		runes = append(runes[:most], '…')
	}
	return fmt.Sprintf("{{ %s }}", string(runes))
}
