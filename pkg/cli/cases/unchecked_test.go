package cases_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/belay-engine/belay/internal/sketch"
)

// family is a workflow with a sub-workflow, a fallback and an undo, beside one that it has nothing to do with.
func family(cases string) folder {
	return folder{
		"main.json": named("Main", hooked(post("Send").ErrorOutput(), sketch.Call("Book", "Child", "once"), sketch.NoOp("Done")).
			Branch("Send", 1, sketch.Request("Backup", "POST", "https://backup.example/send"))),
		"child.json":     named("Child", sketch.Series(sketch.Called(), post("Seat"), post("Meal")).Branch("", 0, post("Unseat"))),
		"other.json":     named("Other", hooked(post("Elsewhere"))),
		"policies.yaml":  `rules: [{name: seat, match: {node: Seat}, undo: Unseat}]`,
		"main.test.yaml": "answers: {'*': ok}\ncases:\n" + cases,
	}
}

func TestAnAnswerThatIsNeverGivenFailsItsCase(t *testing.T) {
	t.Parallel()
	files := family(`  - {name: a, answers: {api.exmaple: 503}}
  - {name: b, answers: {Send: [ok, timeout]}}
  - {name: c, answers: {Send: [{item: 1, status: 400}]}}
  - {name: d, answers: {api.exmaple: {body: {stock: 0}}}}
  - {name: e, expect: {calls: {backup.exmaple: 0}}}
  - {name: f, resume: {after: 1h}}
  - {name: spare, answers: {Backup: {body: {id: 1}}, backup.example: 201}, expect: {calls: {"*.backup.example": 0, "backup.example:443": 0}}}
  - {name: used, answers: {Send: {status: 503, times: 9}}, vars: {url: "https://eu.backup.example/"}, expect: {calls: {"*.backup.example": 0}}}
`)
	unused := []string{
		"line 3: answers.api.exmaple: no call got the answer 503", "line 4: answers.Send: no call got the answer timeout", "line 5: answers.Send: no call got the answer 400",
		`line 6: no call went to "api.exmaple"`, `line 7: no call went to "backup.exmaple"`, "line 8: resume: no execution waited",
		`line 9: no call went to "*.backup.example"`, "ok used", "1 passed, 7 failed",
	}
	files.test(t, 1).shows(unused...).lacks(`"backup.example`)
	files.test(t, 1, "--faults").shows(unused...)
}

func TestANodeThatCannotBeMeantIsRefused(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]string{
		"expect: {calls: {Book: 0}}":      `the node "Book" makes no calls`,
		"answers: {Book: {body: {}}}":     `the node "Book" makes no calls`,
		"alertNodes: Done":                `the node "Done" makes no calls`,
		"expect: {calls: {Elsewhere: 0}}": `the node "Elsewhere" is in no workflow that "Main" runs`,
		"expect: {items: {Elsewhere: 0}}": `the node "Elsewhere" is in no workflow that "Main" runs`,
	} {
		family("  - {name: a, "+text+"}").test(t, 2).shows("line 3: " + want)
	}
	// What a file gives all its cases may be for another's workflow, and an expression may name any sub-workflow.
	files := family("  - {name: a, workflow: Chooser, expect: {calls: {Seat: 1, Elsewhere: 0}}}\n  - {name: b}\nalertNodes: Elsewhere")
	files["chooser.json"] = named("Chooser", hooked(sketch.Call("Any", "={{ 'Chi' + 'ld' }}", "once")))
	files.test(t, 0)
}

func TestANodeCanBeNamedWithItsWorkflowAnywhere(t *testing.T) {
	t.Parallel()
	family(`  - name: right
    trigger: Main/In
    answers: {Child/Meal: dropped}
    expect: {error: {node: Main/Book}, inDoubt: [Child/Meal], undone: [Child/Seat]}
  - name: wrong
    answers: {Child/Meal: dropped}
    expect: {error: {node: Child/Book}, inDoubt: [Main/Meal], undone: [Main/Seat]}
`).test(t, 1).shows("ok right", "FAIL wrong", "error.node", "inDoubt[0]", "undone[0]")
}

func TestCasesInAFolderBelowThePoliciesRunUnderThem(t *testing.T) {
	t.Parallel()
	dir := folder{"policies.yaml": `rules: [{name: again, match: {node: Send}, retry: {tries: 2}}]`, "errors.json": errorWorkflow()}.write(t)
	below := folder{
		"main.json":     named("Main", hooked(post("Send")).HandledBy("Errors")),
		"any.test.yaml": `cases: [{name: retried, answers: {Send: [503, 400], Tell: ok}, expect: {error: {code: http_400}, alerts: 1}}]`,
	}.write(t)
	if err := os.Rename(below, filepath.Join(dir, "orders")); err != nil {
		t.Fatal(err)
	}
	belay(t, t.TempDir(), 0, "test", "--timeout", "30m", dir)
	belay(t, dir, 0, "test", "--timeout", "30m", "orders/any.test.yaml")
}

func TestACallerThatGivesUpHasNoResponse(t *testing.T) {
	t.Parallel()
	folder{
		"main.json":      named("Main", sketch.Series(sketch.Webhook("in", "lastNode"), post("A"), post("B"), post("C"))),
		"main.test.yaml": `cases: [{name: slow, answers: {"*": {after: 4m}}, expect: {response: 200}}]`,
	}.test(t, 1).shows("line 1: response")
}

func TestFaultsSayWhenACaseFailsWithoutOne(t *testing.T) {
	t.Parallel()
	folder{
		"main.json":      named("Main", hooked(sketch.Code("Typo", `return $json.body.order.lines`), post("Send"))),
		"main.test.yaml": `cases: [{name: a, answers: {Send: ok}}]`,
	}.test(t, 0, "--faults").shows(`With no fault: It failed at "Typo"`)
}
