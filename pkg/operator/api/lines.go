package api

import (
	"github.com/belay-engine/belay/pkg/client"
	"github.com/belay-engine/belay/pkg/operator/view"
	"github.com/belay-engine/belay/pkg/scheduler/order"
)

func (a *api) executionsBody(status order.Status) *client.ExecutionsState {
	return &client.ExecutionsState{
		Open: status.Open, Waiting: status.Waiting, HeldKeys: status.Held, SkippedTicks: status.Skipped, Lines: view.Each(status.Lines, a.lineBody),
	}
}

func (a *api) lineBody(line order.LineStatus) client.Line {
	key, _ := a.Environment.Keyring.Open(line.SealedKey) // empty for a line without a key
	return client.Line{
		WorkflowID: line.WorkflowID, WorkflowName: line.WorkflowName, Key: string(key), Waiting: line.Waiting, DeadLetterID: client.ID(line.Letter),
	}
}
