package cases_test

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/belay-engine/belay/internal/sketch"
)

const root = "../../.."

func TestTheShopPassesItsCases(t *testing.T) {
	t.Parallel()
	belay(t, root, 0, "test", "examples/shop", "--timeout", "30m").shows("ok a small order ships").lacks("FAIL")
}

func TestTheReadmeShowsWhatFaultsPrints(t *testing.T) {
	t.Parallel()
	readme, _ := os.ReadFile(root + "/README.md")
	shown := regexp.MustCompile("(?s)\\$ bin/belay (test [^\n]*--faults)\n(.*?)```").FindSubmatch(readme)
	if shown == nil {
		t.Fatal("the README has no such example")
	}
	if got := belay(t, root, 0, strings.Fields(string(shown[1])+" --timeout 30m")...).text; got != string(shown[2]) {
		t.Errorf("it prints:\n%s", got)
	}
}

func TestFaultsTellWhatWouldHappen(t *testing.T) {
	t.Parallel()
	folder{
		"main.json": named("Main", hooked(
			sketch.Request("Read", "GET", "https://api.example/read"),
			post("Keyed").Retrying(2, 1000), post("Bare").Retrying(2, 1000),
			post("Primary").ErrorOutput(),
			sketch.New("Deaf", "httpRequest", 4.2, `{"method":"PUT","url":"https://api.example/deaf","options":{"response":{"response":{"neverError":true}}}}`),
			sketch.Call("Child", "Child", "once"),
		).Branch("Primary", 1, post("Backup"), post("Chat")).HandledBy("Errors")),
		"child.json":     named("Child", sketch.Series(sketch.Called(), post("Inner"))),
		"errors.json":    errorWorkflow(),
		"policies.yaml":  `rules: [{name: bare, match: {node: Bare}, idempotency: {header: none}}]`,
		"main.test.yaml": `cases: [{name: no expectations, alertNodes: Chat, answers: {api.example: ok}}]`,
	}.test(t, 0, "--faults").shows(
		"Read: GET https://api.example/read\n",
		" once: 503 429 timeout dropped; always: 400 503 unreachable timeout fails at Read; dead letter; alerted\n",
		" once: crash retried; succeeds\n",
		"Keyed: POST", " once: 503 429 retried; succeeds\n",
		"! once: timeout dropped crash retried; may be repeated (same key); succeeds\n",
		"Bare: POST", "! once: timeout dropped crash retried; may be repeated; succeeds\n",
		"retried; fails at Bare; left done: Keyed; dead letter; alerted\n",
		"Primary: POST", " fell back to Backup; succeeds; alerted by Chat\n",
		"! once: timeout dropped crash; always: timeout fell back to Backup; succeeds; in doubt: Primary; dead letter; alerted by Chat\n",
		"Deaf: PUT", "! once: 503 429; always: 400 503 succeeds; nobody hears of it\n",
		"Inner: POST", "fails at Child; left done: Keyed, Bare, Primary, Deaf; in doubt: Inner; dead letter; alerted\n",
		"no answer for these, which were taken to succeed: Tell\n",
	)
}

func TestFaultsSeeALoopThatTriesAgainAndAnAlertThatIsLost(t *testing.T) {
	t.Parallel()
	folder{
		"loop.json": named("Loop", hooked(post("Send").ErrorOutput()).Branch("Send", 1, sketch.Wait("Pause", 60)).Wire("Pause", 0, "Send", 0)),
		"bounded.json": named("Bounded", hooked(post("Send").ErrorOutput()).
			Branch("Send", 1, sketch.Code("Count", `if ($runIndex == 2) throw new Error('enough'); return [{}]`)).Wire("Count", 0, "Send", 0)),
		"fail.json": named("Fail", hooked(post("Send"), sketch.Fail("Stop", "no")).HandledBy("Errors")), "errors.json": errorWorkflow(),
		"a.test.yaml": `{answers: {"*": ok}, cases: [{name: loop, workflow: Loop}, {name: bounded, workflow: Bounded}, {name: fail, workflow: Fail}]}`,
	}.test(t, 0, "--faults").shows(
		"ok loop", " once: 503 429 retried; succeeds\n", "! once: timeout dropped crash retried; may be repeated; succeeds; in doubt: Send; dead letter\n",
		"! always: 400 503 unreachable retried; still loops after 100 rounds\n", "! always: timeout retried; may be repeated; still loops after 100 rounds\n",
		"ok bounded", "always: 400 503 unreachable retried; fell back to Count; fails at Count; dead letter; no alert\n",
		"ok fail", "Send: POST", "fails at Send; dead letter; alerted\n", "Tell: POST", "fails at Stop; left done: Send; dead letter; no alert\n",
	)
}

