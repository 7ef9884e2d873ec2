// Package lineage keeps, in the ledger, what related executions share: the size and the
// stops of a tree of sub-workflows, and which execution of a replay chain its resume URLs lead to.
package lineage

import (
	"context"
	"fmt"
	"time"

	"github.com/belay-engine/belay/pkg/pb"
	"github.com/belay-engine/belay/pkg/store/ledger"
	"github.com/belay-engine/belay/pkg/store/streams"
)

const (
	// countLasts is how long a tree's count outlasts its latest sub-workflow.
	countLasts = 24 * time.Hour
	// stopLasts covers a sub-workflow that is still queued, as a stop of its own would.
	stopLasts = ledger.EarlyStopLasts
)

func treeOf(start *pb.Start) uint64 {
	if len(start.Ancestors) == 0 {
		return start.Id
	}
	return start.Ancestors[0].Id
}

// Count adds a sub-workflow that an execution is about to start to its tree, and returns how many that has.
func Count(ctx context.Context, store ledger.Shared, parent *pb.Start) (count int, err error) {
	err = streams.Persist(ctx, "counting a sub-workflow", func() error {
		count, err = store.Increment(ctx, fmt.Sprint("descendants ", treeOf(parent)), countLasts)
		return err
	})
	return count, err
}

func stopKey(id uint64) string { return fmt.Sprint("stopped below ", id) }

// treeKey is set if any execution of a tree has a stopKey, so that the usual answer costs one read.
func treeKey(tree uint64) string { return fmt.Sprint("stopped within ", tree) }

// StopBelow stops all that descends from an execution of a tree, also what has yet to start. The first reason stands.
func StopBelow(ctx context.Context, store ledger.Shared, tree, id uint64, reason string) error {
	if _, err := store.Swap(ctx, stopKey(id), nil, []byte(reason), stopLasts); err != nil {
		return err
	}
	_, err := store.Swap(ctx, treeKey(tree), nil, []byte{1}, stopLasts)
	return err
}

// StopFromAbove returns the reason that StopBelow left for an execution, or "".
func StopFromAbove(ctx context.Context, store ledger.Shared, start *pb.Start) (string, error) {
	if len(start.Ancestors) == 0 {
		return "", nil
	}
	if marked, err := read(ctx, store, treeKey(treeOf(start))); len(marked) == 0 || err != nil {
		return "", err
	}
	for _, ancestor := range start.Ancestors {
		if reason, err := read(ctx, store, stopKey(ancestor.Id)); len(reason) > 0 || err != nil {
			return string(reason), err
		}
	}
	return "", nil
}

func read(ctx context.Context, store ledger.Shared, key string) ([]byte, error) {
	return store.Swap(ctx, key, nil, nil, 0)
}
