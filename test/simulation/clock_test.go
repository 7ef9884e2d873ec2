package simulation

import (
	"hash/fnv"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"time"
)

// clock puts all that happens in one order, which only the seed decides.
//
// Goroutines that are ready at one instant run in no fixed order. So each sleeps before it touches the
// world, for a time that derives from what it is about to do, and no two wake at the same instant.
type clock struct {
	seed uint64

	mu sync.Mutex
	// sleepers holds the names of those who wake at each instant.
	sleepers map[int64][]string
	// hadTwins is set once two of one name have woken together, as when a worker's heartbeat
	// renews two leases on one execution. Nothing orders those, so the seed's runs may differ.
	hadTwins bool
}

// longestDelay is about what a message takes.
const longestDelay = 4 * time.Millisecond

// detailMark begins the part of a name that only breaks ties.
const detailMark = " #"

func (c *clock) delay(name string) time.Duration {
	name, _, _ = strings.Cut(name, detailMark)
	digest := fnv.New64a()
	_, _ = io.WriteString(digest, name)
	return 1 + time.Duration(rand.NewPCG(c.seed^digest.Sum64(), uint64(time.Now().UnixNano())).Uint64()%uint64(longestDelay))
}

// await returns at an instant that is the caller's alone.
func (c *clock) await(name string) {
	delay := c.delay(name)
	at := time.Now().Add(delay).UnixNano()
	c.mu.Lock()
	c.hadTwins = c.hadTwins || slices.Contains(c.sleepers[at], name)
	c.sleepers[at] = append(c.sleepers[at], name)
	c.mu.Unlock()
	time.Sleep(delay)

	c.mu.Lock()
	isFirst := slices.Min(c.sleepers[at]) == name
	c.mu.Unlock()
	if !isFirst {
		c.await(name)
	}
}
