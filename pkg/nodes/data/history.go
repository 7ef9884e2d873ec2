package data

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"math"
	"slices"
)

// A full history takes 800,000 bytes of values and 90,000 of receipts, which fits one stored value.
const (
	maxHistory  = 80_000
	maxReceipts = 5000

	digestSize  = 10
	receiptSize = digestSize + 8
	headerSize  = 8 + 4
)

// digest stands for a value. Two of a full history's collide with a chance below 1e-14.
type digest [digestSize]byte

func digestOf(text string) digest {
	sum := sha256.Sum256([]byte(text))
	return digest(sum[:digestSize])
}

// history is what Remove Duplicates keeps across executions. It only grows, so
// one number tells how it stood before a change. Each change leaves a receipt
// with that number, and a run that is repeated after a crash judges its items by it.
type history struct {
	// values are the values seen, oldest first.
	values []digest
	// highest is the highest number or date seen.
	highest  float64
	receipts []receipt
}

type receipt struct {
	writer digest
	// before is the number of values, or the highest one, that the writer found.
	before float64
}

func (h *history) receipt(writer digest) (before float64, found bool) {
	at := slices.IndexFunc(h.receipts, func(r receipt) bool { return r.writer == writer })
	if at < 0 {
		return 0, false
	}
	return h.receipts[at].before, true
}

func (h *history) sign(writer digest, before float64) {
	h.receipts = append(h.receipts[max(len(h.receipts)+1-maxReceipts, 0):], receipt{writer, before})
}

// add remembers values, and reports which of them are new.
func (h *history) add(writer digest, sightings []sighting) []bool {
	known := h.values
	before, repeated := h.receipt(writer)
	if repeated {
		known = known[:min(int(before), len(known))]
	}
	digests, unseen := make([]digest, len(sightings)), make(map[digest]bool, len(sightings))
	for i, sighted := range sightings {
		digests[i] = digestOf(sighted.value)
		unseen[digests[i]] = true
	}
	for _, value := range known {
		delete(unseen, value)
	}
	fresh := make([]bool, len(sightings))
	for i, value := range digests {
		if fresh[i] = unseen[value]; fresh[i] && !repeated {
			h.values = append(h.values, value)
		}
	}
	if !repeated && len(unseen) > 0 {
		h.sign(writer, float64(len(known)))
	}
	return fresh
}

// raise remembers the highest level, and reports which levels are above the one before.
// Unless there was none, it first sorts the sightings by level, as n8n does.
func (h *history) raise(writer digest, sightings []sighting) []bool {
	before, repeated := h.receipt(writer)
	if !repeated {
		before = h.highest
	}
	if !math.IsInf(before, -1) {
		slices.SortStableFunc(sightings, func(a, b sighting) int { return cmp.Compare(a.level, b.level) })
	}
	fresh := make([]bool, len(sightings))
	for i, sighted := range sightings {
		fresh[i], h.highest = sighted.level > before, max(h.highest, sighted.level)
	}
	if !repeated && h.highest > before {
		h.sign(writer, before)
	}
	return fresh
}

// clear forgets everything, unless this writer has done so already.
func (h *history) clear(writer digest) {
	if _, repeated := h.receipt(writer); !repeated {
		*h = history{highest: math.Inf(-1)}
		h.sign(writer, 0)
	}
}

// encode writes the highest level, the number of receipts, the receipts and the values.
func (h *history) encode() []byte {
	out := make([]byte, 0, headerSize+len(h.receipts)*receiptSize+len(h.values)*digestSize)
	out = binary.BigEndian.AppendUint64(out, math.Float64bits(h.highest))
	out = binary.BigEndian.AppendUint32(out, uint32(len(h.receipts)))
	for _, r := range h.receipts {
		out = binary.BigEndian.AppendUint64(append(out, r.writer[:]...), math.Float64bits(r.before))
	}
	for _, value := range h.values {
		out = append(out, value[:]...)
	}
	return out
}

func decodeHistory(stored []byte) (*history, error) {
	if len(stored) == 0 {
		return &history{highest: math.Inf(-1)}, nil
	}
	valuesAt := headerSize
	if len(stored) >= headerSize {
		valuesAt += int(binary.BigEndian.Uint32(stored[8:])) * receiptSize
	}
	if len(stored) < valuesAt || (len(stored)-valuesAt)%digestSize != 0 {
		return nil, errors.New("the stored history of seen values is damaged")
	}
	readNumber := func(from []byte) float64 { return math.Float64frombits(binary.BigEndian.Uint64(from)) }
	h := &history{highest: readNumber(stored)}
	for chunk := range slices.Chunk(stored[headerSize:valuesAt], receiptSize) {
		h.receipts = append(h.receipts, receipt{digest(chunk), readNumber(chunk[digestSize:])})
	}
	for chunk := range slices.Chunk(stored[valuesAt:], digestSize) {
		h.values = append(h.values, digest(chunk))
	}
	return h, nil
}
