// Package access says who a caller is and what they may do: named API keys,
// their roles, and the console's sessions.
package access

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/belay-engine/belay/pkg/pb"
	"github.com/belay-engine/belay/pkg/store/catalog"
)

// RootName names the administrator's key of the environment. No stored key can have capitals in its name.
const RootName = "BELAY_API_KEY"

// keyPrefix lets secret scanners find a key, and lets other text be refused without asking the store.
const keyPrefix = "belay_"

// ErrUnknown means that a key or a session is wrong, revoked or over.
var ErrUnknown = errors.New("the key is unknown or was revoked")

// Caller is the holder of a key.
type Caller struct {
	Name string
	Role Role
	hash []byte
}

// Keys knows the keys of a deployment.
type Keys struct {
	catalog *catalog.Catalog
	// root has no role if the process has no key.
	root Caller
}

// NewKeys returns the catalog's keys together with the administrator's.
func NewKeys(c *catalog.Catalog, rootKey string) *Keys {
	keys := &Keys{catalog: c}
	if rootKey != "" {
		keys.root = Caller{RootName, Administer, hashOf(rootKey)}
	}
	return keys
}

// hashOf needs no salt or stretching, because the keys that are stored have 260 random bits.
func hashOf(key string) []byte {
	hash := sha256.Sum256([]byte(key))
	return hash[:]
}

// Identify returns a key's holder, or fails with ErrUnknown. On success the catalog is up to date.
func (k *Keys) Identify(ctx context.Context, key string) (Caller, error) {
	hash := hashOf(key)
	holds := func(caller Caller) bool { return subtle.ConstantTimeCompare(caller.hash, hash) == 1 }
	if !holds(k.root) && !strings.HasPrefix(key, keyPrefix) {
		return Caller{}, ErrUnknown
	}
	return k.find(ctx, holds)
}

// find asks the store first, so that a key revoked through any scheduler is refused here at once.
func (k *Keys) find(ctx context.Context, wanted func(Caller) bool) (Caller, error) {
	if err := k.catalog.Sync(ctx); err != nil {
		return Caller{}, fmt.Errorf("reading the catalog: %w", err)
	}
	if k.root.Role != 0 && wanted(k.root) {
		return k.root, nil
	}
	for _, stored := range k.catalog.APIKeys() {
		role, _ := ParseRole(stored.Role) // one from a later release may do nothing here
		if caller := (Caller{stored.Name, role, stored.Hash}); wanted(caller) {
			return caller, nil
		}
	}
	return Caller{}, ErrUnknown
}

// Create makes a key. This is the only time that its text is known.
func (k *Keys) Create(ctx context.Context, by Caller, name string, role Role) (key string, stored *pb.ApiKey, err error) {
	key = keyPrefix + rand.Text() + rand.Text()
	stored = &pb.ApiKey{Name: name, Role: role.String(), Hash: hashOf(key), Created: time.Now().UnixNano(), CreatedBy: by.Name}
	return key, stored, k.catalog.AddAPIKey(ctx, stored)
}

type callerKey struct{}

// WithCaller marks a request as coming from a caller who has been identified.
func WithCaller(ctx context.Context, caller Caller) context.Context {
	return context.WithValue(ctx, callerKey{}, caller)
}

// CallerOf returns what WithCaller set.
func CallerOf(ctx context.Context) (Caller, bool) {
	caller, known := ctx.Value(callerKey{}).(Caller)
	return caller, known
}
