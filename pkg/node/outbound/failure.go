package outbound

import (
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/http"
	"os"
	"strconv"
	"syscall"
	"time"

	"github.com/belay-engine/belay/pkg/model/fault"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/node/transport"
	"github.com/belay-engine/belay/pkg/node/wire"
)

// coded returns a failure whose item has a code and no response.
func coded(code fault.Code, delivery fault.Delivery, format string, args ...any) *fault.Error {
	failure := fault.New(code, format, args...)
	failure.Delivery, failure.Detail = delivery, item.NewObject(1).SetText("code", string(code))
	return failure
}

func statusFailure(response *Response, parsed bool, now time.Time) *fault.Error {
	body := response.Loose()
	shown := body
	if !parsed {
		text, _ := response.Text() // the status is the failure to report
		shown = item.String(text)
	}
	status := item.Number(response.Status)
	failure := fault.New(fault.Code("http_"+status.String()), "%d - %s", response.Status, item.JSON(shown))
	failure.Description = response.Reason
	failure.Status = response.Status
	failure.RetryAfter = RetryAfter(response.Header.Get("Retry-After"), now)
	code := "ERR_BAD_RESPONSE"
	if response.Status/100 == 4 {
		code = "ERR_BAD_REQUEST"
		if response.Status != http.StatusConflict {
			failure.Delivery = fault.Refused
		}
	}
	failure.Detail = item.NewObject(3).SetText("code", code).Set("status", status).
		Set("response", item.NewObject(3).Set("status", status).Set("headers", response.Headers()).Set("body", body))
	return failure
}

// RetryAfter reads a number of seconds or a date. Anything else gives 0.
func RetryAfter(header string, now time.Time) time.Duration {
	const year = 365 * 24 * time.Hour
	if seconds, err := strconv.ParseFloat(header, 64); err == nil && seconds > 0 {
		return time.Duration(min(seconds, year.Seconds()) * float64(time.Second))
	}
	if date, err := http.ParseTime(header); err == nil {
		return max(date.Sub(now), 0)
	}
	return 0
}

// networkFailure names the host and the cause, and never the path or query.
func (c *call) networkFailure(err error, delivery fault.Delivery) *fault.Error {
	return NetworkFailure(c.request.URL.Host, c.request.Timeout, err, delivery)
}

// NetworkFailure codes an error from Dial or from its connection. The timeout is only for the message.
func NetworkFailure(host string, timeout time.Duration, err error, delivery fault.Delivery) *fault.Error {
	if forbidden, ok := errors.AsType[*forbiddenError](err); ok {
		failure := coded("ERR_ADDRESS_FORBIDDEN", delivery, "the call to %s was refused: %v", host, forbidden)
		failure.Permanent = true
		return failure
	}
	if _, atProxy := errors.AsType[transport.ProxyError](err); atProxy {
		host = "the proxy for " + host
	}
	if errors.Is(err, os.ErrDeadlineExceeded) {
		return coded("ETIMEDOUT", delivery, "timeout of %dms exceeded while waiting for %s", timeout.Milliseconds(), host)
	}
	code, cause := classify(err)
	return coded(code, delivery, "the call to %s failed with %s: %s", host, code, cause)
}

// classify gives an error the code that Node.js has for it, which workflows test for.
func classify(err error) (code fault.Code, cause string) {
	if lookup, ok := errors.AsType[*net.DNSError](err); ok {
		if lookup.IsNotFound {
			return "ENOTFOUND", "no such host"
		}
		return "EAI_AGAIN", "the host's name could not be looked up"
	}
	if certificate, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return "ERR_TLS_CERT_INVALID", whyInvalid(certificate.Err)
	}
	if damaged, ok := errors.AsType[*wire.EncodingError](err); ok {
		return "EPROTO", damaged.Error()
	}
	if network, ok := errors.AsType[net.Error](err); ok && network.Timeout() {
		return "ETIMEDOUT", "the connection timed out"
	}
	switch {
	case errors.Is(err, syscall.ECONNREFUSED):
		return "ECONNREFUSED", "connection refused"
	case errors.Is(err, syscall.EHOSTUNREACH):
		return "EHOSTUNREACH", "no route to the host"
	case errors.Is(err, syscall.ENETUNREACH):
		return "ENETUNREACH", "the network is unreachable"
	}
	for _, dropped := range []error{io.EOF, io.ErrUnexpectedEOF, net.ErrClosed, syscall.ECONNRESET, syscall.EPIPE} {
		if errors.Is(err, dropped) {
			return "ECONNRESET", whyClosed(err)
		}
	}
	return "EPROTO", whyGarbled(err)
}
