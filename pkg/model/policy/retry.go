// Package policy holds the rules by which work is retried, limited and kept,
// and reads the file in which operators write them. It does no I/O.
package policy

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v4"

	"github.com/belay-engine/belay/pkg/model/fault"
)

// Retry is a node's Retry On Fail setting, or a rule's in its place. The zero value tries once.
type Retry struct {
	// Tries counts the first try too.
	Tries int
	Wait  time.Duration
	// Backoff is set by rules only. Without it every failure is retried, after the same wait.
	Backoff *Backoff
}

// UntilBudget is the Tries of a policy that only its time budget bounds.
const UntilBudget = math.MaxInt32

// Backoff makes each wait longer than the one before.
type Backoff struct {
	Factor float64
	// Jitter is the share by which a wait may be shorter or longer.
	Jitter  float64
	Longest time.Duration
	// Budget, unless 0, is how long after the first try the last may begin.
	Budget time.Duration
	On     Failures
}

// Enabled reports whether repeats are allowed.
func (r Retry) Enabled() bool { return r.Tries > 1 }

// RepeatsLostCalls reports whether a call that got no answer may be sent again.
func (r Retry) RepeatsLostCalls() bool {
	return r.Enabled() && (r.Backoff == nil || r.Backoff.On.Has(&fault.Error{Code: "ECONNRESET"}))
}

// Delay says how long to wait after the given number of failed tries, which
// took spent in all, or that there is no further try. Retry-After lengthens the
// delay up to longestRetryAfter.
func (r Retry) Delay(failed int, spent time.Duration, cause *fault.Error, longestRetryAfter time.Duration) (time.Duration, bool) {
	if failed >= r.Tries || cause.Permanent || cause.Fatal {
		return 0, false
	}
	asked := min(cause.RetryAfter, longestRetryAfter)
	b := r.Backoff
	if b == nil {
		return max(backoff.NewConstantBackOff(r.Wait).NextBackOff(), asked), true
	}
	delay := max(b.delay(r.Wait, failed), asked)
	if !b.On.Has(cause) || b.Budget > 0 && spent+delay > b.Budget {
		return 0, false
	}
	return delay, true
}

// mostSteps is past the try at which any useful backoff has stopped growing.
const mostSteps = 4096

func (b *Backoff) delay(first time.Duration, failed int) (delay time.Duration) {
	// Growth stops short of the longest delay, so that jitter still spreads the tries there.
	ceiling := time.Duration(float64(b.Longest) / (1 + b.Jitter))
	delays := backoff.NewExponentialBackOff(
		backoff.WithInitialInterval(min(first, ceiling)), backoff.WithMultiplier(b.Factor), backoff.WithRandomizationFactor(b.Jitter),
		backoff.WithMaxInterval(ceiling), backoff.WithMaxElapsedTime(0))
	for range min(failed, mostSteps) {
		delay = delays.NextBackOff()
	}
	return min(delay, b.Longest)
}

// Failures is a set of failures. A term is a status, a class such as "5xx", an error code, or one of the names below.
type Failures struct{ Include, Except []string }

// The named sets of failures.
const (
	Transient  = "transient"
	AnyFailure = "any"
)

// Has reports whether a failure is in the set.
func (f Failures) Has(failure *fault.Error) bool {
	covers := func(term string) bool {
		status := strconv.Itoa(failure.Status)
		return term == AnyFailure || term == Transient && IsTransient(failure) || term == string(failure.Code) ||
			failure.Status != 0 && (term == status || term == status[:1]+"xx")
	}
	return slices.ContainsFunc(f.Include, covers) && !slices.ContainsFunc(f.Except, covers)
}

func (f Failures) String() string {
	text := cmp.Or(strings.Join(f.Include, ", "), "nothing")
	if f.Except != nil {
		text += " except " + strings.Join(f.Except, ", ")
	}
	return text
}

// IsTransient reports whether a failure may pass.
func IsTransient(failure *fault.Error) bool {
	if failure.Code == fault.QuotaExhausted || failure.Code == fault.ContextTooLong {
		return false
	}
	switch failure.Status {
	case 408, 425, 429, 500, 502, 503, 504, 529:
		return true
	case 0:
		switch failure.Code {
		case "ECONNREFUSED", "ECONNRESET", "EHOSTUNREACH", "ENETUNREACH", "ENOTFOUND", "EAI_AGAIN", "EPROTO", "ETIMEDOUT", fault.Timeout, fault.UnusableAnswer:
			return true
		}
		return failure.RetryAfter > 0 // whatever names a delay expects to pass
	}
	return false
}
