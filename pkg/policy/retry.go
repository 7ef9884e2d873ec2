// Package policy decides whether and when a failed try is repeated.
package policy

import (
	"time"

	"github.com/cenkalti/backoff/v4"

	"github.com/belay-engine/belay/pkg/fault"
)

// Retry is a node's Retry On Fail setting. The zero value tries once.
type Retry struct {
	// Tries counts the first attempt too.
	Tries int
	Wait  time.Duration
}

// Enabled reports whether the workflow's author allowed repeats.
func (r Retry) Enabled() bool { return r.Tries > 1 }

// Delay says how long to wait after the given number of failed tries, or that
// there is no further try. Retry-After lengthens the delay up to longestRetryAfter.
func (r Retry) Delay(failed int, cause *fault.Error, longestRetryAfter time.Duration) (time.Duration, bool) {
	if failed >= r.Tries || cause.Permanent || cause.Fatal {
		return 0, false
	}
	delay := backoff.NewConstantBackOff(r.Wait).NextBackOff()
	return max(delay, min(cause.RetryAfter, longestRetryAfter)), true
}
