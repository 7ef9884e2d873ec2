package view

import (
	"github.com/belay-engine/belay/pkg/client"
	"github.com/belay-engine/belay/pkg/engine"
	"github.com/belay-engine/belay/pkg/model/credential"
	"github.com/belay-engine/belay/pkg/model/journal"
)

// Doubts returns an execution's writes in doubt, with those of the sub-workflows that failed under it.
func Doubts(state *journal.State, keyring *credential.Keyring) ([]client.Doubt, error) {
	writes, err := engine.Doubts(state, keyring)
	return Each(writes, func(write engine.Write) client.Doubt { return client.Doubt{Effect: Write(write)} }), err
}

// settle adds an operator's word, which is given by key.
func settle(doubts []client.Doubt, settled map[string]bool) {
	for i, doubt := range doubts {
		if done, found := settled[doubt.Key]; found {
			doubts[i].Done = &done
		}
	}
}

// RemainingDoubts returns the keys of the writes in doubt on which no operator has given a word.
func (c *Contents) RemainingDoubts() (keys []string) {
	for _, doubt := range c.Doubts {
		if doubt.Done == nil {
			keys = append(keys, doubt.Key)
		}
	}
	return keys
}

// DoubtState says in words where a write in doubt stands.
func DoubtState(d client.Doubt) string {
	switch {
	case d.Done != nil && *d.Done:
		return "settled as done"
	case d.Done != nil:
		return "settled as not done"
	case d.Final:
		return "unsettled; a later write stands in for it"
	case d.Repeatable:
		return "safe to repeat"
	}
	return "unsettled"
}
