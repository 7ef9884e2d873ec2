package gate

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/belay-engine/belay/pkg/model/policy"
	"github.com/belay-engine/belay/pkg/store/ledger"
)

// Status is how a rule stands across the fleet.
type Status struct {
	// InFlight counts the calls that hold a concurrency slot.
	InFlight int
	// InWindow counts the calls of the rate's latest period, and Waiting those whose turn is still to come.
	InWindow, Waiting int
	// Hosts are those that are held back, by name.
	Hosts []HostStatus
}

// HostStatus is a host whose breaker is not closed, or that has asked for a pause.
type HostStatus struct {
	Host string
	// Tripped is true until a probe succeeds. The next may go after OpenFor.
	Tripped             bool
	OpenFor, RetryAfter time.Duration
}

// StatusOf reads a rule's state.
func StatusOf(ctx context.Context, store ledger.Shared, rule *policy.Rule) (status Status, err error) {
	count := func(roster string) int {
		n, countErr := store.Count(ctx, roster)
		err = errors.Join(err, countErr)
		return n
	}
	if rule.Concurrency > 0 {
		status.InFlight = count(slotsOf(rule))
	}
	if rule.Rate != nil {
		status.InWindow, status.Waiting = count(windowOf(rule)), count(turnsOf(rule))+count(sharingOf(rule))
	}
	if err != nil || !rule.WatchesHosts() {
		return status, err
	}
	found, err := store.Members(ctx, marksOf(rule.Name))
	hosts := map[string]bool{}
	for mark := range found {
		if kind, host, _ := strings.Cut(mark, " "); kind+" " == markCooling || kind+" " == markTripped && rule.Breaker != nil {
			hosts[host] = true
		}
	}
	for _, host := range slices.Sorted(maps.Keys(hosts)) {
		status.Hosts = append(status.Hosts, HostStatus{host, found[markTripped+host] > 0, found[markOpen+host], found[markCooling+host]})
	}
	return status, err
}
