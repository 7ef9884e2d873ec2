package policy

import (
	"fmt"
	"strings"
)

// Setting is one setting of a rule, in words.
type Setting struct {
	Rule        *Rule
	Name, Value string
}

// Settings describes what a rule sets, with its defaults filled in.
func (r *Rule) Settings() (settings []Setting) {
	add := func(name string, set bool, value any) {
		if set {
			settings = append(settings, Setting{r, name, fmt.Sprint(value)})
		}
	}
	add("retry", hasRetry(r), r.Retry)
	add("idempotency", hasIdempotency(r), r.Idempotency)
	add("deduplicate", hasDeduplicate(r), r.Deduplicate)
	add("rate", r.Rate != nil, r.Rate)
	add("concurrency", r.Concurrency > 0, r.Concurrency)
	add("breaker", hasBreaker(r), r.Breaker)
	add("keepFailures", hasKeep(r), r.Keep)
	add("queue", hasQueue(r), r.Queue)
	add("events", hasEvents(r), r.Events)
	add("executions", hasExecutions(r), r.Executions)
	add("overlap", hasOverlap(r), r.Overlap)
	add("share", r.Share != nil, r.Share)
	add("undo", hasUndo(r), r.Undo)
	add("labels", hasLabels(r), r.Labels)
	add("tokens", hasTokens(r), r.Tokens)
	add("approval", hasApproval(r), r.Approval)
	return settings
}

// Governing returns the settings that take effect. An earlier rule overrides a later one unless it depends on a host that is not known.
func (rules Rules) Governing(hostKnown bool) (settings []Setting) {
	decided := map[string]bool{}
	for _, r := range rules {
		for _, setting := range r.Settings() {
			if decided[setting.Name] {
				continue
			}
			addsUp := setting.Name == "rate" || setting.Name == "concurrency" || setting.Name == "labels"
			settings, decided[setting.Name] = append(settings, setting), !addsUp && (hostKnown || r.Match.Hosts == nil)
		}
	}
	return settings
}

func (r Retry) String() string {
	b := r.Backoff
	switch {
	case !r.Enabled():
		return "1 try"
	case b == nil:
		return fmt.Sprintf("%d tries, %s apart, on any failure", r.Tries, r.Wait)
	}
	text := "tries"
	if r.Tries != UntilBudget {
		text = fmt.Sprintf("%d tries", r.Tries)
	}
	if b.Budget > 0 {
		text += " within " + FormatDuration(b.Budget)
	}
	return fmt.Sprintf("%s on %s; delay %s, times %v up to %s, jitter %v", text, b.On, FormatDuration(r.Wait), b.Factor, FormatDuration(b.Longest), b.Jitter)
}

func (i *Idempotency) String() string {
	parts := []string{"not safe to repeat"}
	if i.Safe {
		parts[0] = "safe to repeat"
	}
	if i.Header != "" {
		parts = append(parts, "header "+i.Header)
	}
	if i.Key != nil {
		parts = append(parts, fmt.Sprintf("key %s, remembered for %s", i.Key, FormatDuration(i.Remember)))
	}
	if i.Scope != "" {
		parts = append(parts, "scope "+i.Scope)
	}
	if i.ReuseChanged {
		parts = append(parts, "a changed request gets the first result")
	}
	return strings.Join(parts, "; ")
}

func (k Key) String() string {
	sources := make([]string, len(k))
	for i, expression := range k {
		sources[i] = expression.Source
	}
	return strings.Join(sources, " and ")
}

func (b *Breaker) String() string {
	meanwhile := "fail"
	if b.Wait {
		meanwhile = "wait"
	}
	return fmt.Sprintf("opens for %s after %d failures in a row on %s; calls %s meanwhile", FormatDuration(b.OpenFor), b.Failures, b.On, meanwhile)
}
