package engine

import (
	"github.com/belay-engine/belay/pkg/model/fault"
	"github.com/belay-engine/belay/pkg/model/journal"
	"github.com/belay-engine/belay/pkg/model/policy"
)

// OutOfTokens returns the failure of a model's turn that must not begin, or nil.
// Nobody knows beforehand what a turn will use, so those that are under way may pass the cap. Undoing has no cap.
func OutOfTokens(state *journal.State, rules policy.Rules) *fault.Error {
	rule := rules.Tokens()
	if rule.Tokens == 0 || state.Tokens < uint64(rule.Tokens) || IsUndoing(state) {
		return nil
	}
	return fault.Fatal(fault.TokenLimit, "the execution has used %d tokens, and rule %q allows %d; a replay goes on from this turn with as many again",
		state.Tokens, rule.Name, rule.Tokens)
}
