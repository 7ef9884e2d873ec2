package alert

import (
	"cmp"
	"errors"
	"maps"
	"net/http"
	"sync"
	"time"

	"github.com/belay-engine/belay/pkg/model/fault"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/node/outbound"
)

const (
	// mostRefusals is how often one worker lets a service's rate limit turn a message away, before the try fails.
	mostRefusals = 10
	// turnGap spreads the waiting messages, so that each can learn from the answer to the one before.
	turnGap = 100 * time.Millisecond
	// usualDelay is for a refusal that names no delay.
	usualDelay = time.Second
	// routeMemory is how long a route is remembered after its last turn.
	routeMemory = 10 * time.Minute
)

var errNotItsTurn = errors.New("the message waits for the service's rate limit")

// pacedClient keeps to the services' rate limits. A message that must wait is postponed, so it spends
// no try, holds no worker and is in no doubt. Each process learns the limits from its own answers.
type pacedClient struct {
	http outbound.Client

	mu sync.Mutex
	// limited has the routes that have lately reached their limit.
	limited map[route]*line
}

// route is what a service limits: a caller at an address.
type route struct{ address, authorization string }

// line is the messages that wait for one route.
type line struct {
	opens, lastTurn time.Time
	// refusals counts by each message's idempotency key.
	refusals map[string]int
}

func (p *pacedClient) do(c *node.Context, request *outbound.Request) (*outbound.Response, error) {
	to := route{cmp.Or(request.Credential.URL, request.URL).String(), request.Credential.Header.Get("Authorization")}
	longest, paced := c.Limits.RetryAfter, *request
	paced.Judge = func(response *outbound.Response, failure *fault.Error) *fault.Error {
		if failure == nil && response.Header.Get("X-Ratelimit-Remaining") == "0" {
			p.closeFor(to, min(seconds(item.String(response.Header.Get("X-Ratelimit-Reset-After"))), longest))
		}
		return request.Judge(response, failure)
	}
	paced.Pace = func(key string, send func() ([]byte, error)) ([]byte, error) {
		if turn, waits := p.turn(to); waits {
			return nil, &node.Postponed{Until: turn, Cause: errNotItsTurn}
		}
		result, err := send()
		failure, _ := errors.AsType[*fault.Error](err)
		if failure == nil || failure.Status != http.StatusTooManyRequests || failure.RetryAfter > longest {
			p.forget(to, key)
			return result, err
		}
		if p.refused(to, key, cmp.Or(failure.RetryAfter, usualDelay)) >= mostRefusals {
			p.forget(to, key)
			return nil, err
		}
		turn, _ := p.turn(to)
		return nil, &node.Postponed{Until: turn, Cause: failure}
	}
	return p.http.Do(c, &paced)
}

// turn returns when a message may go. If the route is closed, that is after those that already wait.
func (p *pacedClient) turn(to route) (at time.Time, waits bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	l, now := p.limited[to], time.Now()
	if l == nil || !now.Before(l.opens) {
		return now, false
	}
	l.lastTurn = later(l.opens, l.lastTurn.Add(turnGap))
	return l.lastTurn, true
}

func (p *pacedClient) closeFor(to route, delay time.Duration) *line {
	p.mu.Lock()
	defer p.mu.Unlock()
	l := p.limited[to]
	if l == nil {
		maps.DeleteFunc(p.limited, func(_ route, old *line) bool { return time.Since(later(old.opens, old.lastTurn)) > routeMemory })
		l = &line{refusals: map[string]int{}}
		p.limited[to] = l
	}
	l.opens = later(l.opens, time.Now().Add(delay))
	return l
}

// refused closes a route, and returns how often it has turned a message away.
func (p *pacedClient) refused(to route, key string, delay time.Duration) int {
	l := p.closeFor(to, delay)
	p.mu.Lock()
	defer p.mu.Unlock()
	l.refusals[key]++
	return l.refusals[key]
}

func (p *pacedClient) forget(to route, key string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if l := p.limited[to]; l != nil {
		delete(l.refusals, key)
	}
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}
