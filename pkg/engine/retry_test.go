package engine_test

import (
	"testing"
	"time"

	"github.com/belay-engine/belay/internal/sketch"
	"github.com/belay-engine/belay/pkg/engine"
	"github.com/belay-engine/belay/pkg/model/fault"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/model/journal"
	"github.com/belay-engine/belay/pkg/model/policy"
	"github.com/belay-engine/belay/pkg/pb"
)

func TestWhetherATryIsDue(t *testing.T) {
	failed := func(retried bool, delay time.Duration) journal.Tries {
		return journal.Tries{Failed: 2, Last: &pb.Attempt{Ended: epoch.UnixNano(), Retried: retried, Delay: int64(delay)}}
	}
	for name, test := range map[string]struct {
		tries  journal.Tries
		due    engine.Due
		number uint32
	}{
		"the first try":                       {journal.Tries{}, engine.DueNow, 1},
		"a retry whose delay has passed":      {failed(true, time.Second), engine.DueNow, 3},
		"a retry whose delay has not":         {failed(true, time.Minute), engine.DueLater, 3},
		"an item that has given up":           {failed(false, 0), engine.GivenUp, 3},
		"the same item in a replay":           {journal.Tries{Failed: 2, Forgiven: 2}, engine.DueNow, 3},
		"a sub-node in its caller's next try": {failed(false, 0).Under(2), engine.DueNow, 3},
	} {
		try := engine.NextTry(test.tries, epoch.Add(2*time.Second))
		same(t, name, try.Due, test.due)
		same(t, name, try.Number, test.number)
	}
}

func TestRetryOrGiveUp(t *testing.T) {
	thrice := policy.Retry{Tries: 3, Wait: time.Second}
	for name, test := range map[string]struct {
		retry  policy.Retry
		tries  journal.Tries
		ending engine.Ending
		want   string
	}{
		"a success leaves no attempt":     {thrice, journal.Tries{}, engine.Ending{}, "nothing"},
		"unless a try had failed":         {thrice, journal.Tries{Failed: 1, Last: &pb.Attempt{Retried: true}}, engine.Ending{}, "ends"},
		"without Retry On Fail":           {policy.Retry{}, journal.Tries{}, engine.Ending{Failure: &fault.Error{}}, "ends"},
		"with tries left":                 {thrice, journal.Tries{Failed: 1}, engine.Ending{Failure: &fault.Error{}}, "again in 1s"},
		"at the last try":                 {thrice, journal.Tries{Failed: 2}, engine.Ending{Failure: &fault.Error{}}, "ends"},
		"a replay gives the tries back":   {thrice, journal.Tries{Failed: 3, Forgiven: 3}, engine.Ending{Failure: &fault.Error{}}, "again in 1s"},
		"Retry-After, up to its limit":    {thrice, journal.Tries{}, engine.Ending{Failure: &fault.Error{RetryAfter: 2 * time.Hour}}, "again in 1h0m0s"},
		"a permanent failure":             {thrice, journal.Tries{}, engine.Ending{Failure: &fault.Error{Permanent: true}}, "ends"},
		"a stop":                          {thrice, journal.Tries{}, engine.Ending{Failure: &fault.Error{}, Interrupted: true}, "ends"},
		"short of a write that succeeded": {policy.Retry{}, journal.Tries{}, engine.Ending{Failure: &fault.Error{}, MissedSuccess: true}, "fatal"},
	} {
		var got string
		switch attempt := engine.NextTry(test.tries, epoch).Conclude(test.ending, test.retry, time.Hour); {
		case attempt == nil:
			got = "nothing"
		case attempt.Retried:
			got = "again in " + time.Duration(attempt.Delay).String()
		case test.ending.Failure != nil && test.ending.Failure.Fatal:
			got = "fatal"
		default:
			got = "ends"
		}
		same(t, name, got, test.want)
	}
}

func TestWhichCallsAreFinal(t *testing.T) {
	for outcomes, want := range map[string]string{
		"503":                "-",
		"503 503":            "--",
		"503 ok 503":         "F--",
		"400 timeout":        "F-",
		"GET:400 ok":         "F-",
		"503 GET:ok":         "--",
		"503 ok&":            "--",
		"503 503 ok&":        "F--",
		"503 ok& ok":         "FF-",
		"timeout 503 unsent": "---",
	} {
		state, got := begun(1), ""
		record(state, "Pay", 0, outcomes)
		past := engine.PastOf(state, journal.Slot{Node: "Pay"})
		for _, op := range state.Operations() {
			got += map[bool]string{true: "F", false: "-"}[past.IsFinal(op)]
		}
		same(t, outcomes, got, want)
	}
}

func TestWhichReadsATryMakesAgain(t *testing.T) {
	for outcomes, want := range map[string]int{"GET:ok": 1, "GET:ok GET:ok": 2, "GET:ok GET:503": 0, "GET:ok ok GET:ok": 1, "GET:ok 503": 0} {
		state := begun(1)
		record(state, "Pay", 0, outcomes)
		same(t, outcomes, len(engine.ReadsToRepeat(state, journal.Slot{Node: "Pay"}, &fault.Error{})), want)
	}
}

func TestWhichVariablesATrySees(t *testing.T) {
	for name, test := range map[string]struct {
		outcome string
		replay  *pb.Replay
		fixed   bool
	}{
		"a retry repeats its request":          {"503", nil, true},
		"unless it never left":                 {"unsent", nil, false},
		"or is a read":                         {"GET:503", nil, false},
		"a replay takes a corrected variable":  {"503", &pb.Replay{}, false},
		"but not for a write in doubt":         {"timeout", &pb.Replay{}, true},
		"unless it asks for what is published": {"timeout", &pb.Replay{Published: true}, false},
	} {
		state := begun(1)
		record(state, "Pay", 0, test.outcome)
		state.Operations()[0].Variables = state.RecordVariables(item.NewObject(0))
		if test.replay != nil {
			state.RecordStart(&pb.Start{Id: 2, Replay: test.replay})
		}
		same(t, name, engine.PastOf(state, journal.Slot{Node: "Pay"}).Variables(state) != 0, test.fixed)
	}
}

func TestWhichVariablesANodeReads(t *testing.T) {
	present := item.NewObject(2).SetText("a", "1").SetText("b", "2")
	for code, want := range map[string]string{
		"return items":                  `{}`,
		"return $vars.a + $vars?.c":     `{"a":"1"}`,
		"return $vars[$json.name]":      `{"a":"1","b":"2"}`,
		"$vars.hasOwnProperty('b')":     `{"a":"1","b":"2"}`,
		"$evaluateExpression($json.it)": `{"a":"1","b":"2"}`,
	} {
		same(t, code, item.JSON(compile(t, sketch.Series(sketch.Code("Code", code))).Compiled("Code").VariablesRead(present)), want)
	}
}
