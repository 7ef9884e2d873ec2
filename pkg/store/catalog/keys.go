package catalog

import (
	"context"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/belay-engine/belay/pkg/pb"
)

// APIKeys returns the named keys, in the order of their names.
func (c *Catalog) APIKeys() []*pb.ApiKey {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return sorted(c.apiKeys)
}

// AddAPIKey stores a key under a name that is free.
func (c *Catalog) AddAPIKey(ctx context.Context, key *pb.ApiKey) error {
	if checkID("key", key.Name) != nil || key.Name != strings.ToLower(key.Name) {
		return refuse(ErrInvalid, "a key's name is 1 to 128 small letters, digits, '-' and '_', not %q", key.Name)
	}
	_, err := change(ctx, c, apiKeyKey+key.Name, &pb.ApiKey{}, func(stored *pb.ApiKey) error {
		if stored.Name != "" {
			return refuse(ErrConflict, "there already is a key named %q", key.Name)
		}
		proto.Merge(stored, key)
		return nil
	})
	return err
}

// RevokeAPIKey removes a key, and returns what it was.
func (c *Catalog) RevokeAPIKey(ctx context.Context, name string) (*pb.ApiKey, error) {
	c.mu.RLock()
	key := c.apiKeys[name]
	c.mu.RUnlock()
	if key == nil {
		return nil, refuse(ErrNotFound, "there is no key named %q", name)
	}
	return key, c.remove(ctx, apiKeyKey+name)
}
