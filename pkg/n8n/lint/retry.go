package lint

import (
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/model/policy"
	"github.com/belay-engine/belay/pkg/model/workflow"
	"github.com/belay-engine/belay/pkg/node/nodetype"
)

// retryOf is a node's Retry On Fail, or else HTTP Request's own option.
func retryOf(n *workflow.Node) policy.Retry {
	option := item.AsObject(item.At(n.Parameters, "options", "retry"))
	if n.Retry.Enabled() || !nodetype.Is(n, "httpRequest") {
		return n.Retry
	}
	return policy.Retry{
		Tries: int(number(option.Get("maxRetries"), 0)) + 1,
		Wait:  seconds(number(option.Get("waitBetweenRetries"), 1000) / 1000),
	}
}

var ownKey = pattern(`(?i)idempoten|dedup|paypal-request-id`)

// deduplicates reports whether the other side is known to drop a repeat of a node's write.
func (c *checker) deduplicates(n *workflow.Node) bool {
	switch {
	case nodetype.Is(n, "pagerDuty"):
		return true
	case nodetype.Is(n, "discord"):
		return n.Version >= 2 && n.Parameters.Text("authentication") != "webhook"
	}
	return ownKey().MatchString(c.texts[n]) || item.Truthy(item.At(n.Parameters, "options", "skipOnConflict"))
}

func (c *checker) retries(n *workflow.Node) {
	switch effect, retried := effectOf(n), retryOf(n).Enabled(); {
	case (effect == reads || effect == overwrites) && !retried:
		c.report(n, NoRetry, "Turn on Retry On Fail in the node's settings.",
			"This call is safe to repeat, but one timeout or 503 fails it.")
	// In an error workflow, an alert that comes twice is better than none.
	case effect == writes && retried && !c.deduplicates(n) && !c.alerting[n]:
		fix := "Turn off Retry On Fail, or use an operation that is safe to repeat, such as an upsert."
		if nodetype.Is(n, "httpRequest") {
			fix = "If the API takes an Idempotency-Key header, set one from the item's own id. Otherwise turn off Retry On Fail."
		}
		c.report(n, RetriedWrite, fix, "This write is retried, so it can take effect twice when an answer is lost.")
	}
}
