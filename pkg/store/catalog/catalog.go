// Package catalog holds what has been deployed: workflows with their versions,
// credentials and variables. Every process keeps a copy that follows the
// bucket, so reading it costs no round trip.
package catalog

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"

	"google.golang.org/protobuf/proto"

	"github.com/belay-engine/belay/pkg/engine"
	"github.com/belay-engine/belay/pkg/model/credential"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/pb"
	"github.com/belay-engine/belay/pkg/store/streams"
)

// Why a change or a lookup is refused. Any other error is the store's.
var (
	ErrNotFound = errors.New("not found")
	ErrInvalid  = errors.New("invalid")
	ErrConflict = errors.New("conflict")
)

// refusal is an error of one of those kinds, with a message of its own.
type refusal struct {
	kind    error
	message string
}

func (r refusal) Error() string { return r.message }
func (r refusal) Unwrap() error { return r.kind }

func refuse(kind error, format string, args ...any) error {
	return refusal{kind, fmt.Sprintf(format, args...)}
}

// The keys in the bucket. Those that end in a dot are followed by an id.
const (
	workflowKey      = "workflow."
	credentialKey    = "credential."
	variableKey      = "variable."
	apiKeyKey        = "apikey."
	nodeTypeKey      = "nodetype."
	executionTagsKey = "execution-tags."
	tagsKey          = "tags"
	publicURLKey     = "url"
	policiesKey      = "policies"
	pausesKey        = "pauses"
	consoleURLKey    = "console-url"
)

// KeyringKey holds the fleet's keys, sealed with the operator's.
const KeyringKey = "keyring"

// Catalog is a process's view of what is deployed. The messages that it returns must not be changed.
type Catalog struct {
	// Prepare, if set before the first change, is the last step before a version is published, and may refuse it.
	Prepare func(context.Context, *engine.Plan) error

	streams  *streams.Streams
	follower *streams.Follower
	types    nodeTypes
	keyring  *credential.Keyring
	// operatorKeys are BELAY_ENCRYPTION_KEY and then any earlier ones.
	operatorKeys []string
	stop         func()

	mu            sync.RWMutex
	workflows     map[string]*pb.Workflow
	credentials   map[string]*pb.Credential
	variables     map[string]*pb.Variable
	apiKeys       map[string]*pb.ApiKey
	tags          *pb.Tags
	executionTags map[string]*pb.TagIds
	vars          *item.Object
	publicURL     string
	consoleURL    string
	// published is nil after a workflow changes, until it is next needed.
	published  *Published
	generation uint64

	versions versions
	policies policies
}

