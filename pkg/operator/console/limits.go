package console

import (
	"cmp"
	"net/http"

	"github.com/belay-engine/belay/pkg/client"
	"github.com/belay-engine/belay/pkg/model/policy"
	"github.com/belay-engine/belay/pkg/operator/view"
	"github.com/belay-engine/belay/pkg/store/history"
)

func (c *console) pauses(r *http.Request) ([]client.Pause, error) {
	list, err := ask[client.Page[client.Pause]](c, r, "/pauses")
	return list.Data, err
}

func keyOf(pause client.Pause) string { return policy.PauseKey(pause.Kind, pause.Target) }

// countedPause is a pause with the number of executions that it holds.
type countedPause struct {
	client.Pause
	Key   string
	Holds history.Count
}

func (c *console) countPauses(r *http.Request, pauses []client.Pause) ([]countedPause, error) {
	counts, err := c.History.CountPaused(r.Context(), view.Each(pauses, keyOf))
	return view.Each(pauses, func(p client.Pause) countedPause { return countedPause{p, keyOf(p), counts[keyOf(p)]} }), err
}

type limits struct {
	Pauses []countedPause
	Rules  []client.Rule
	Lines  []line
	// HeldKeys counts those of every rule, also past the lines that are listed.
	HeldKeys int
}

// line is the executions of one key, with the rule that orders them.
type line struct {
	client.Line
	Rule string
}

func (c *console) readRules(r *http.Request) (seen limits, err error) {
	policies, err := ask[client.Policies](c, r, "/policies")
	seen.Rules = policies.Rules
	for _, rule := range seen.Rules {
		if rule.Executions == nil {
			continue
		}
		seen.HeldKeys += rule.Executions.HeldKeys
		for _, l := range rule.Executions.Lines {
			seen.Lines = append(seen.Lines, line{l, rule.Name})
		}
	}
	return seen, err
}

func (c *console) readLimits(r *http.Request) (limits, error) {
	seen, rulesErr := c.readRules(r)
	pauses, err := c.pauses(r)
	if err = cmp.Or(rulesErr, err); err == nil {
		seen.Pauses, err = c.countPauses(r, pauses)
	}
	return seen, err
}

// linesHeldBy returns those in which a dead letter keeps its execution's place.
func (c *console) linesHeldBy(r *http.Request, letter client.ID) (held []line, err error) {
	seen, err := c.readRules(r)
	for _, l := range seen.Lines {
		if l.DeadLetterID == letter {
			held = append(held, l)
		}
	}
	return held, err
}

func (c *console) limits(r *http.Request) (page, error) {
	seen, err := c.readLimits(r)
	return page{template: "limits", Section: "limits", Title: "Limits and pauses", Live: true, Data: seen}, err
}
