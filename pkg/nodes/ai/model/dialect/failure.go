package dialect

import (
	"net/http"

	"github.com/belay-engine/belay/pkg/model/fault"
	"github.com/belay-engine/belay/pkg/model/item"
)

// embeddedFailure is the failure of a 2xx that holds an error.
func embeddedFailure(answer *item.Object) *fault.Error {
	failure := fault.New("http_502", "%d - %s", http.StatusBadGateway, item.JSON(answer.Get("error")))
	failure.Status = http.StatusBadGateway
	return failure
}
