package journal

import (
	"iter"
	"slices"
)

// shortSecret is the length below which a secret is masked only where it is
// a whole value; inside other text it would match by chance.
const shortSecret = 6

// finder finds any of many secrets in one pass over a text.
type finder struct {
	// starts has a bit for the hash of each secret's first bytes, which rules out most places at a glance.
	starts [64]uint64
	// lengths maps first bytes to the lengths of the secrets that have them, shortest first.
	lengths map[string][]int
}

func startBit(text string) (word, bit uint64) {
	first := uint32(text[0]) | uint32(text[1])<<8 | uint32(text[2])<<16 | uint32(text[3])<<24
	hash := first * 2654435761 >> 20
	return uint64(hash / 64), 1 << (hash % 64)
}

func (f *finder) add(secret string) {
	if len(secret) < shortSecret {
		return
	}
	if f.lengths == nil {
		f.lengths = map[string][]int{}
	}
	word, bit := startBit(secret)
	f.starts[word] |= bit
	start := secret[:shortSecret]
	if at, known := slices.BinarySearch(f.lengths[start], len(secret)); !known {
		f.lengths[start] = slices.Insert(f.lengths[start], at, len(secret))
	}
}

// cover yields the start and end of enough secrets to cover all that are in text, from left to right.
// Each may overlap the one before: a caller chooses some secrets, and one of those must not uncover the rest of another.
func (f *finder) cover(text string, secrets map[string]string) iter.Seq2[int, int] {
	return func(yield func(start, end int) bool) {
		// Of the secrets that start by covered, the one from start to end reaches furthest.
		covered, start, end := 0, 0, 0
		for at := 0; at+shortSecret <= len(text); at++ {
			if word, bit := startBit(text[at:]); f.starts[word]&bit == 0 {
				continue
			}
			reach := f.reach(text, at, end, secrets)
			if reach <= end {
				continue
			}
			if at > covered && end > covered {
				if !yield(start, end) {
					return
				}
				covered = end
			}
			start, end, covered = at, reach, max(covered, at)
		}
		if end > 0 {
			yield(start, end)
		}
	}
}

// reach returns where the longest secret that starts at a place ends, or 0 if none ends past beyond.
func (f *finder) reach(text string, at, beyond int, secrets map[string]string) int {
	for _, length := range slices.Backward(f.lengths[text[at:at+shortSecret]]) {
		if end := at + length; end > beyond && end <= len(text) && secrets[text[at:end]] != "" {
			return end
		}
	}
	return 0
}
