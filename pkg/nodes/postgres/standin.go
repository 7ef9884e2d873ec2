package postgres

import (
	"cmp"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/belay-engine/belay/pkg/model/fault"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/node"
)

// The SQLSTATEs that stand for a refusal and for a passing trouble, in a test that names none.
const (
	checkViolation   = "23514"
	cannotConnectNow = "57P03"
)

// pretend is execute for a test. As many rows as items go one to each, and any other number to the first.
func (b *batch) pretend(_ string, reply node.Reply) ([]byte, error) {
	if reply.Lost != nil {
		return nil, reply.Lost
	}
	if reply.Failed() {
		usual := checkViolation
		if reply.Passes() {
			usual = cannotConnectNow
		}
		return nil, serverFailure(&pgconn.PgError{Code: cmp.Or(reply.Code, usual), Message: reply.Message}, fault.Refused)
	}
	rows, results := reply.Elements(), make(item.Array, len(b.items))
	for i := range results {
		own := item.Array{}
		if len(rows) == len(results) {
			own = rows[i : i+1]
		} else if i == 0 {
			own = append(own, rows...)
		}
		results[i] = item.NewObject(2).Set("rows", own).Set("selected", item.Bool(reply.Body != nil))
	}
	return item.AppendJSON(nil, results), nil
}
