package data

import (
	"slices"
	"strconv"
	"testing"

	"pgregory.net/rapid"
)

// Writers run in any order and are repeated at any time, with the history stored in between.
func TestRepeatedRunGetsTheSameItemsAndNoOtherRunDoes(t *testing.T) {
	batches := rapid.SliceOfN(rapid.SliceOfNDistinct(rapid.IntRange(0, 20), 1, 5, rapid.ID), 1, 6)
	rapid.Check(t, func(t *rapid.T) {
		judge := (*history).add
		if rapid.Bool().Draw(t, "by number") {
			judge = (*history).raise
		}
		inputs := batches.Draw(t, "batches")
		var stored []byte
		verdicts, keptBy := map[int][]bool{}, map[int]int{}
		for _, writer := range rapid.SliceOf(rapid.IntRange(0, len(inputs)-1)).Draw(t, "writers") {
			var sightings []sighting
			for _, n := range inputs[writer] {
				sightings = append(sightings, sighting{value: strconv.Itoa(n), level: float64(n)})
			}
			h, err := decodeHistory(stored)
			if err != nil {
				t.Fatal(err)
			}
			fresh := judge(h, digestOf(strconv.Itoa(writer)), sightings)
			if stored == nil && slices.Contains(fresh, false) {
				t.Fatalf("an empty history had seen some of %v", inputs[writer])
			}
			if first, repeated := verdicts[writer]; repeated && !slices.Equal(first, fresh) {
				t.Fatalf("writer %d got %v, then %v", writer, first, fresh)
			}
			stored, verdicts[writer] = h.encode(), fresh
			for i, sighted := range sightings {
				n := int(sighted.level)
				if other, kept := keptBy[n]; fresh[i] && kept && other != writer {
					t.Fatalf("writers %d and %d both kept %d", other, writer, n)
				} else if fresh[i] {
					keptBy[n] = writer
				}
			}
		}
	})
}

func TestRepeatedClearKeepsWhatCameAfter(t *testing.T) {
	h := &history{}
	h.clear(digestOf("clearer"))
	h.add(digestOf("writer"), []sighting{{value: "a"}})
	h.clear(digestOf("clearer"))
	if fresh := h.add(digestOf("another"), []sighting{{value: "a"}}); fresh[0] {
		t.Error("the value was forgotten")
	}
}

func TestFullHistoryFitsOneStoredValue(t *testing.T) {
	h := &history{values: make([]digest, maxHistory)}
	for range 2 * maxReceipts {
		h.sign(digest{}, 0)
	}
	if size := len(h.encode()); size > 900_000 {
		t.Errorf("a full history takes %d bytes", size)
	}
}
