package memory

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/belay-engine/belay/pkg/nodes/ai/chat"
)

// withTools is an exchange in which the model calls two tools in one turn.
func withTools(question, result string) []chat.Message {
	return []chat.Message{
		{From: chat.User, Text: question},
		{From: chat.Assistant, Calls: []chat.ToolCall{{ID: "a", Name: "Look", Arguments: `{"n":12345678901234567890}`}, {ID: "b", Name: "Look", Arguments: "{}"}}},
		{From: chat.ToolResult, CallID: "a", Tool: "Look", Text: result},
		{From: chat.ToolResult, CallID: "b", Tool: "Look", Text: result},
		{From: chat.Assistant, Text: "done"},
	}
}

func TestAWindowNeverStartsWithAToolsResult(t *testing.T) {
	for window, want := range []int{5, 1, 1, 1, 4, 5, 5} {
		if got := (session{window: window}).latest(withTools("q", "r")); len(got) != want {
			t.Errorf("a window of %d has %d messages, want %d", window, len(got), want)
		}
	}
}

func TestAnExchangeThatIsTooLargeIsShortened(t *testing.T) {
	long := strings.Repeat("é<", mostExchangeBytes)
	for name, c := range map[string]struct {
		question, result string
		messages         int
		isCut            bool
	}{"small": {"q", "r", 5, false}, "long results": {"q", long, 2, false}, "a long question": {long, "r", 2, true}} {
		encoded, isWhole, err := fitted(withTools(c.question, c.result))
		var kept []chat.Message
		if err != nil || json.Unmarshal(encoded, &kept) != nil || len(encoded) > mostExchangeBytes || len(kept) != c.messages || isWhole != (c.messages == 5) {
			t.Fatalf("%s: %d messages in %d bytes, whole %t, %v", name, len(kept), len(encoded), isWhole, err)
		}
		start, isCut := strings.CutSuffix(kept[0].Text, cutMark)
		if isCut != c.isCut || start == "" || !strings.HasPrefix(c.question, start) || kept[len(kept)-1].Text != "done" {
			t.Errorf("%s: kept %.200s", name, encoded)
		}
	}
}
