package request

import (
	"cmp"
	"time"

	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/model/policy"
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/node/nodetype"
	"github.com/belay-engine/belay/pkg/node/outbound"
)

// caller is a compiled HTTP Request node.
type caller struct {
	client *outbound.Client
	// read turns the parameters of the node's version into a call.
	read           func(*node.Context) (*draft, reading)
	credentialType string
	// batching is the prefix of the batch size and interval, or "" for no batching.
	batching  string
	paginated bool
	isTool    bool
}

func compile(client *outbound.Client, config *node.Config) (node.Program, error) {
	n := &caller{client: client, credentialType: credentialTypeOf(config), isTool: nodetype.Plain(config.Node) != config.Node}
	if config.Node.Version < 3 {
		n.read = readLegacy
		if config.Param("options.batchSize") != nil {
			n.batching = "options."
		}
	} else {
		n.read = newCurrent(config).read
		if config.Param("options.batching.batch") != nil {
			n.batching = "options.batching.batch."
		}
		n.paginated = config.Param("options.pagination.pagination") != nil && config.Literal(paging+"paginationMode") != "off"
	}
	retry, err := retryOf(config)
	program := node.Program{Each: n.each, Parallel: true, Retry: retry}
	if config.Node.Version >= 4.5 {
		program.Details = details
	}
	return program, cmp.Or(err, checkCredentialType(n.credentialType))
}

func retryOf(config *node.Config) (policy.Retry, error) {
	if config.Param("options.retry").Dynamic() {
		return policy.Retry{}, node.Unsupported("an expression in options.retry")
	}
	constants := node.Context{Config: config}
	retry := policy.Retry{
		Tries: max(constants.Int("options.retry.maxRetries"), 0) + 1,
		Wait:  milliseconds(constants.Int("options.retry.waitBetweenRetries")),
	}
	return retry, constants.Err()
}

func milliseconds(n int) time.Duration { return time.Duration(max(n, 0)) * time.Millisecond }

func (n *caller) each(c *node.Context) error {
	if err := n.awaitBatch(c); err != nil {
		return err
	}
	call, how := n.read(c)
	if c.Err() != nil {
		return c.Err()
	}
	how.optimized = n.isTool && c.Bool(optimizeResponse)
	call.AllHeaders = how.full || n.paginated
	call.ParsedErrors = how.format == asJSON || how.format == asText
	if err := call.authenticate(c, n.credentialType); err != nil {
		return err
	}
	if n.paginated {
		return n.paginate(c, call, how)
	}
	response, err := call.send(c, n.client)
	if err != nil {
		return err
	}
	if response == nil {
		c.Emit(item.Empty())
		return nil
	}
	body, err := how.decode(c.Ctx, response)
	if err == nil {
		how.emit(c, call.URL, response, body)
	}
	return err
}

// awaitBatch holds an item back until its batch is due.
func (n *caller) awaitBatch(c *node.Context) error {
	if n.batching == "" {
		return nil
	}
	size, interval := c.Int(n.batching+"batchSize"), milliseconds(c.Int(n.batching+"batchInterval"))
	if size < 0 || interval == 0 || c.Index < max(size, 1) {
		return c.Err()
	}
	if n.credentialType != "" { // without it the item goes to n8n, which keeps the interval itself
		if _, err := c.Host.Credential(n.credentialType); err != nil {
			return err
		}
	}
	_, err := c.Host.Wait(node.Wait{Until: c.Started.Add(time.Duration(c.Index/max(size, 1)) * interval)})
	return err
}
