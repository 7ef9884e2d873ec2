package runner

import "github.com/belay-engine/belay/pkg/model/policy"

// readShares notes the key under which a try's item takes part in each shared limit. Like a business key, it is read before the node's function.
func (o *operations) readShares() {
	for _, rule := range o.rules {
		if rule.Share == nil {
			continue
		}
		key, err := o.env.Policies.readKey(rule.Share, &o.at.Scope)
		if err != nil {
			key = noKey
		}
		if o.shares == nil {
			o.shares = map[*policy.Rule]string{}
		}
		o.shares[rule] = o.env.Keyring.Sign("share" + key) // the ledger never sees a tenant's name
	}
}