// Open returns once the copy is up to date. It fails if no operator key fits the store.
func Open(ctx context.Context, s *streams.Streams, types engine.Types, operatorKeys ...string) (*Catalog, error) {
	c := &Catalog{
		streams: s, follower: s.FollowCatalog(), types: nodeTypes{own: types}, keyring: credential.NewKeyring(), operatorKeys: operatorKeys,
		workflows: map[string]*pb.Workflow{}, credentials: map[string]*pb.Credential{}, variables: map[string]*pb.Variable{},
		apiKeys: map[string]*pb.ApiKey{}, executionTags: map[string]*pb.TagIds{}, vars: item.NewObject(0),
	}
	c.types.all.Store(&types)
	fresh := c.keyring.Export(operatorKeys[0])
	_, err := streams.ChangeKey(ctx, s.Catalog, KeyringKey, func(stored []byte) ([]byte, error) {
		if stored == nil {
			return fresh, nil
		}
		return stored, c.keyring.Import(stored, operatorKeys...)
	})
	if err != nil {
		return nil, err
	}
	following, cancel := context.WithCancel(context.WithoutCancel(ctx))
	var running sync.WaitGroup
	running.Go(func() { c.follower.Run(following, c.apply) })
	c.stop = func() { cancel(); running.Wait() }
	if err := c.Sync(ctx); err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

// Close stops following the bucket.
func (c *Catalog) Close() { c.stop() }

// Keyring returns the keys that the fleet seals with.
func (c *Catalog) Keyring() *credential.Keyring { return c.keyring }

// PublicURL is where callers reach the schedulers, with no slash at its end.
func (c *Catalog) PublicURL() string {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.publicURL
}

// ConsoleURL is where people reach the console, with no slash at its end.
func (c *Catalog) ConsoleURL() string {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.consoleURL
}

// SetURLs tells every process, since workers do not know where schedulers listen.
func (c *Catalog) SetURLs(ctx context.Context, public, console string) error {
	for key, url := range map[string]string{publicURLKey: public, consoleURLKey: console} {
		revision, err := streams.ChangeKey(ctx, c.streams.Catalog, key, func([]byte) ([]byte, error) { return []byte(url), nil })
		if err = cmp.Or(err, c.Await(ctx, revision)); err != nil {
			return err
		}
	}
	return nil
}

// Revision says how new the copy is.
func (c *Catalog) Revision() uint64 { return c.follower.Revision() }

// Await returns once the copy is at least that new.
func (c *Catalog) Await(ctx context.Context, revision uint64) error {
	return c.follower.Await(ctx, revision)
}

// Sync returns once the copy holds every change that any process has made.
func (c *Catalog) Sync(ctx context.Context) error {
	_, err := c.follower.CatchUp(ctx)
	return err
}

func (c *Catalog) apply(change streams.Change) {
	c.mu.Lock()
	defer c.mu.Unlock()
	var err error
	kind, id, _ := strings.Cut(change.Key, ".")
	switch kind + "." {
	case workflowKey:
		err = update(c.workflows, id, change, &pb.Workflow{})
		c.published = nil
		c.generation++
	case nodeTypeKey:
		err = c.types.apply(change)
		c.published = nil
		c.generation++
	case credentialKey:
		err = update(c.credentials, id, change, &pb.Credential{})
	case apiKeyKey:
		err = update(c.apiKeys, id, change, &pb.ApiKey{})
	case variableKey:
		err = update(c.variables, id, change, &pb.Variable{})
		c.vars = varsOf(sorted(c.variables))
	case executionTagsKey:
		err = update(c.executionTags, id, change, &pb.TagIds{})
	case tagsKey + ".":
		c.tags = &pb.Tags{}
		err = proto.Unmarshal(change.Data, c.tags)
	case publicURLKey + ".":
		c.publicURL = string(change.Data)
	case policiesKey + ".":
		err = c.policies.applyFile(change.Data)
	case pausesKey + ".":
		err = c.policies.applyPauses(change.Data)
	case consoleURLKey + ".":
		c.consoleURL = string(change.Data)
	case KeyringKey + ".":
		err = c.keyring.Import(change.Data, c.operatorKeys...)
	}
	if err != nil {
		slog.Error("a catalog entry cannot be read", "key", change.Key, "error", err)
	}
}

func update[M proto.Message](copies map[string]M, id string, change streams.Change, blank M) error {
	if change.Deleted() {
		delete(copies, id)
		return nil
	}
	if err := proto.Unmarshal(change.Data, blank); err != nil {
		return err
	}
	copies[id] = blank
	return nil
}

func sorted[M any](copies map[string]M) []M {
	list := make([]M, 0, len(copies))
	for _, id := range slices.Sorted(maps.Keys(copies)) {
		list = append(list, copies[id])
	}
	return list
}

// change edits one entry atomically, and returns once this copy shows the result.
// The function gets a blank message if there is no entry.
func change[M proto.Message](ctx context.Context, c *Catalog, key string, message M, edit func(M) error) (M, error) {
	revision, err := streams.ChangeKey(ctx, c.streams.Catalog, key, func(stored []byte) ([]byte, error) {
		if err := proto.Unmarshal(stored, message); err != nil {
			return nil, err
		}
		err := edit(message)
		return pb.Encode(message), err
	})
	if err != nil {
		return message, err
	}
	return message, c.Await(ctx, revision)
}

func (c *Catalog) remove(ctx context.Context, key string) error {
	if err := c.streams.Catalog.Delete(ctx, key); err != nil {
		return err
	}
	return c.Sync(ctx)
}

// NewID returns 16 letters and digits, as n8n's ids are.
func NewID() string { return rand.Text()[:16] }

// checkID holds an id to what can stand in a key and in a URL.
func checkID(kind, id string) error {
	const allowed = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_"
	if id == "" || len(id) > 128 || strings.Trim(id, allowed) != "" {
		return refuse(ErrInvalid, "a %s's id is 1 to 128 letters, digits, '-' and '_', not %q", kind, id)
	}
	return nil
}
