package console

import (
	"github.com/belay-engine/belay/pkg/model/fault"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/operator/view"
)

// causeCharacters is where each part of a cause is cut. The API gives all of it.
const causeCharacters = 4000

// shownCause is a failure, for the template "failure".
type shownCause struct {
	state
	Line, Description, Stack string
	// Object is the answer that the message quotes, or the object that a Stop And Error gave.
	Object string
}

func causeOf(failure *fault.Error) *shownCause {
	if failure == nil {
		return nil
	}
	line, object := view.ReadableCause(failure.Message)
	if given := failure.Detail.Get("errorResponse"); given != nil {
		object = given
	}
	shown := &shownCause{state: stateOfFailure(failure.Code), Line: shorten(causeCharacters, line), Stack: shorten(causeCharacters, failure.Stack)}
	if failure.Description != line {
		shown.Description = shorten(causeCharacters, failure.Description)
	}
	if object != nil {
		shown.Object = shorten(causeCharacters, laidOut(object))
	}
	return shown
}

// readable is a failure's message in one line of a list.
func readable(message string) string {
	line, _ := view.ReadableCause(message)
	return shorten(300, line)
}

func laidOut(value item.Value) string {
	return item.EscapeUnseen(string(item.Encoder{Indent: "  "}.Append(nil, value)))
}
