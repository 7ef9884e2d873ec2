// Package n8n calls the public API of an n8n instance. It pages and fails as
// package client does, so errors.Is(err, client.ErrNotFound) and the like hold.
package n8n

import (
	"encoding/json"
	"strings"
	"time"

	"github.com/belay-engine/belay/pkg/client"
	"github.com/belay-engine/belay/pkg/model/item"
)

// answersWithin bounds one call, with the reading of its answer.
const answersWithin = 2 * time.Minute

// Client calls one n8n. It is safe for concurrent use.
type Client struct {
	// URL is the instance's address, with no slash at its end.
	URL string
	api *client.Client
}

// New returns a client for an address such as https://n8n.example.com, and an API key.
func New(address, key string) (*Client, error) {
	api, err := client.New(address, key)
	if err != nil {
		return nil, err
	}
	api.HTTP.Timeout = answersWithin
	return &Client{URL: baseOf(address), api: api}, nil
}

func baseOf(address string) string {
	return strings.TrimSuffix(strings.TrimRight(address, "/"), client.Prefix)
}

// decode fills in fields, and returns the whole object with its keys in order.
func decode[T any](data []byte, fields *T) (*item.Object, error) {
	if err := json.Unmarshal(data, fields); err != nil {
		return nil, err
	}
	value, err := item.ParseStored(string(data))
	return item.AsObject(value), err
}
