package data

import (
	"slices"
	"strconv"
	"testing"

	"pgregory.net/rapid"

	"github.com/belay-engine/belay/pkg/expr/field"
	"github.com/belay-engine/belay/pkg/model/item"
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
		lowest := rapid.SampledFrom([]int{0, 7310000000000000123}).Draw(t, "lowest")
		var stored []byte
		verdicts, keptBy := map[int][]bool{}, map[int]int{}
		for _, writer := range rapid.SliceOf(rapid.IntRange(0, len(inputs)-1)).Draw(t, "writers") {
			var sightings []sighting
			for _, n := range inputs[writer] {
				text := strconv.Itoa(lowest + n)
				sightings = append(sightings, sighting{value: text, level: field.ExactOf(item.String(text))})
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
				n, _ := strconv.Atoi(sighted.value)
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
		h.sign(digest{}, field.Exact{})
	}
	if size := len(h.encode()); size > 900_000 {
		t.Errorf("a full history takes %d bytes", size)
	}
}

func TestTheNextLongIDIsHigherThanTheStoredOne(t *testing.T) {
	var stored []byte
	for i, step := range []struct {
		id    string
		fresh bool
	}{{"7310000000000000123", true}, {"7310000000000000124", true}, {"7310000000000000124", false}, {"7310000000000000100", false}} {
		h, err := decodeHistory(stored)
		if err != nil {
			t.Fatal(err)
		}
		if fresh := h.raise(digestOf(strconv.Itoa(i)), []sighting{{level: field.ExactOf(item.String(step.id))}}); fresh[0] != step.fresh {
			t.Errorf("step %d: %s counts as new: %v", i, step.id, fresh[0])
		}
		stored = h.encode()
	}
}
