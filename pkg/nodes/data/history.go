package data

import (
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"iter"
	"math"
	"slices"

	"github.com/belay-engine/belay/pkg/expr/field"
)

// A full history takes 800,000 bytes of values and 90,000 of receipts, which fits one stored value.
const (
	maxHistory  = 80_000
	maxReceipts = 5000

	digestSize  = 10
	receiptSize = digestSize + 8
	headerSize  = 8 + 4

	// hasExcess is a bit in the stored count of receipts. It says that the levels' excesses come after the receipts.
	hasExcess = 1 << 31
)

// digest stands for a value. Two of a full history's collide with a chance below 1e-14.
type digest [digestSize]byte

func digestOf(text string) digest {
	sum := sha256.Sum256([]byte(text))
	return digest(sum[:digestSize])
}

// history is what Remove Duplicates keeps across executions. It only grows, so
// one number tells how it stood before a change. Each change leaves a receipt with that number, which
// says whose the additions up to the next receipt are. A value passes if it is new or the writer's own. So a run
// that is repeated, after a crash or in a replay with other input, lets its own values pass again and no others.
type history struct {
	// values are the values seen, oldest first.
	values []digest
	// highest is the highest number or date seen.
	highest  field.Exact
	receipts []receipt
}

var noLevel = field.Exact{Nearest: math.Inf(-1)}

type receipt struct {
	writer digest
	// before is the number of values, or the highest one, that the writer found.
	before field.Exact
}

func (h *history) receipt(writer digest) (before field.Exact, found bool) {
	at := slices.IndexFunc(h.receipts, func(r receipt) bool { return r.writer == writer })
	if at < 0 {
		return field.Exact{}, false
	}
	return h.receipts[at].before, true
}

func (h *history) sign(writer digest, before field.Exact) {
	h.receipts = append(h.receipts[max(len(h.receipts)+1-maxReceipts, 0):], receipt{writer, before})
}

// ownSpans visits how the history stood before and after each of a writer's changes. Present is how it stands now.
func (h *history) ownSpans(writer digest, present field.Exact) iter.Seq2[field.Exact, field.Exact] {
	return func(yield func(before, after field.Exact) bool) {
		for i, r := range h.receipts {
			after := present
			if i+1 < len(h.receipts) {
				after = h.receipts[i+1].before
			}
			if r.writer == writer && !yield(r.before, after) {
				return
			}
		}
	}
}

// add remembers values, and reports which of them pass.
func (h *history) add(writer digest, sightings []sighting) []bool {
	count := field.Exact{Nearest: float64(len(h.values))}
	digests, unseen := make([]digest, len(sightings)), make(map[digest]bool, len(sightings))
	for i, sighted := range sightings {
		digests[i] = digestOf(sighted.value)
		unseen[digests[i]] = true
	}
	for _, value := range h.values {
		delete(unseen, value)
	}
	own := map[digest]bool{}
	for before, after := range h.ownSpans(writer, count) {
		for at := int(before.Nearest); at < min(int(after.Nearest), len(h.values)); at++ {
			own[h.values[at]] = true
		}
	}
	passes := make([]bool, len(sightings))
	for i, value := range digests {
		passes[i] = unseen[value] || own[value]
		if unseen[value] {
			h.values = append(h.values, value)
		}
	}
	if len(unseen) > 0 {
		h.sign(writer, count)
	}
	return passes
}

// raise remembers the highest level, and reports which levels pass.
// Unless there was none before, it first sorts the sightings by level, as n8n does.
func (h *history) raise(writer digest, sightings []sighting) []bool {
	before := h.highest
	first, repeated := h.receipt(writer)
	if !repeated {
		first = before
	}
	if first != noLevel {
		slices.SortStableFunc(sightings, func(a, b sighting) int { return a.level.Compare(b.level) })
	}
	passes := make([]bool, len(sightings))
	for from, to := range h.ownSpans(writer, before) {
		for i, sighted := range sightings {
			passes[i] = passes[i] || sighted.level.Compare(from) > 0 && sighted.level.Compare(to) <= 0
		}
	}
	for i, sighted := range sightings {
		passes[i] = passes[i] || sighted.level.Compare(before) > 0
		if sighted.level.Compare(h.highest) > 0 {
			h.highest = sighted.level
		}
	}
	if h.highest != before {
		h.sign(writer, before)
	}
	return passes
}

// clear forgets everything, unless this writer has done so already.
func (h *history) clear(writer digest) {
	if _, repeated := h.receipt(writer); !repeated {
		*h = history{highest: noLevel}
		h.sign(writer, field.Exact{})
	}
}

// levels returns the highest level and those of the receipts.
func (h *history) levels() []*field.Exact {
	levels := []*field.Exact{&h.highest}
	for i := range h.receipts {
		levels = append(levels, &h.receipts[i].before)
	}
	return levels
}

// encode writes the highest level, the number of receipts, the receipts, the excesses if there are any, and the values.
func (h *history) encode() []byte {
	count, levels := uint32(len(h.receipts)), h.levels()
	if slices.ContainsFunc(levels, func(level *field.Exact) bool { return level.Excess != 0 }) {
		count |= hasExcess
	} else {
		levels = nil
	}
	out := make([]byte, 0, headerSize+len(h.receipts)*receiptSize+len(h.values)*digestSize)
	out = binary.BigEndian.AppendUint64(out, math.Float64bits(h.highest.Nearest))
	out = binary.BigEndian.AppendUint32(out, count)
	for _, r := range h.receipts {
		out = binary.BigEndian.AppendUint64(append(out, r.writer[:]...), math.Float64bits(r.before.Nearest))
	}
	for _, level := range levels {
		out = binary.BigEndian.AppendUint64(out, math.Float64bits(level.Excess))
	}
	for _, value := range h.values {
		out = append(out, value[:]...)
	}
	return out
}

func decodeHistory(stored []byte) (*history, error) {
	if len(stored) == 0 {
		return &history{highest: noLevel}, nil
	}
	var count uint32
	if len(stored) >= headerSize {
		count = binary.BigEndian.Uint32(stored[8:])
	}
	receipts := int(count &^ hasExcess)
	excessesAt := headerSize + receipts*receiptSize
	valuesAt := excessesAt
	if count&hasExcess != 0 {
		valuesAt += (1 + receipts) * 8
	}
	if len(stored) < valuesAt || (len(stored)-valuesAt)%digestSize != 0 {
		return nil, errors.New("the stored history of seen values is damaged")
	}
	readNumber := func(from []byte) float64 { return math.Float64frombits(binary.BigEndian.Uint64(from)) }
	h := &history{highest: field.Exact{Nearest: readNumber(stored)}}
	for chunk := range slices.Chunk(stored[headerSize:excessesAt], receiptSize) {
		h.receipts = append(h.receipts, receipt{digest(chunk), field.Exact{Nearest: readNumber(chunk[digestSize:])}})
	}
	if count&hasExcess != 0 {
		for i, level := range h.levels() {
			level.Excess = readNumber(stored[excessesAt+i*8:])
		}
	}
	for chunk := range slices.Chunk(stored[valuesAt:], digestSize) {
		h.values = append(h.values, digest(chunk))
	}
	return h, nil
}
