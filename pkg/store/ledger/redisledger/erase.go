package redisledger

import (
	"context"
	"fmt"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/belay-engine/belay/pkg/pb"
)

// Rewrite implements ledger.Eraser.
func (l *Ledger) Rewrite(ctx context.Context, old *pb.Receipt, value []byte) (*pb.Receipt, error) {
	reply, err := l.run(ctx, l.rewrite, l.keysOf(old)[:1], old.Value, value, old.Kind == pb.Receipt_KIND_TOMBSTONE)
	if err != nil {
		return nil, err
	}
	fields := reply.Val().([]any)
	expires := time.Now().Add(time.Duration(fields[1].(int64)) * time.Millisecond)
	return &pb.Receipt{Kind: old.Kind, Id: old.Id, Key: old.Key, Value: []byte(fields[0].(string)), Expires: expires.UnixNano()}, nil
}

// Scrub implements ledger.Eraser. Each master writes its append-only file anew, and its snapshot if it keeps one.
func (l *Ledger) Scrub(ctx context.Context) (remains []string, err error) {
	masters, err := l.everyMaster(ctx)
	if err != nil {
		return nil, fmt.Errorf("redis: %w", err)
	}
	for _, master := range masters {
		left, err := scrub(ctx, master)
		if err != nil {
			return nil, fmt.Errorf("redis: %w", err)
		}
		remains = append(remains, left...)
	}
	return remains, nil
}

// persistence is a kind of file: the command that writes it anew, and the field of INFO that says how that went.
type persistence struct{ file, command, status string }

func scrub(ctx context.Context, master *redis.Client) (remains []string, err error) {
	info, err := readInfo(ctx, master)
	if err != nil {
		return nil, err
	}
	files := []persistence{{"append-only file", "BGREWRITEAOF", "aof_last_bgrewrite_status"}}
	replicated := info["connected_slaves"] != "0"
	if replicated {
		remains = append(remains, "Redis's replicas keep the data in their own files until they write them anew. Run BGREWRITEAOF on each, and BGSAVE if it has a snapshot.")
	}
	// A server that takes no snapshots is not given one, which would be one more copy of all other executions.
	if schedule, err := master.ConfigGet(ctx, "save").Result(); err != nil || schedule["save"] != "" || info["rdb_saves"] != "0" || replicated {
		files = append(files, persistence{"snapshot", "BGSAVE", "rdb_last_bgsave_status"})
	}
	for _, p := range files {
		err := p.writeAnew(ctx, master)
		if redis.HasErrorPrefix(err, "NOPERM") || redis.HasErrorPrefix(err, "unknown command") {
			remains = append(remains, fmt.Sprintf("Redis refuses %s, so its %s keeps the data until the server writes it anew.", p.command, p.file))
		} else if err != nil {
			return nil, err
		}
	}
	return remains, nil
}

// writeAnew does not count a file that is already being written, as that was begun too early.
func (p persistence) writeAnew(ctx context.Context, master *redis.Client) error {
	if _, err := awaitFiles(ctx, master); err != nil {
		return err
	}
	// If the command is refused because another's came first, that one serves as well.
	if err := master.Do(ctx, p.command).Err(); err != nil && !redis.HasErrorPrefix(err, "Background") {
		return err
	}
	info, err := awaitFiles(ctx, master)
	if err == nil && info[p.status] != "ok" {
		return fmt.Errorf("it could not write its %s anew; see its log", p.file)
	}
	return err
}

// awaitFiles returns INFO once the server writes no file in the background.
func awaitFiles(ctx context.Context, master *redis.Client) (map[string]string, error) {
	for {
		info, err := readInfo(ctx, master)
		if err != nil || info["aof_rewrite_in_progress"] != "1" && info["aof_rewrite_scheduled"] != "1" && info["rdb_bgsave_in_progress"] != "1" {
			return info, err
		}
		time.Sleep(20 * time.Millisecond)
	}
}
