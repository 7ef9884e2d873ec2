package client

import (
	"context"
	"iter"
)

// Call asks an endpoint that has no method here, such as one that only n8n serves. The path follows Prefix.
func Call[T any](ctx context.Context, c *Client, method, path string, body any) (T, error) {
	return call[T](ctx, c, method, path, body)
}

// List is Call for a list, whose cursor it follows. Empty parameters are left out, and an error comes last.
func List[T any](ctx context.Context, c *Client, path string, parameters map[string]string) iter.Seq2[T, error] {
	return list[T](ctx, c, path, queryOf(parameters))
}
