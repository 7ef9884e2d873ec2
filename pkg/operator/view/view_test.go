package view_test

import (
	"testing"

	"github.com/belay-engine/belay/pkg/model/workflow"
	"github.com/belay-engine/belay/pkg/node/nodetype"
	"github.com/belay-engine/belay/pkg/operator/view"
)

func TestOutputNames(t *testing.T) {
	for _, c := range []struct {
		nodeType string
		onError  workflow.OnError
		regular  int
		want     []string
	}{
		{"filter", workflow.Stop, 1, []string{"", ""}},
		{"httpRequest", workflow.ErrorOutput, 1, []string{"success", "error"}},
		{"if", workflow.ErrorOutput, 2, []string{"true", "false", "error"}},
		{"splitInBatches", workflow.Stop, 2, []string{"done", "loop"}},
		{"switch", workflow.Continue, 3, []string{"0", "1", "2", ""}},
	} {
		n := &workflow.Node{Type: nodetype.Base + c.nodeType, Version: 3, OnError: c.onError}
		for output, want := range c.want {
			if got := view.OutputName(n, c.regular, output); got != want {
				t.Errorf("output %d of %s is called %q, want %q", output, c.nodeType, got, want)
			}
		}
	}
}

func TestCausesAreReadable(t *testing.T) {
	for _, c := range []struct {
		message, line string
		hasBody       bool
	}{
		{`no such "order"`, `no such "order"`, false},
		{`503 - "closed for \"stocktaking\"\n"`, `503 - closed for "stocktaking"`, false},
		{`503 - ""`, `503`, false},
		{`402 - "{\"error\":{\"message\":\"card declined\"}}"`, `402 - card declined`, true},
		{`the model said 400 - {"errors":[{"detail":"too long"}]}`, `the model said 400 - too long`, true},
		{`409 - "{\"order\":7}"`, `409 - {"order":7}`, true},
		{`500 - "{\"trace\":\"a\u00…`, `500 - {"trace":"a…`, false},
		{`500 - {"trace":"a…`, `500 - {"trace":"a…`, false},
	} {
		if line, body := view.ReadableCause(c.message); line != c.line || (body != nil) != c.hasBody {
			t.Errorf("%s reads %s, with the body %v", c.message, line, body)
		}
	}
}
