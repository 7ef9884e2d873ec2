package core

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/belay-engine/belay/pkg/expr/field"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/nodes/web"
)

func wait() node.Spec {
	units := []string{"seconds", "minutes", "hours", "days"}
	interval, limited := node.When{"resume": {"timeInterval"}}, node.When{"resume": {"webhook"}, "limitWaitTime": {"true"}}
	return node.Spec{
		Type: "n8n-nodes-base.wait", Name: "Wait", Versions: []float64{1, 1.1},
		Doc: "Pauses the execution. Past a second it holds no worker, and it survives any restart. " +
			"`$execution.resumeUrl` cannot be guessed and ends one wait; read it again for the next.",
		Parameters: slices.Concat([]node.Parameter{
			{Path: "resume", Doc: "What ends the wait.", Default: item.String("timeInterval"), Choices: []string{"timeInterval", "specificTime", "webhook"}},
			{Path: "amount", Doc: "How long to wait.", Default: item.Number(1), Before: 1.1, When: interval},
			{Path: "amount", Doc: "How long to wait.", Default: item.Number(5), Since: 1.1, When: interval},
			{Path: "unit", Doc: "The unit of `amount`.", Default: item.String("hours"), Choices: units, Before: 1.1, When: interval},
			{Path: "unit", Doc: "The unit of `amount`.", Default: item.String("seconds"), Choices: units, Since: 1.1, When: interval},
			{Path: "dateTime", Doc: "When to go on, in the workflow's time zone.", When: node.When{"resume": {"specificTime"}}},
			{Path: "limitWaitTime", Doc: "Goes on with the input items if no call comes in time.", When: node.When{"resume": {"webhook"}}},
			{Path: "limitType", Doc: "How that time is given.", Default: item.String("afterTimeInterval"), Choices: []string{"afterTimeInterval", "atSpecifiedTime"}, When: limited},
			{Path: "resumeAmount", Doc: "The longest wait.", Default: item.Number(1), When: limited},
			{Path: "resumeUnit", Doc: "The unit of `resumeAmount`.", Default: item.String("hours"), Choices: units, When: limited},
			{Path: "maxDateAndTime", Doc: "The latest time.", When: limited},
		}, web.ResumeParameters()),
		Compile: func(config *node.Config) (program node.Program, err error) {
			if program.All = pause; config.Literal("resume") == "webhook" {
				program.Webhook, err = web.ResumeWebhook(config)
			}
			return program, err
		},
	}
}

func pause(c *node.Context) error {
	wait := node.Wait{ForCall: c.Config.Literal("resume") == "webhook"}
	switch {
	case wait.ForCall && !c.Bool("limitWaitTime"):
	case wait.ForCall && c.Text("limitType") == "atSpecifiedTime":
		wait.Until = at(c, "maxDateAndTime")
	case wait.ForCall:
		wait.Until = after(c, "resumeAmount", "resumeUnit")
	case c.Text("resume") == "specificTime":
		wait.Until = at(c, "dateTime")
	default:
		wait.Until = after(c, "amount", "unit")
	}
	if c.Err() != nil {
		return c.Err()
	}
	items, err := c.Host.Wait(wait)
	if items == nil {
		items = c.Batch()
	}
	c.Emit(items...)
	return err
}

func at(c *node.Context, path string) time.Time {
	until, err := field.Time(c.Value(path), c.Dates())
	if err != nil {
		c.Fail(fmt.Errorf("parameter %s: %w", path, err))
	}
	return until
}

func after(c *node.Context, amountPath, unitPath string) time.Time {
	amount, name := c.Number(amountPath), c.Text(unitPath)
	unit := map[string]time.Duration{"seconds": time.Second, "minutes": time.Minute, "hours": time.Hour, "days": 24 * time.Hour}[name]
	if given := c.Value(amountPath); item.IsMissing(given) || amount < 0 || unit == 0 {
		c.Fail(fmt.Errorf("cannot wait for %s %s", field.Text(given), name))
	}
	// The world's clock drops the fraction of a millisecond, and a wait must never be short.
	return c.World.Now().Add(time.Duration(min(amount*float64(unit), math.MaxInt64/2)) + time.Millisecond)
}
