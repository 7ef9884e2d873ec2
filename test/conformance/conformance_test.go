package conformance_test

import (
	"testing"

	"github.com/belay-engine/belay/internal/testbed"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/server"
	"github.com/belay-engine/belay/test/conformance"
)

func TestCases(t *testing.T) {
	for _, dispatch := range []string{"run", "node"} {
		t.Run(dispatch, func(t *testing.T) {
			t.Parallel()
			served := testbed.Serve(t, func(options *server.Options) { options.HandBackEachNode = dispatch == "node" })
			conformance.Run(t, served.Client)
		})
	}
}

func TestDifference(t *testing.T) {
	for _, c := range []struct {
		want, got string
		same      bool
	}{
		{`{"a":1,"b":[2]}`, `{"a":1,"b":[2]}`, true},
		{`{"a":1,"b":2}`, `{"b":2,"a":1}`, false},
		{`{"a":1}`, `{"a":1,"b":2}`, false},
		{`{"a":1,"@MORE@":true}`, `{"b":2,"a":1}`, true},
		{`{"a":"@ANY@","@MORE@":true}`, `{"b":2}`, false},
		{`["@ANY@"]`, `[null]`, true},
		{`["@ANY@"]`, `[1,2]`, false},
		{`[1]`, `[true]`, false},
		{`"@MATCH@^4\\d\\d"`, `"429 - slow down"`, true},
		{`"@MATCH@^4\\d\\d"`, `"503"`, false},
		{`"@MATCH@."`, `null`, false},
	} {
		want, _ := item.Parse(c.want)
		got, _ := item.Parse(c.got)
		if problem := conformance.Difference(want, got); (problem == "") != c.same {
			t.Errorf("%s against %s gave %q", c.want, c.got, problem)
		}
	}
}
