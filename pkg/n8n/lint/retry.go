package lint

import (
	"fmt"

	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/model/policy"
	"github.com/belay-engine/belay/pkg/model/workflow"
	"github.com/belay-engine/belay/pkg/node"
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
	certain, possible := c.rulesOf(n)
	retry, effect := certain.Retry(retryOf(n)), effectOf(n)
	rule := certain.First(func(r *policy.Rule) bool { return r.Retry != nil }).Name
	switch {
	case (effect == reads || effect == overwrites) && !retry.Enabled() && !possible.Retry(retry).Enabled() && !c.survivesOneFailure(n):
		fix := "Turn on Retry On Fail in the node's settings."
		if rule != "" {
			fix = fmt.Sprintf("Give the rule %q more tries; it takes the place of Retry On Fail.", rule)
		}
		c.report(n, NoRetry, fix, "This call is safe to repeat, but one timeout or 503 fails it.")
	// In an error workflow, an alert that comes twice is better than none.
	case effect == writes && retry.RepeatsLostCalls() && !c.deduplicates(n) && !vouchesForRepeats(possible) && !c.alerting[n]:
		fix := "Turn off Retry On Fail, or use an operation that is safe to repeat, such as an upsert."
		if rule != "" {
			fix = fmt.Sprintf("If the API takes a key, give the node an idempotency rule. Otherwise have the rule %q retry only refusals, as with `on: [429]`.", rule)
		} else if nodetype.Is(n, "httpRequest") {
			fix = "If the API takes an Idempotency-Key header, set one from the item's own id. Otherwise turn off Retry On Fail."
		}
		c.report(n, RetriedWrite, fix, "This write is retried, so it can take effect twice when an answer is lost.")
	}
}

// survivesOneFailure is true for a tool, whose model can call it again, and for a node whose model has tries or a fallback.
func (c *checker) survivesOneFailure(n *workflow.Node) bool {
	model := attached(n, node.AsModel)
	if model == nil {
		return n.IsSubNode()
	}
	_, possible := c.rulesOf(model)
	return possible.Retry(model.Retry).Enabled() || item.Truthy(n.Parameters.Get("needsFallback"))
}

// retryWaits is the seconds that pass if every try is used, leaving jitter aside.
func retryWaits(retry policy.Retry) (total float64) {
	b := retry.Backoff
	if b == nil {
		return float64(max(retry.Tries-1, 0)) * retry.Wait.Seconds()
	}
	if retry.Tries == policy.UntilBudget {
		return b.Budget.Seconds()
	}
	delay := retry.Wait.Seconds()
	for range retry.Tries - 1 {
		delay = min(delay, b.Longest.Seconds())
		total, delay = total+delay, delay*b.Factor
	}
	if b.Budget > 0 {
		return min(total, b.Budget.Seconds())
	}
	return total
}
