package transport

import (
	"context"
	"crypto/tls"
	"net/url"
	"slices"
	"sync"
	"time"
)

const (
	// idleTimeout is below the five seconds after which common servers close an
	// idle connection, so that a write seldom meets one that is just closing.
	idleTimeout = 4 * time.Second
	mostIdle    = 8192
)

// Pool keeps idle connections. It is safe for concurrent use.
type Pool struct {
	config *tls.Config

	mu sync.Mutex
	// idle has each destination's connections, the one last used at the end.
	idle    map[destination][]*conn
	count   int
	sweeper *time.Timer
}

// destination is all that two requests must have in common to share a connection.
type destination struct {
	scheme, host, proxy string
}

func destinationOf(target, proxy *url.URL) destination {
	to := destination{scheme: target.Scheme, host: target.Host}
	if proxy != nil {
		to.proxy = proxy.String()
	}
	return to
}

// NewPool returns a pool whose connections are secured with a configuration, which it takes over.
func NewPool(config *tls.Config) *Pool {
	config.ClientSessionCache = tls.NewLRUClientSessionCache(0)
	config.DynamicRecordSizingDisabled = true // each small record would be a system call
	return &Pool{config: config, idle: map[destination][]*conn{}}
}

// connect returns an idle connection that the server has not given up, or else a new one.
func (p *Pool) connect(ctx context.Context, to destination, route Route, deadline time.Time) (*conn, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	for c := p.take(to); c != nil; c = p.take(to) {
		c.idleFor = time.Since(c.idleSince)
		if c.idleFor < idleTimeout && c.isSilent() {
			return c, nil
		}
		c.abort()
	}
	return dial(ctx, to, route, p.config, deadline)
}

func (p *Pool) take(to destination) *conn {
	p.mu.Lock()
	defer p.mu.Unlock()
	idle := p.idle[to]
	if len(idle) == 0 {
		return nil
	}
	last := len(idle) - 1
	c := idle[last]
	idle[last] = nil
	p.idle[to] = idle[:last]
	p.count--
	return c
}

func (p *Pool) keep(c *conn) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.count == mostIdle {
		c.abort()
		return
	}
	c.idleSince = time.Now()
	p.idle[c.to] = append(p.idle[c.to], c)
	p.count++
	if p.sweeper == nil {
		p.sweeper = time.AfterFunc(idleTimeout, func() { p.closeIdleFor(idleTimeout) })
	}
}

// CloseIdleConnections closes the connections that no request is using.
func (p *Pool) CloseIdleConnections() { p.closeIdleFor(0) }

func (p *Pool) closeIdleFor(age time.Duration) {
	for _, c := range p.takeIdleFor(age) {
		c.stream.Close()
	}
}

func (p *Pool) takeIdleFor(age time.Duration) (taken []*conn) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for to, idle := range p.idle {
		firstKept := slices.IndexFunc(idle, func(c *conn) bool { return time.Since(c.idleSince) < age })
		if firstKept < 0 {
			taken = append(taken, idle...)
			delete(p.idle, to)
			continue
		}
		taken = append(taken, idle[:firstKept]...)
		p.idle[to] = slices.Delete(idle, 0, firstKept)
	}
	p.count -= len(taken)
	switch {
	case p.count > 0:
		p.sweeper.Reset(time.Second)
	case p.sweeper != nil:
		p.sweeper.Stop()
		p.sweeper = nil
	}
	return taken
}
