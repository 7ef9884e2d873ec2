package pb

import (
	"bytes"
	"io"
	"math/rand/v2"
	"runtime"
	"testing"

	"google.golang.org/protobuf/proto"
)

func someBytes(random *rand.Rand) []byte {
	sizes := []int{0, 1, 300, SharedFrom - 4, SharedFrom, 3 * SharedFrom}
	data := make([]byte, sizes[random.IntN(len(sizes))])
	for i := 0; i < len(data); i += 97 {
		data[i] = byte(random.Uint32())
	}
	return data
}

func someJournal(random *rand.Rand) *Journal {
	journal := &Journal{}
	for range random.IntN(5) {
		items := &Items{Items: []*Item{{}, {Json: someBytes(random), From: []int32{1, 2, 3}, Files: []*File{{Property: "data", Data: someBytes(random)}}}}}
		journal.Entries = append(journal.Entries,
			&Entry{Fact: &Entry_Run{Run: &Run{Node: "Read", Outputs: []*Items{{}, items}, Logs: []string{"a"}}}},
			&Entry{Fact: &Entry_SealedSecrets{SealedSecrets: someBytes(random)}},
			&Entry{Fact: &Entry_Park{Park: &Park{Number: 2, Children: [][]byte{someBytes(random), someBytes(random)}}}},
			&Entry{Fact: &Entry_Start{Start: &Start{Replay: &Replay{Settled: map[string]bool{"key": true}}}}})
	}
	return journal
}

func TestSharingAgreesWithProtobuf(t *testing.T) {
	for seed := range uint64(100) {
		journal := someJournal(rand.New(rand.NewPCG(seed, 0)))
		var plain, shared Journal
		if err := proto.Unmarshal(EncodeSharing(journal).Join(), &plain); err != nil || !proto.Equal(journal, &plain) {
			t.Fatalf("seed %d: the encoding differs (%v)", seed, err)
		}
		if err := DecodeSharing(Encode(journal), &shared); err != nil || !proto.Equal(journal, &shared) {
			t.Fatalf("seed %d: the decoding differs (%v)", seed, err)
		}
	}
}

func FuzzDecodeSharing(f *testing.F) {
	f.Add(uint32(0), []byte{0xff})
	f.Add(uint32(70_000), []byte{0x0a, 0x80})
	file := &File{Data: make([]byte, SharedFrom)}
	whole := Encode(&Items{Items: []*Item{{Files: []*File{file}}, {Files: []*File{file}}}})
	f.Fuzz(func(t *testing.T, at uint32, damage []byte) {
		data := bytes.Clone(whole)
		copy(data[int(at)%len(data):], damage)
		var plain, shared Items
		plainErr, sharedErr := proto.Unmarshal(data, &plain), DecodeSharing(data, &shared)
		if (plainErr == nil) != (sharedErr == nil) || plainErr == nil && !proto.Equal(&plain, &shared) {
			t.Fatalf("protobuf gave %v, and DecodeSharing %v", plainErr, sharedErr)
		}
	})
}

func TestLargeBytesAreNotCopied(t *testing.T) {
	const size = 32 << 20
	items := &Items{Items: []*Item{{Files: []*File{{Data: make([]byte, size)}}}}}
	encoded := Encode(items)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	pieces, err := EncodeSharing(items), DecodeSharing(encoded, &Items{})
	runtime.ReadMemStats(&after)
	if allocated := after.TotalAlloc - before.TotalAlloc; err != nil || pieces.Len() != len(encoded) || allocated > size/16 {
		t.Fatalf("%d bytes were allocated for %d of %d (%v)", allocated, pieces.Len(), len(encoded), err)
	}
}

func TestPiecesActAsOneSlice(t *testing.T) {
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 1))
		var pieces Pieces
		var whole []byte
		for range random.IntN(8) {
			more := someBytes(random)
			pieces, whole = pieces.Append(more), append(whole, more...)
		}
		size := random.IntN(len(whole) + 1)
		var tail []byte
		for rest := pieces.Last(size); len(rest) > 0; {
			var head []byte
			most := 1 + random.IntN(2*SharedFrom)
			if head, rest = rest.Cut(most); len(head) != min(most, size-len(tail)) {
				t.Fatalf("seed %d: a cut at %d gave %d bytes", seed, most, len(head))
			}
			tail = append(tail, head...)
		}
		read, _ := io.ReadAll(pieces.Reader())
		if !bytes.Equal(tail, whole[len(whole)-size:]) || !bytes.Equal(read, whole) || !bytes.Equal(pieces.Join(), whole) {
			t.Fatalf("seed %d: the pieces differ from the whole", seed)
		}
	}
}
