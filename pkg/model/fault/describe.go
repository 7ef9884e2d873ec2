package fault

import (
	"strconv"
	"strings"
	"time"

	"github.com/belay-engine/belay/pkg/model/item"
)

// Describe returns a failure in the form that n8n gives an execution's error.
func Describe(cause *Error, at int64) *item.Object {
	name := "NodeOperationError"
	if cause.Status != 0 {
		name = "NodeApiError"
	}
	described := item.NewObject(10).SetText("name", name).SetText("message", cause.Message).SetText("code", string(cause.Code))
	if cause.Description != "" {
		described.SetText("description", cause.Description)
	}
	if cause.Status != 0 {
		described.SetText("httpCode", strconv.Itoa(cause.Status))
	}
	for key, value := range cause.Detail.All() {
		if !described.Has(key) {
			described.Set(key, value)
		}
	}
	stack := cause.Stack
	if strings.TrimSpace(stack) == "" {
		stack = name + ": " + cause.Message + "\n    at " + cause.Node
	}
	return described.Set("node", item.NewObject(1).SetText("name", cause.Node)).
		Set("timestamp", item.Number(time.Unix(0, at).UnixMilli())).SetText("stack", stack)
}
