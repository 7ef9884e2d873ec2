package client

import (
	"context"
	"encoding/json"
	"iter"
	"net/http"
	"net/url"
)

// Variable is one entry of $vars.
type Variable struct {
	ID    string `json:"id"`
	Key   string `json:"key"`
	Value string `json:"value"`
	// Type is always "string".
	Type string `json:"type"`
}

// Variables lists variables, in the order of their ids.
func (c *Client) Variables(ctx context.Context) iter.Seq2[Variable, error] {
	return list[Variable](ctx, c, "/variables", url.Values{})
}

// SetVariables creates or changes variables by their keys, and leaves the others alone.
func (c *Client) SetVariables(ctx context.Context, values map[string]string) (Changes, error) {
	return c.Apply(ctx, ApplyRequest{Workflows: []json.RawMessage{}, Variables: values})
}

// DeleteVariable removes a variable.
func (c *Client) DeleteVariable(ctx context.Context, id string) (Variable, error) {
	return call[Variable](ctx, c, http.MethodDelete, "/variables/"+url.PathEscape(id), nil)
}
