package core

import (
	"cmp"
	"errors"

	"github.com/belay-engine/belay/pkg/model/fault"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/node"
)

func stopAndError() node.Spec {
	return node.Spec{
		Type: "n8n-nodes-base.stopAndError", Name: "Stop And Error", Versions: []float64{1},
		Doc: "Fails the execution on purpose, with the code `stop_and_error`.",
		Parameters: []node.Parameter{
			{Path: "errorType", Doc: "What describes the failure.", Default: item.String("errorMessage"), Choices: []string{"errorMessage", "errorObject"}},
			{Path: "errorMessage", Doc: "The message."},
			{Path: "errorObject", Doc: "A JSON object. Its `message`, or else its `description` or `error`, is the message; the error workflow gets all of it as `errorResponse`."},
		},
		Compile: func(*node.Config) (node.Program, error) { return node.Program{All: stop}, nil },
	}
}

func stop(c *node.Context) error {
	if c.Text("errorType") == "errorMessage" {
		return &fault.Error{Code: fault.Stopped, Message: cmp.Or(c.Text("errorMessage"), "stopped with no message")}
	}
	value := c.JSON("errorObject")
	if value == nil {
		return errors.New("parameter errorObject is empty")
	}
	text := func(key string) string {
		field, _ := item.At(value, key).(item.String)
		return string(field)
	}
	return &fault.Error{
		Code: fault.Stopped, Message: cmp.Or(text("message"), text("description"), text("error"), "Error: "+item.JSON(value)),
		Description: text("description"), Detail: item.NewObject(1).Set("errorResponse", value),
	}
}
