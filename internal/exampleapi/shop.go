package exampleapi

import (
	"fmt"
	"net/http"
	"path"
	"strings"
)

// shop answers for the services of examples/shop. Stock and payments heed an idempotency key, and the carriers do not.
func (a *API) shop(route string, body request) (int, answer) {
	heedsKey := body.idempotencyKey != "" && (body.service == "stock" || body.service == "payments")
	if earlier, found := a.answered[body.idempotencyKey]; found && heedsKey {
		return http.StatusOK, earlier
	}
	done, result := a.shopWrite(body.service+" "+route, body)
	if result == nil {
		return http.StatusNotFound, nil
	}
	a.logf("%s: %s", body.service, done)
	if heedsKey {
		a.answered[body.idempotencyKey] = result
	}
	return http.StatusOK, result
}

// shopWrite says what it has done. It has no answer for an unknown route.
func (a *API) shopWrite(route string, body request) (done string, result answer) {
	switch {
	case route == "stock POST /reservations":
		id := a.newID("res", body)
		return fmt.Sprintf("reserved order %s as %s", body.Order, id), answer{"id": id}
	case strings.HasPrefix(route, "stock DELETE /reservations/"):
		return "released " + path.Base(route), answer{}
	case route == "payments POST /charges":
		id := a.newID("ch", body)
		return fmt.Sprintf("charged %s for order %s as %s", body.Amount, body.Order, id), answer{"id": id}
	case route == "payments POST /refunds":
		return "refunded " + body.Charge, answer{}
	case route == "carrier POST /parcels", route == "post POST /parcels":
		return "shipped order " + body.Order.String(), answer{"tracking": a.newID(body.service, body)}
	}
	return "", nil
}

// newID counts within an order, so that an id does not depend on which order came first.
func (a *API) newID(kind string, body request) string {
	stem := kind + "_" + body.Order.String()
	a.seen[stem]++
	return fmt.Sprintf("%s_%d", stem, a.seen[stem])
}
