package policy_test

import (
	"testing"
	"time"

	"github.com/belay-engine/belay/pkg/model/fault"
	"github.com/belay-engine/belay/pkg/model/policy"
)

func retryOf(t *testing.T, settings string) *policy.Retry {
	return read(t, "rules: [{name: a, match: {node: A}, retry: {"+settings+"}}]").Rules[0].Retry
}

func TestDelaysGrowToTheLongestWithinTheBudget(t *testing.T) {
	retry, busy := retryOf(t, "delay: 1h, jitter: 0, maxDelay: 6h, budget: 1d"), &fault.Error{Status: 503}
	var spent time.Duration
	for failed, hours := range []time.Duration{1, 2, 4, 6, 6, 0} {
		delay, again := retry.Delay(failed+1, spent, busy, time.Hour)
		if spent += delay; delay != hours*time.Hour || again != (hours > 0) {
			t.Errorf("after %d failures: got %s and %t, want %dh", failed+1, delay, again, hours)
		}
	}
}

func TestJitterStillSpreadsTheLongestDelay(t *testing.T) {
	retry, seen := retryOf(t, "tries: 1000000, maxDelay: 1m"), map[time.Duration]bool{}
	for failed := 10; failed < 30; failed++ {
		delay, _ := retry.Delay(failed*failed*failed, 0, &fault.Error{Code: "ETIMEDOUT"}, time.Hour)
		if delay < 19*time.Second || delay > time.Minute || seen[delay] {
			t.Errorf("got %s, want a new delay from 20s to 1m", delay)
		}
		seen[delay] = true
	}
}

func TestWhichFailuresAreRetried(t *testing.T) {
	for _, c := range []struct {
		settings string
		failure  fault.Error
		want     bool
	}{
		{"", fault.Error{Status: 429}, true},
		{"", fault.Error{Status: 400, RetryAfter: time.Second}, false},
		{"", fault.Error{Status: 501}, false},
		{"", fault.Error{Code: fault.Script}, false},
		{"", fault.Error{Code: fault.Script, RetryAfter: time.Second}, true},
		{"on: any", fault.Error{Permanent: true}, false},
		{"on: 5xx, except: 503", fault.Error{Status: 501}, true},
		{"on: 5xx, except: 503", fault.Error{Status: 503}, false},
		{"on: [409, ECONNRESET]", fault.Error{Code: "ECONNRESET"}, true},
	} {
		if _, again := retryOf(t, c.settings).Delay(1, 0, &c.failure, time.Hour); again != c.want {
			t.Errorf("%q on %#v: want %t", c.settings, c.failure, c.want)
		}
	}
	if retryOf(t, "on: 429").RepeatsLostCalls() || !retryOf(t, "").RepeatsLostCalls() {
		t.Error("a lost call must be repeated exactly when a dropped connection would be")
	}
}
