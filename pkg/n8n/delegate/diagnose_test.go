package delegate

import (
	"testing"
	"time"

	"github.com/belay-engine/belay/pkg/model/fault"
	"github.com/belay-engine/belay/pkg/model/item"
)

func TestDiagnose(t *testing.T) {
	for _, c := range []struct {
		message, cause string
		code           fault.Code
		delivery       fault.Delivery
		delay          time.Duration
	}{
		{"No", `{"httpCode":"404"}`, "http_404", fault.Refused, 0},
		{"Taken", `{"status":409}`, "http_409", fault.Answered, 0},
		{"Slow down", `{"httpCode":"429","response":{"headers":{"retry-after":"7"}}}`, "http_429", fault.Refused, 7 * time.Second},
		{"Slow down", `{"httpCode":"429","context":{"data":{"parameters":{"retry_after":3}}}}`, "http_429", fault.Refused, 3 * time.Second},
		{"Too Many Requests: retry after 2", `null`, "http_429", fault.Refused, 2 * time.Second},
		{"Too Many Requests: retry after 20 ms", `null`, "http_429", fault.Refused, 0},
		{"Slow down", `{"httpCode":"429","messages":["429 - {\"retry_after\":1.5}"]}`, "http_429", fault.Refused, 1500 * time.Millisecond},
		{"Service unavailable - try again later or so", `null`, "http_503", fault.Answered, 0},
		{"Request failed with status code 502", `null`, "http_502", fault.Answered, 0},
		{`503 - "busy"`, `null`, "http_503", fault.Answered, 0},
		{"connect ECONNREFUSED 127.0.0.1:1", `null`, "ECONNREFUSED", fault.Unsent, 0},
		{"socket hang up", `null`, "ECONNRESET", fault.InDoubt, 0},
		{"Row 404 has no name", `null`, fault.NodeFailed, fault.Answered, 0},
		{"400 rows were written before the disk was full", `null`, fault.NodeFailed, fault.Answered, 0},
	} {
		cause, _ := item.Parse(c.cause)
		if got := diagnose(c.message, item.AsObject(cause)); got.Code != c.code || got.Delivery != c.delivery || got.RetryAfter != c.delay {
			t.Errorf("%q with %s: got %s, delivery %d, delay %v", c.message, c.cause, got.Code, got.Delivery, got.RetryAfter)
		}
	}
}
