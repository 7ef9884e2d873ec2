package delegate

import (
	"cmp"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"net/url"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/belay-engine/belay/pkg/n8n"
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/node/outbound"
	"github.com/belay-engine/belay/pkg/store/catalog"
)

// tokenHeader authenticates Belay to a helper, and a forwarder to Belay.
const tokenHeader = "Belay-Token"

// Delegator is a process's link to n8n.
type Delegator struct {
	api      *n8n.Client
	webhooks *url.URL
	timeout  time.Duration
	// token derives from the API key, so one credential in n8n serves every installation that holds the key.
	token  string
	http   outbound.Client
	places *places

	// life ends at Close, and with it the deleting of records that are no longer needed.
	life context.Context
	end  context.CancelFunc

	catalog      *catalog.Catalog
	installation string

	installing singleflight.Group
	// created is set once this process has asked n8n to create a workflow.
	created atomic.Bool
	// unsettled asks for a sweep, after a refused version may have displaced a forwarder.
	unsettled atomic.Bool
	// untagged warns once of a key that may not set tags.
	untagged sync.Once
	// creating guards credentials, those that this process made, by project.
	creating    sync.Mutex
	credentials map[string]n8n.Credential

	sightings sightings
	traffic   traffic
}

// Config is the user's n8n, which runs the nodes that Belay cannot.
type Config struct {
	URL, WebhookURL, APIKey string
	// Calls bounds the connections that one workflow has open in a process, and Timeout each call.
	Calls   int
	Timeout time.Duration
}

// New returns a delegator, which calls nothing yet. Attach must follow before a node runs.
func New(config Config) (*Delegator, error) {
	if config.URL == "" || config.APIKey == "" {
		return nil, errors.New("BELAY_N8N_URL and BELAY_N8N_API_KEY must be set together")
	}
	api, err := n8n.New(config.URL, config.APIKey)
	if err != nil {
		return nil, fmt.Errorf("BELAY_N8N_URL: %w", err)
	}
	webhooks, err := url.Parse(cmp.Or(config.WebhookURL, api.URL+"/webhook"))
	if err != nil {
		return nil, fmt.Errorf("BELAY_N8N_WEBHOOK_URL: %w", err)
	}
	signer := hmac.New(sha256.New, []byte(config.APIKey))
	signer.Write([]byte(tokenHeader))
	life, end := context.WithCancel(context.Background())
	return &Delegator{
		life: life, end: end,
		api: api, webhooks: webhooks, timeout: config.Timeout, token: hex.EncodeToString(signer.Sum(nil)),
		places: newPlaces(config.Calls), credentials: map[string]n8n.Credential{},
	}, nil
}

// Attach has the catalog's workflows set up in n8n as they are published.
func (d *Delegator) Attach(c *catalog.Catalog) {
	d.catalog, d.installation = c, digest(c.Keyring().Sign("installation"))[:installationLength]
	c.Prepare = d.prepare
}

// Close releases the connections to n8n.
func (d *Delegator) Close() {
	d.end()
	d.http.CloseIdleConnections()
}

// Spec returns the spec to list with the node types, for it to adopt what they refuse.
func (d *Delegator) Spec() node.Spec { return node.Spec{Type: node.AnyType, Adopt: d.adopt} }

// Offline is Spec with no n8n at hand. Its plans can be examined, and their delegated nodes fail.
func Offline() node.Spec { return (*Delegator)(nil).Spec() }

// digest names content.
func digest(parts ...string) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", parts))
	return hex.EncodeToString(sum[:digestLength/2])
}
