package cases_test

import (
	"testing"

	"github.com/belay-engine/belay/internal/sketch"
)

func TestApprovals(t *testing.T) {
	t.Parallel()
	files := folder{
		"main.json":     named("Main", hooked(sketch.Clerk("{}")).Serving("http://shop.example", "[]")),
		"policies.yaml": `rules: [{name: refunds, match: {node: Refund}, approval: true}]`,
	}
	const model = `
answers:
  Model:
    - body: {choices: [{message: {role: assistant, tool_calls: [{id: a, type: function, function: {name: Refund, arguments: '{"amount": 40}'}}]}}]}
    - body: {choices: [{message: {role: assistant, content: done}}]}
  Refund: ok
`
	files["main.test.yaml"] = model + `cases:
  - {name: approved, approvals: {Refund: approve}, expect: {calls: {Refund: 1}}}
  - {name: declined, approvals: {Refund: decline}, expect: {calls: {Refund: 0, Model: 2}}}
  - {name: unanswered, expect: {outcome: waiting, calls: {Refund: 0}}}`
	files.test(t, 0).shows("3 passed")
	files["main.test.yaml"] = model + `cases: [{name: another node, approvals: {Model: approve}}]`
	files.test(t, 1).shows(`approvals: no call of "Model" waited`, `It still waits for the approval of "Refund"`)
}
