package client

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"strings"
	"time"
)

// ErrNotStarted means that a webhook answered and started nothing, as its Only Run If may decide.
var ErrNotStarted = errors.New("the webhook took the call and started no execution")

// StartRequest is a call to a published webhook.
type StartRequest struct {
	// Path follows /webhook/, as in a URL. It may have a query.
	Path string
	// Method is POST unless it is set.
	Method string
	// Body, unless it is nil, is sent as JSON.
	Body any
	// Key makes every call that has it, for 24 hours, name one execution. With it, Start is safe to repeat after any error.
	Key string
	// Header holds what the webhook's own authentication needs. The API key is never sent to a webhook.
	Header http.Header
}

// Started is an execution that is on disk, and the webhook's answer.
type Started struct {
	ID     ID
	Status int
	Body   []byte
}

// Start calls a webhook. Whatever the workflow answers, there is no error once
// an execution has started; Wait tells how it ends. A refusal is an *Error.
func (c *Client) Start(ctx context.Context, start StartRequest) (Started, error) {
	request, err := start.request(ctx, c.Webhooks)
	if err != nil {
		return Started{}, err
	}
	response, err := c.HTTP.Do(request)
	if err != nil {
		return Started{}, err
	}
	defer response.Body.Close()
	started, id := Started{Status: response.StatusCode}, response.Header.Get(ExecutionHeader)
	switch {
	case id == "" && response.StatusCode >= http.StatusMultipleChoices:
		return started, refusalOf(request, response)
	case id == "":
		return started, ErrNotStarted
	}
	if started.ID, err = ParseID(id); err == nil {
		started.Body, err = io.ReadAll(response.Body)
	}
	return started, err
}

func (s StartRequest) request(ctx context.Context, address string) (*http.Request, error) {
	var body bytes.Buffer
	header := http.Header{}
	if s.Body != nil {
		if err := json.NewEncoder(&body).Encode(s.Body); err != nil {
			return nil, err
		}
		header.Set("Content-Type", "application/json")
	}
	if maps.Copy(header, s.Header); s.Key != "" {
		header.Set("Idempotency-Key", s.Key)
	}
	address = strings.TrimRight(address, "/") + "/webhook/" + strings.TrimLeft(s.Path, "/")
	request, err := http.NewRequestWithContext(ctx, cmp.Or(s.Method, http.MethodPost), address, &body)
	if err == nil {
		request.Header = header
	}
	return request, err
}

// ExecutionError is an execution that failed or was canceled.
type ExecutionError struct{ Execution Execution }

func (e *ExecutionError) Error() string {
	if e.Execution.Status == Canceled {
		return fmt.Sprintf("execution %s was canceled", e.Execution.ID)
	}
	return fmt.Sprintf("execution %s failed at node %q: %s", e.Execution.ID, e.Execution.Node, e.Execution.Message)
}

// Wait returns an execution, with its data, once it has ended. Unless it
// succeeded, the error is an *ExecutionError. It also waits for one that does not
// exist yet, such as an error workflow that is due, so give ctx a deadline.
func (c *Client) Wait(ctx context.Context, id ID) (Execution, error) {
	for pause := 10 * time.Millisecond; ; pause = min(2*pause, time.Second) {
		execution, err := call[Execution](ctx, c, http.MethodGet, executionPath(id), nil)
		if err == nil && execution.Status.Ended() {
			if execution, err = c.Execution(ctx, id); err == nil && execution.Status != Success {
				err = &ExecutionError{execution}
			}
			return execution, err
		}
		if err != nil && !errors.Is(err, ErrNotFound) && !errors.Is(err, ErrUnavailable) {
			return execution, err
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return execution, errors.Join(context.Cause(ctx), err)
		}
	}
}

// Output returns what the last node gave on its first output. It is empty without the execution's data.
func (e Execution) Output() []Item {
	if e.Details == nil {
		return nil
	}
	runs := e.Data.ResultData.RunData[e.Data.ResultData.LastNodeExecuted]
	if len(runs) == 0 {
		return nil
	}
	if outputs := runs[len(runs)-1].Data; outputs != nil && len(outputs.Main) > 0 {
		return outputs.Main[0]
	}
	return nil
}
