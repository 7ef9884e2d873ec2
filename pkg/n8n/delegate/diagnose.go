package delegate

import (
	"cmp"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/belay-engine/belay/pkg/model/fault"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/node/outbound"
)

// A node that carries on after a failure often keeps only its message. n8n
// words that by the status or the network's code, so these can be read back.
var (
	statusByWords = map[string]int{
		"Bad request - please check your parameters":           http.StatusBadRequest,
		"Authorization failed - please check your credentials": http.StatusUnauthorized,
		"Payment required":                                        http.StatusPaymentRequired,
		"Forbidden - perhaps check your credentials":              http.StatusForbidden,
		"The resource you are requesting could not be found":      http.StatusNotFound,
		"Method not allowed":                                      http.StatusMethodNotAllowed,
		"The service is receiving too many requests from you":     http.StatusTooManyRequests,
		"Too Many Requests":                                       http.StatusTooManyRequests,
		"Try spacing your requests out":                           http.StatusTooManyRequests,
		"The service was not able to process your request":        http.StatusInternalServerError,
		"Bad gateway - the service failed to handle your request": http.StatusBadGateway,
		"Service unavailable - try again later":                   http.StatusServiceUnavailable,
		"Gateway timed out":                                       http.StatusGatewayTimeout,
	}
	statusInText = regexp.MustCompile(`(?i)^([45]\d\d) - |\bstatus(?: ?code)?:? ([45]\d\d)\b`)
	// delayInText is in seconds. Many nodes keep the response's body only as text.
	delayInText = regexp.MustCompile(`(?i)\bretry[ _-]after\W{1,3}(\d+(?:\.\d+)?)(?:$|[^\w\s.]|\.?\s*$|\s*s)`)

	networkFailures = []struct {
		words    *regexp.Regexp
		code     fault.Code
		delivery fault.Delivery
	}{
		{regexp.MustCompile(`ECONNREFUSED|service refused the connection`), "ECONNREFUSED", fault.Unsent},
		{regexp.MustCompile(`ENOTFOUND|connection cannot be established`), "ENOTFOUND", fault.Unsent},
		{regexp.MustCompile(`EAI_AGAIN`), "EAI_AGAIN", fault.Unsent},
		{regexp.MustCompile(`EHOSTUNREACH|host is unreachable`), "EHOSTUNREACH", fault.Unsent},
		{regexp.MustCompile(`ECONNRESET|socket hang up|closed unexpectedly`), "ECONNRESET", fault.InDoubt},
		{regexp.MustCompile(`(?i)ETIMEDOUT|ECONNABORTED|timed out|timeout of \d+ms|connection was aborted`), "ETIMEDOUT", fault.InDoubt},
	}
)

// diagnose gives a failure in n8n the code, the status and the delay that it would have in Belay. Cause may be nil.
func diagnose(message string, cause *item.Object) *fault.Error {
	failure := fault.New(fault.NodeFailed, "%s", message)
	failure.Description = cause.Text("description")
	if failure.Status = statusOf(message, cause); failure.Status != 0 {
		failure.Code, failure.RetryAfter = fault.Code("http_"+strconv.Itoa(failure.Status)), delayIn(cause, 0)
		for _, text := range append(item.Array{item.String(message), cause.Get("description")}, item.AsArray(cause.Get("messages"))...) {
			if found := delayInText.FindStringSubmatch(item.Text(text)); found != nil && failure.RetryAfter == 0 {
				failure.RetryAfter = outbound.RetryAfter(found[1], time.Now())
			}
		}
		if failure.Status < http.StatusInternalServerError && failure.Status != http.StatusConflict {
			failure.Delivery = fault.Refused
		}
		return failure
	}
	words := strings.Join([]string{cause.Text("httpCode"), cause.Text("code"), message}, " ")
	for _, known := range networkFailures {
		if known.words.MatchString(words) {
			failure.Code, failure.Delivery = known.code, known.delivery
			break
		}
	}
	return failure
}

// statusOf returns the HTTP status behind a failure, or 0.
func statusOf(message string, cause *item.Object) int {
	for _, field := range []string{"httpCode", "status", "statusCode"} {
		if status, _ := strconv.Atoi(item.Text(cause.Get(field))); status >= 400 && status < 600 {
			return status
		}
	}
	for words, status := range statusByWords {
		if strings.HasPrefix(message, words) {
			return status
		}
	}
	if found := statusInText.FindStringSubmatch(message); found != nil {
		status, _ := strconv.Atoi(cmp.Or(found[1], found[2]))
		return status
	}
	return 0
}

// deepestDelay is how far into an error a delay is looked for. Each node keeps the response in a place of its own.
const deepestDelay = 5

// delayIn returns the Retry-After header, or a body's retry_after, that an error holds, or 0.
func delayIn(value item.Value, depth int) time.Duration {
	for key, field := range item.AsObject(value).All() {
		var delay time.Duration
		if strings.EqualFold(key, "Retry-After") || key == "retry_after" {
			delay = outbound.RetryAfter(item.Text(field), time.Now())
		} else if depth < deepestDelay {
			delay = delayIn(field, depth+1)
		}
		if delay > 0 {
			return delay
		}
	}
	return 0
}
