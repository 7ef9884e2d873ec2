package runner

import (
	"cmp"
	"time"

	"github.com/belay-engine/belay/pkg/engine"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/model/journal"
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/pb"
)

// The bounds on what a script can attach to its execution.
const (
	maxLogBytes     = 8 << 10
	maxLogLines     = 1000
	maxCustomFields = 10
)

// leftovers is what a try, or all those of a run, leaves besides items.
type leftovers struct {
	// The data is nil unless it was changed.
	note, staticData, customData *item.Object
	response                     *node.Response
	logs                         []string
	readLink                     bool
}

// adopt takes over what a later try that succeeded has left, but for its logs.
func (l *leftovers) adopt(later *leftovers) {
	l.note = cmp.Or(later.note, l.note)
	l.staticData = cmp.Or(later.staticData, l.staticData)
	l.customData = cmp.Or(later.customData, l.customData)
	l.response = cmp.Or(l.response, later.response)
	l.readLink = l.readLink || later.readLink
}

func (l *leftovers) log(lines ...string) {
	l.logs = append(l.logs, lines[:min(len(lines), maxLogLines-len(l.logs))]...)
}

// world is a try's expr.World.
type world struct {
	ops  *operations
	keys *businessKeys
	leftovers
}

func (w *world) Now() time.Time { return w.tape().now() }
func (w *world) Random() uint64 { return w.tape().random(w.ops.freshSeed) }

func (w *world) tape() *tape {
	o := w.ops
	t := &o.reading.tape
	if t.record == nil {
		t.record = &pb.Tape{}
		if o.step != nil {
			t.playback = o.past.Tape(o.recorder.operation(o.slot), o.try)
		}
	}
	return t
}

func (w *world) IdempotencyKey() string {
	o, keys := w.ops, *w.keys
	o.reading.readKey = true
	root, recorded := o.state.Start.Root, o.recorder.operation(o.slot)
	switch {
	case engine.IsRecorded(recorded):
		return journal.KeyOf(root, recorded)
	case keys != nil && keys[0].err == nil:
		return keys[0].of(o.slot, recorded.GetBusinessGeneration())
	}
	return journal.Key(root, o.slot, recorded.GetGeneration())
}

// ResumeURL keeps the URL's secret part out of history, where it would let a reader end the wait.
func (w *world) ResumeURL() (url string) {
	o := w.ops
	w.readLink = true
	o.recorder.locked(func() {
		url = o.env.ResumeURL(o.state.Link)
		o.state.RecordSecrets(o.env.signLink(o.state.Link.Id, o.state.Link.Number))
	})
	return url
}

func (w *world) StaticData() (*item.Object, error) {
	switch {
	case w.staticData != nil:
		return w.staticData, nil
	case w.ops.step == nil:
		return nil, errOutsideStep
	}
	return w.ops.step.static.get(w.ops.at.Ctx)
}

func (w *world) SetStaticData(data *item.Object) { w.staticData = data }

func (w *world) CustomData() *item.Object { return cmp.Or(w.customData, w.ops.state.CustomData) }

func (w *world) SetCustomData(key, value string) {
	if data := w.CustomData(); data.Has(key) || data.Len() < maxCustomFields {
		w.customData = data.Clone().SetText(key, value)
	}
}

func (w *world) Log(line string) {
	if len(line) > maxLogBytes && len(w.logs) < maxLogLines {
		line = w.ops.recorder.hide(line) // a secret that is cut in two would no longer match
		line = line[:min(len(line), maxLogBytes)] + "…"
	}
	w.log(line)
}
