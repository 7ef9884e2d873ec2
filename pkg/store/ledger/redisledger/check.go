package redisledger

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/belay-engine/belay/pkg/store/ledger"
)

// ErrRecovering means that Redis is not the server that last held the ledger, and is closed until its losses are known.
var ErrRecovering = errors.New("the server has been restarted, replaced or emptied, and its data is being checked")

// holder is what a shard knows of the server that holds it.
type holder struct {
	epoch, life string
	// mark is the latest time given to Mark. lostWrites is when writes were last found to be missing,
	// and recovered when the latest recovery began.
	mark, lostWrites, recovered time.Time
	lossy, paired               bool
}

// accepts refuses a proof that rests on a tombstone which may have been lost.
func (h *holder) accepts(proof *ledger.Creation) bool {
	return proof.NotAfter.Add(-ledger.YoungFor).After(h.lostWrites)
}

// onHolders runs holder.lua on each shard for which it is given arguments.
func (l *Ledger) onHolders(ctx context.Context, anyServer bool, args func(shard int) []any) (holders [shards]*holder, err error) {
	var all errgroup.Group
	for i := range l.shards {
		c := &call{script: l.holder, keys: []string{l.shards[i].epochKey, l.shards[i].holderKey}, args: args(i), anyServer: anyServer}
		if c.args == nil {
			continue
		}
		all.Go(func() error {
			reply, err := l.do(ctx, c)
			if err != nil {
				return err
			}
			fields := reply.Val().([]any)
			holders[i] = &holder{
				epoch: fields[0].(string), life: fields[1].(string), mark: time.UnixMilli(fields[2].(int64)),
				lossy: fields[3] == "1", lostWrites: time.UnixMilli(fields[4].(int64)), paired: fields[5] == "1",
				recovered: time.UnixMilli(fields[6].(int64)),
			}
			return nil
		})
	}
	err = all.Wait()
	return holders, err
}

// survey is Redis as it is now.
type survey struct {
	at time.Time
	masters
	holders [shards]*holder
}

func (l *Ledger) survey(ctx context.Context) (found survey, err error) {
	found.at = time.Now()
	if found.masters, err = l.inspectMasters(ctx); err == nil {
		found.holders, err = l.onHolders(ctx, true, func(int) []any { return []any{"read"} })
	}
	return found, err
}

// isForeign reports whether a shard is not known to be on the server that it is on.
func (s survey) isForeign(shard int) bool {
	return s.holders[shard].epoch == "" || s.holders[shard].life != s.ofShard[shard].life
}

// needsRecovery leaves out a shard that names no server: one from a backup, or from before servers were noted.
func (s survey) needsRecovery(shard int) bool {
	return s.holders[shard].epoch == "" || s.holders[shard].life != "" && s.isForeign(shard)
}

func anyShard(is func(shard int) bool) bool {
	for i := range shards {
		if is(i) {
			return true
		}
	}
	return false
}

// Check implements ledger.Ledger. It refuses a Redis that can lose data with ErrUnsafe, and one that needs Recover with ErrRecovering.
func (l *Ledger) Check(ctx context.Context) error {
	select {
	case l.checking <- struct{}{}:
		defer func() { <-l.checking }()
	case <-ctx.Done():
		return fmt.Errorf("redis: %w", context.Cause(ctx))
	}
	found, err := l.survey(ctx)
	if err == nil && l.Supervised {
		found, err = l.reportLateWrites(ctx, found)
	}
	if err == nil && l.Supervised && anyShard(found.needsRecovery) {
		l.pass.Store(l.passFor("no server")) // an emptied server still knows the last pass
		return fmt.Errorf("redis: %w", ErrRecovering)
	}
	if err == nil && anyShard(found.isForeign) {
		if err = l.adopt(ctx, found, Findings{}); err == nil {
			found, err = l.survey(ctx)
		}
	}
	if err != nil {
		return err
	}
	for i, h := range found.holders {
		l.shards[i].holder.Store(h)
	}
	l.memory.note(found.all)
	return l.renewPass(ctx, found.masters)
}

// checkedWithin is how long after one Check a process is taken to use the same servers, unless it has seen others.
const checkedWithin = time.Second

// reportLateWrites covers a failover from a master that went on taking writes. If this process may have
// used it after another began to recover its successor, that recovery missed something, and is undone.
func (l *Ledger) reportLateWrites(ctx context.Context, found survey) (survey, error) {
	failedOver := func(i int) bool {
		before := l.shards[i].holder.Load().life
		return before != "" && before != found.ofShard[i].life && found.ofShard[i].promoted
	}
	if !anyShard(failedOver) {
		l.usedUntil = found.at.Add(checkedWithin)
		return found, nil
	}
	if found.at.Before(l.usedUntil) {
		l.usedUntil = found.at
	}
	missed := func(i int) bool {
		return failedOver(i) && !found.needsRecovery(i) && found.holders[i].recovered.Before(l.usedUntil.Truncate(time.Millisecond))
	}
	if !anyShard(missed) {
		return found, nil
	}
	_, err := l.onHolders(ctx, true, func(i int) []any {
		if missed(i) {
			return []any{"disown"}
		}
		return nil
	})
	if err != nil {
		return found, err
	}
	l.usedUntil = time.Time{}
	return l.survey(ctx)
}

func (l *Ledger) renewPass(ctx context.Context, passed masters) error {
	if current := l.pass.Load(); current != nil && current.servers == passed.lives() && !current.refused.Load() {
		return nil
	}
	issued := l.passFor(passed.lives())
	for _, s := range passed.all {
		if err := s.load(ctx, issued); err != nil {
			return fmt.Errorf("redis: %w", err)
		}
	}
	l.pass.Store(issued)
	return nil
}

// adopt has the foreign shards name the servers that they are on.
func (l *Ledger) adopt(ctx context.Context, found survey, findings Findings) error {
	now, lossy := time.Now().UnixMilli(), found.lossy(ctx)
	_, err := l.onHolders(ctx, true, func(i int) []any {
		if !found.isForeign(i) {
			return nil
		}
		epoch := rand.Text()[:10]
		if len(findings.Epochs) == shards {
			epoch = findings.Epochs[i]
		}
		return []any{"adopt", now, lossy[found.ofShard[i]], found.ofShard[i].life, epoch, findings.LostWrites, found.at.UnixMilli()}
	})
	return err
}

func (m masters) lossy(ctx context.Context) map[*server]bool {
	lossy := map[*server]bool{}
	for _, s := range m.all {
		lossy[s] = s.isLossy(ctx)
	}
	return lossy
}

// Mark writes a time into each shard, and returns the shards' epochs. Redis only ever loses
// its latest writes, so a shard that still has the mark has all that it acknowledged before.
// Paired says that an earlier mark has been noted elsewhere.
func (l *Ledger) Mark(ctx context.Context, at time.Time, paired bool) (epochs []string, err error) {
	found, err := l.inspectMasters(ctx)
	if err != nil {
		return nil, err
	}
	lossy := found.lossy(ctx)
	holders, err := l.onHolders(ctx, false, func(i int) []any { return []any{"mark", at.UnixMilli(), lossy[found.ofShard[i]], paired} })
	if err != nil {
		return nil, err
	}
	for _, h := range holders {
		if h.epoch == "" {
			return nil, ErrRecovering
		}
		epochs = append(epochs, h.epoch)
	}
	return epochs, nil
}

// IsPaired reports whether, by the latest Check, a Mark has ever said so.
func (l *Ledger) IsPaired() bool {
	return anyShard(func(i int) bool { return l.shards[i].holder.Load().paired })
}
