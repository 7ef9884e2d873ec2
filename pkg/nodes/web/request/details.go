package request

import (
	"cmp"
	"strconv"

	"github.com/belay-engine/belay/pkg/model/fault"
	"github.com/belay-engine/belay/pkg/model/item"
)

// details is the summary of a failed call that an item has from version 4.5. A
// failure before the call, such as a bad parameter, has none.
func details(failure *fault.Error, itemIndex int) *item.Object {
	if failure.Detail == nil {
		return nil
	}
	summary := item.NewObject(5).SetText("message", failure.Message)
	if failure.Status == 0 {
		summary.SetText("httpCode", string(failure.Code)).Set("body", item.Null{})
	} else {
		body := item.At(failure.Detail, "response", "body")
		summary.SetText("description", cmp.Or(complaint(body), failure.Message)).SetText("httpCode", strconv.Itoa(failure.Status)).Set("body", body)
	}
	return summary.Set("context", item.NewObject(1).Set("itemIndex", item.Number(itemIndex)))
}

// complaint returns the server's own words from an error body, or "".
func complaint(body item.Value) string {
	for _, keys := range [][]string{{}, {"message"}, {"error", "message"}, {"error"}} {
		if text, ok := item.At(body, keys...).(item.String); ok {
			return string(text)
		}
	}
	return ""
}
