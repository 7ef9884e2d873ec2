package redisledger

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/belay-engine/belay/pkg/pb"
)

const scannedAtOnce = 256

// EachRemembered implements ledger.Copier.
func (l *Ledger) EachRemembered(ctx context.Context, visit func(*pb.Receipt) error) error {
	masters, err := l.everyMaster(ctx)
	if err != nil {
		return fmt.Errorf("redis: %w", err)
	}
	for _, master := range masters {
		for cursor, more := uint64(0), true; more; more = cursor != 0 {
			var keys []string
			if keys, cursor, err = master.Scan(ctx, cursor, l.prefix+":*", scannedAtOnce).Result(); err != nil {
				return fmt.Errorf("redis: %w", err)
			}
			if err := l.visitKeys(ctx, master, keys, visit); err != nil {
				return err
			}
		}
	}
	return nil
}

// everyMaster goes by a cluster's slots: keys may be on a master that holds no shard, and the client goes on listing a dead one.
func (l *Ledger) everyMaster(ctx context.Context) ([]*redis.Client, error) {
	cluster, clustered := l.client.(*redis.ClusterClient)
	if !clustered {
		return []*redis.Client{l.client.(*redis.Client)}, nil
	}
	var answering sync.Map
	err := cluster.ForEachMaster(ctx, func(ctx context.Context, master *redis.Client) error {
		if id, err := master.ClusterMyID(ctx).Result(); err == nil {
			answering.Store(id, master)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	live, err := l.masterOf(ctx, l.shards[0].epochKey)
	if err != nil {
		return nil, err
	}
	slots, err := live.ClusterSlots(ctx).Result() //nolint:staticcheck // CLUSTER SHARDS lists the dead master too
	var masters []*redis.Client
	for _, slot := range slots {
		master, ok := answering.Load(slot.Nodes[0].ID)
		if !ok {
			return nil, fmt.Errorf("the master %s does not answer", slot.Nodes[0].Addr)
		}
		if !slices.Contains(masters, master.(*redis.Client)) {
			masters = append(masters, master.(*redis.Client))
		}
	}
	return masters, err
}

func (l *Ledger) visitKeys(ctx context.Context, master *redis.Client, keys []string, visit func(*pb.Receipt) error) error {
	type reading struct {
		receipt *pb.Receipt
		left    *redis.DurationCmd
		value   *redis.StringCmd
		entry   *redis.SliceCmd
	}
	var readings []reading
	pipe := master.Pipeline()
	for _, key := range keys {
		r := reading{receipt: l.receiptFor(key)}
		switch {
		case r.receipt == nil:
			continue
		case r.receipt.Key != "":
			r.value = pipe.Get(ctx, key)
		default:
			r.entry = pipe.HMGet(ctx, key, "forgotten", "head", "stop", "token")
		}
		r.left = pipe.PTTL(ctx, key)
		readings = append(readings, r)
	}
	replies, _ := pipe.Exec(ctx) // it gives only the first error, which may be that a key has expired
	for _, reply := range replies {
		if err := reply.Err(); err != nil && !errors.Is(err, redis.Nil) {
			return fmt.Errorf("redis: %w", err)
		}
	}
	for _, r := range readings {
		receipt := r.receipt
		if r.value != nil {
			receipt.Value = []byte(r.value.Val())
		} else {
			describeEntry(receipt, r.entry.Val())
		}
		if receipt.Kind == pb.Receipt_KIND_UNSPECIFIED || r.left.Val() <= 0 {
			continue
		}
		receipt.Expires = time.Now().Add(r.left.Val()).UnixNano()
		if err := visit(receipt); err != nil {
			return err
		}
	}
	return nil
}

// receiptFor returns nil for a key that a backup does without. An entry's kind is not known from its key.
func (l *Ledger) receiptFor(key string) *pb.Receipt {
	if name, ok := strings.CutPrefix(key, l.reservedKey("")); ok {
		return &pb.Receipt{Kind: pb.Receipt_KIND_RESERVATION, Key: name}
	}
	if name, ok := strings.CutPrefix(key, l.swappedKey("")); ok {
		return &pb.Receipt{Kind: pb.Receipt_KIND_SWAP, Key: name}
	}
	id, err := strconv.ParseUint(key[strings.LastIndexByte(key, ':')+1:], 10, 64)
	if _, entry := l.locate(id); err != nil || entry != key {
		return nil
	}
	return &pb.Receipt{Id: id}
}

// describeEntry leaves the kind unset for an open execution.
func describeEntry(receipt *pb.Receipt, fields []any) {
	forgotten, token := fields[0], fields[3]
	head, _ := fields[1].(string)
	stop, _ := fields[2].(string)
	switch {
	case forgotten != nil:
		receipt.Kind, receipt.Value = pb.Receipt_KIND_TOMBSTONE, []byte(head)
	case token == nil && stop != "":
		receipt.Kind, receipt.Value = pb.Receipt_KIND_STOP, []byte(stop)
	}
}

// CheckUnused fails if Belay has ever run on this Redis.
func (l *Ledger) CheckUnused(ctx context.Context) error {
	if _, err := l.inspectMasters(ctx); err != nil {
		return err
	}
	for i := range l.shards {
		used, err := l.client.Exists(ctx, l.shards[i].epochKey).Result()
		if err == nil && used > 0 {
			err = errors.New("it already holds a ledger; a restore needs stores that Belay has not yet run on")
		}
		if err != nil {
			return fmt.Errorf("redis: %w", err)
		}
	}
	return nil
}

// Seed implements ledger.Copier.
func (l *Ledger) Seed(ctx context.Context, epochs []string) error {
	for i := range l.shards {
		if err := l.client.Set(ctx, l.shards[i].epochKey, epochs[i%len(epochs)], 0).Err(); err != nil {
			return fmt.Errorf("redis: %w", err)
		}
	}
	return nil
}
