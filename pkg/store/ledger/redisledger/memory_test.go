package redisledger

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/belay-engine/belay/pkg/store/ledger"
)

func TestAnOverflowJamsOnlyAfterAnUnbrokenMinute(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := &Ledger{}
		for i, step := range []struct {
			after   time.Duration
			percent int64
			want    ledger.Room
		}{
			{0, 130, ledger.Overflowing},
			{59 * time.Second, 130, ledger.Overflowing},
			{time.Second, 120, ledger.Full},
			{time.Second, 130, ledger.Overflowing},
			{59 * time.Second, 140, ledger.Overflowing},
			{time.Second, 130, ledger.Jammed},
			{time.Second, 90, ledger.Tight},
			{time.Second, 150, ledger.Jammed},
		} {
			time.Sleep(step.after)
			l.memory.note([]*server{{usedMemory: 1, maxMemory: 100}, {usedMemory: step.percent, maxMemory: 100}})
			if room := l.Room(); room != step.want {
				t.Errorf("step %d, at %d%%: the room is %d, want %d", i, step.percent, room, step.want)
			}
		}
	})
}
