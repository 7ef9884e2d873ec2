package policy

// Events says whether a webhook takes events from NATS. Without a rule, only one that does not check its callers does.
type Events string

// The choices.
const (
	AcceptEvents Events = "accept"
	RefuseEvents Events = "refuse"
)

// Events returns what a rule says of a webhook's events, or "".
func (rules Rules) Events() Events { return rules.First(hasEvents).Events }

func hasEvents(r *Rule) bool { return r.Events != "" }
