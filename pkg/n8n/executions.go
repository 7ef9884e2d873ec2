package n8n

import (
	"context"
	"iter"
	"net/http"
	"net/url"
	"time"

	"github.com/belay-engine/belay/pkg/client"
	"github.com/belay-engine/belay/pkg/model/item"
)

// Execution is one run of a workflow in n8n.
type Execution struct {
	ID         string    `json:"id"`
	WorkflowID string    `json:"workflowId"`
	Status     string    `json:"status"`
	Mode       string    `json:"mode"`
	StartedAt  time.Time `json:"startedAt"`
	// WaitTill is the zero time unless the execution is waiting.
	WaitTill time.Time `json:"waitTill"`
	// Source is all that n8n said. From Client.Execution it holds "data" and "workflowData".
	Source *item.Object `json:"-"`
}

// UnmarshalJSON implements json.Unmarshaler.
func (e *Execution) UnmarshalJSON(data []byte) (err error) {
	type fields Execution
	e.Source, err = decode(data, (*fields)(e))
	return err
}

// Executions lists executions without their data, newest first. Either filter
// may be empty. Running executions are listed only under the status "running".
func (c *Client) Executions(ctx context.Context, workflowID, status string) iter.Seq2[Execution, error] {
	return client.List[Execution](ctx, c.api, "/executions", map[string]string{"workflowId": workflowID, "status": status})
}

// Execution returns an execution with its data, and the workflow as it ran.
func (c *Client) Execution(ctx context.Context, id string) (Execution, error) {
	return client.Call[Execution](ctx, c.api, http.MethodGet, "/executions/"+url.PathEscape(id)+"?includeData=true", nil)
}

// DeleteExecution removes an execution that has ended.
func (c *Client) DeleteExecution(ctx context.Context, id string) error {
	_, err := client.Call[struct{}](ctx, c.api, http.MethodDelete, "/executions/"+url.PathEscape(id), nil)
	return err
}

// ExecutionURL is where the editor shows an execution.
func (c *Client) ExecutionURL(workflowID, id string) string {
	return c.URL + "/workflow/" + url.PathEscape(workflowID) + "/executions/" + url.PathEscape(id)
}
