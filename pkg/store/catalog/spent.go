package catalog

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"slices"

	"github.com/belay-engine/belay/pkg/model/credential"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/pb"
)

// A provider may take a second use of a refresh token for theft, and revoke the
// grant. So a credential remembers which of the tokens that it was given are spent.

// mostSpent bounds that list. It grows only when an operator gives new tokens.
const mostSpent = 64

// tokenHash is nil for fields that hold no token.
func tokenHash(data *item.Object) []byte {
	tokens, _ := credential.ObjectField(data, credential.TokenField)
	token := cmp.Or(tokens.Text("refresh_token"), tokens.Text("access_token"))
	if token == "" {
		return nil
	}
	sum := sha256.Sum256([]byte(token))
	return sum[:]
}

// noteSpent records a worker's change to a credential's fields. Many providers leave the refresh token as it is.
func noteSpent(stored *pb.Credential, before, after *item.Object) {
	hash := tokenHash(before)
	if bytes.Equal(hash, tokenHash(after)) {
		return
	}
	if hash != nil && !stored.Renewed {
		stored.Spent = append(stored.Spent[max(len(stored.Spent)-mostSpent+1, 0):], hash)
	}
	stored.Renewed = true
}

func isSpent(stored *pb.Credential, given *item.Object) bool {
	hash := tokenHash(given)
	return slices.ContainsFunc(stored.Spent, func(spent []byte) bool { return bytes.Equal(spent, hash) })
}

// withoutSpentTokens returns the given fields, with the present tokens if their own are spent.
func withoutSpentTokens(stored *pb.Credential, present, given *item.Object) *item.Object {
	if !isSpent(stored, given) {
		return given
	}
	data := given.Clone()
	if data.Delete(credential.TokenField); present.Has(credential.TokenField) {
		data.Set(credential.TokenField, present.Get(credential.TokenField))
	}
	return data
}
