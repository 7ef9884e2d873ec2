package agents

import (
	"testing"

	"github.com/belay-engine/belay/internal/sketch"
	"github.com/belay-engine/belay/pkg/model/item"
)

func TestWhatAModelGivesTheOlderHTTPToolStaysAValue(t *testing.T) {
	b := newToolTrial(t)
	// The argument has the name of a field that an expression reads.
	tool := sketch.AI("Tool", "toolHttpRequest", 1.1, `{"method":"POST","url":"=`+b.upstream.URL+`/echo?mode={{ $json.executionMode }}&q={executionMode}",
		"authentication":"genericCredentialType","genericAuthType":"httpHeaderAuth",
		"sendHeaders":true,"parametersHeaders":{"values":[{"name":"X-Note","valueProvider":"fieldValue","value":"{executionMode}"}]},
		"sendBody":true,"specifyBody":"json","jsonBody":"={\"said\":\"{{ 1 + 1 }} {executionMode}\"}"}`)
	ended := b.run(3.1, tool.With(b.hold("httpHeaderAuth", `{"name":"X-Key","value":"made-up"}`)), `["Tool",{"executionMode":"a&b=\"c\"\r\nX-More: 1"}]`)
	b.wants(told(ended), `[{"response":"{\n  \"method\": \"POST\"`)
	b.wants(item.JSON(b.upstream.Calls()[1].Request), `{"method":"POST","path":"/echo","query":{"mode":"production","q":"a&b=\"c\"\r\nX-More: 1"},`+
		`"headers":{"content-type":"application/json","x-key":"made-up","x-note":"a&b=\"c\"X-More: 1"},"body":{"said":"2 a&b=\"c\"\r\nX-More: 1"}}`)
}

func TestTheOlderHTTPToolsWriteInDoubtGoesToAnOperator(t *testing.T) {
	b := newToolTrial(t)
	tool := sketch.AI("Tool", "toolHttpRequest", 1.1, `{"method":"POST","url":"`+b.upstream.URL+`/drop/1"}`)
	b.wants(told(b.run(2.2, tool, `["Tool",{}]`)), "ECONNRESET, 1 in doubt")
}

func TestAPlaceholderThatNothingUsesFailsTheAgent(t *testing.T) {
	b := newToolTrial(t)
	tool := sketch.AI("Tool", "toolHttpRequest", 1.1, `{"url":"`+b.upstream.URL+`/echo?{id}","placeholderDefinitions":{"values":[{"name":"ID"}]}}`)
	b.wants(told(b.run(2.2, tool, `["Tool",{}]`)), `node_failed, 0 in doubt: the placeholder "ID" is defined`)
}