func TestFaultsFollowLoopsWhoseTriesDiffer(t *testing.T) {
	t.Parallel()
	stamped := sketch.New("Send", "httpRequest", 4.2, `{"method":"POST","url":"https://api.example/send","sendBody":true,"specifyBody":"json","jsonBody":"={{ {try: $runIndex} }}"}`)
	poll := sketch.Request("Poll", "GET", "https://api.example/job")
	folder{
		"stamped.json": named("Stamped", hooked(stamped.ErrorOutput()).Wire("Send", 1, "Send", 0)),
		"parent.json":  named("Parent", hooked(sketch.Call("Book", "Child", "once").ErrorOutput()).Wire("Book", 1, "Book", 0)),
		"child.json":   named("Child", sketch.Series(sketch.Called(), post("Seat"))),
		"polling.json": named("Polling", hooked(post("Send").ErrorOutput()).
			Branch("Send", 1, poll, sketch.Code("Pending", `return $json.done ? [] : [{}]`), sketch.Wait("Pause", 5)).Wire("Pause", 0, "Poll", 0)),
		"a.test.yaml": `{answers: {Send: ok, Seat: ok}, cases: [{name: stamped, workflow: Stamped}, {name: parent, workflow: Parent}, {name: polling, workflow: Polling}]}`,
	}.test(t, 0, "--faults").shows(
		"ok stamped", " once: 503 429 retried; succeeds\n", "! always: 400 503 unreachable retried; still loops after 100 rounds\n",
		"ok parent", " once: 503 429 retried; succeeds\n", "! once: timeout dropped crash retried; may be repeated;", "! always: 400 503 unreachable retried; still loops after 100 rounds\n",
		"ok polling", "still loops after 100 rounds\n", "taken to succeed: Poll\n",
	)
}

func TestFaultsStayShortForManyItems(t *testing.T) {
	t.Parallel()
	files := folder{
		"main.json":      named("Main", hooked(sketch.Code("Many", `return Array.from({length: $json.body.count}, (_, n) => ({n}))`), sketch.Request("Send", "PUT", "https://api.example/rows/{{ $json.n }}").Retrying(3, 1000))),
		"main.test.yaml": `{answers: {Send: ok}, cases: [{name: hundreds, input: {body: {count: 501}}}, {name: dozens, input: {body: {count: 40}}}, {name: few, input: {body: {count: 4}}}]}`,
	}
	first := files.test(t, 0, "--faults", "--run", "hundreds").shows("(501 calls; the middle one was tried)", "once: 503 429 timeout dropped crash retried; succeeds")
	if lines := strings.Count(first.text, "\n"); lines > 10 {
		t.Errorf("%d lines:\n%s", lines, first.text)
	}
	dozens := files.test(t, 0, "--faults", "--run", "dozens").shows("(40 calls; the first, the middle one and the last were tried)")
	if again := files.test(t, 0, "--faults", "--run", "dozens"); again.text != dozens.text {
		t.Errorf("the output differs from run to run:\n%s%s", dozens.text, again.text)
	}
	files.test(t, 0, "--all-calls", "--run", "few").shows("(4 calls)\n")
}

func TestFaultsTellWhatIsUndone(t *testing.T) {
	t.Parallel()
	refund := sketch.Request("Refund", "POST", "https://api.example/refund/{{ $json.id }}")
	files := folder{
		"main.json": named("Main", hooked(sketch.Rows(), post("Charge"), sketch.Call("Book", "Child", "once"), post("Log"), post("Ship")).
			Branch("", 0, refund).Branch("", 0, post("Cancel"))),
		"child.json": named("Child", sketch.Series(sketch.Called(), post("Seat"), post("Meal")).Branch("", 0, post("Unseat"))),
		"policies.yaml": `rules:
  - {name: a, match: {node: Charge}, undo: Refund}
  - {name: b, match: {node: Book}, undo: Cancel}
  - {name: c, match: {node: Seat}, undo: Unseat}`,
		"main.test.yaml": `
input: {body: {rows: [{}, {}]}}
answers: {"*": ok, Charge: [{body: {id: a}}, {body: {id: b}}]}
cases:
  - name: no shipping
    answers: {Ship: 400}
    expect:
      outcome: error
      undone: [Book, Charge, Charge]
      calls: {Refund: [{url: {contains: /b}}, {url: {contains: /a}}]}
      items: {Charge: 2}
`,
	}
	files.test(t, 0, "--faults").shows(
		"Meal: POST", "fails at Book; left done: Meal; undone: Seat, Charge; dead letter",
		"Ship: POST", "fails at Ship; left done: Log; undone: Book, Charge; dead letter",
		"Cancel: POST", "fails at Ship; left done: Log; undone: Charge; undo fails: Book; dead letter",
	).lacks("fell back")
}
