package lifecycle

import (
	"net/http"
	"testing"

	"github.com/belay-engine/belay/internal/sketch"
	"github.com/belay-engine/belay/internal/testbed"
	"github.com/belay-engine/belay/pkg/model/item"
)

const fourRows = `{"rows":[{"n":1},{"n":2},{"n":3},{"n":4}]}`

// loopOver is a loop whose done output goes to Done. The caller wires its body to output 1.
func loopOver(batchSize string) *sketch.Workflow {
	loop := sketch.New("Loop", "splitInBatches", 3, `{"batchSize":`+batchSize+`}`)
	return sketch.Series(sketch.Webhook("in", "onReceived"), sketch.Rows(), loop, sketch.Code("Done", "return [{ all: items.map((it) => it.json.n ?? +it.json.query.n) }];"))
}

func choose(output string) sketch.Node {
	return sketch.New("Choose", "switch", 3, `{"mode":"expression","numberOutputs":2,"output":"={{ `+output+` }}"}`)
}

func runsOf(execution *item.Object, name string) item.Array {
	return item.AsArray(item.At(execution, "data", "resultData", "runData", name))
}

func checkDone(t *testing.T, execution *item.Object, want string) {
	t.Helper()
	var got item.Array
	for _, run := range runsOf(execution, "Done") {
		given := item.AsArray(item.AsArray(item.At(run, "data", "main"))[0])[0]
		got = append(got, item.At(given, "json", "all"))
	}
	if item.JSON(got) != want {
		t.Errorf("done got %s, want %s", item.JSON(got), want)
	}
}

func TestALoopThatIsLeftSaysHowManyItemsRemain(t *testing.T) {
	t.Parallel()
	s := testbed.Serve(t)
	id := s.Deploy(loopOver("1").Branch("Loop", 1, choose("$json.n === 2 ? 1 : 0")).Wire("Choose", 0, "Loop", 0).Branch("Choose", 1, sketch.NoOp("Found")).JSON())
	start(s.Client, "in", fourRows)
	runs := runsOf(s.Ended(id, 1)[0], "Loop")
	got := item.JSON(item.At(runs[0], "hints")) + item.JSON(item.At(runs[1], "hints"))
	if want := `[][{"message":"the loop ended early, with 2 items left"}]`; got != want {
		t.Errorf("the hints are %s, want %s", got, want)
	}
}

func TestAReplayKeepsWhatALoopHeldForItsDoneOutput(t *testing.T) {
	t.Parallel()
	s, api := testbed.Serve(t), testbed.NewUpstream(t)
	call := sketch.Request("Call", "POST", api.URL+"/flaky/0?n={{ $json.n }}&fail={{ $json.n === 2 ? 1 : 0 }}")
	export := loopOver("2").Branch("Loop", 1, choose("($json.n + 1) % 2")).Wire("Choose", 0, "Loop", 0).Branch("Choose", 1, call).Wire("Call", 0, "Loop", 0)
	id := s.Deploy(export.JSON())
	failed := start(s.Client, "in", fourRows)
	checkDone(t, s.Ended(id, 1)[0], `[]`)
	s.API(http.MethodPost, "executions/"+failed+"/retry", "")
	checkDone(t, s.Ended(id, 2)[1], `[[1,3,4,2]]`)
}

func TestAnItemThatIsReleasedAfterItsLoopGoesOnAlone(t *testing.T) {
	t.Parallel()
	s, api := testbed.Serve(t), testbed.NewUpstream(t)
	call := sketch.Request("Call", "POST", api.URL+"/flaky/0?n={{ $json.n }}&fail={{ $json.n === 2 ? 1 : 0 }}").ErrorOutput()
	id := s.Deploy(loopOver("1").Branch("Loop", 1, call).Wire("Call", 0, "Loop", 0).JSON())
	kept := start(s.Client, "in", fourRows)
	checkDone(t, s.Ended(id, 1)[0], `[[1,3,4]]`)
	testbed.Eventually(t, "the dead letter", func() bool { return len(s.List("dead-letters?limit=1")) == 1 })
	s.API(http.MethodPost, "dead-letters/"+kept+"/replay", "")
	checkDone(t, s.Ended(id, 2)[1], `[[1,3,4],[2]]`)
}
