package journal

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"net/url"
	"strconv"
	"strings"

	"github.com/belay-engine/belay/pkg/pb"
)

// Slot is an operation's place: a node's run, an item of it, and a call for that item.
type Slot struct {
	Node            string
	Run, Item, Call uint32
	// Path is empty for the node's own calls. Otherwise it leads to the sub-node whose call this is.
	Path string
}

// SlotOf decodes a slot.
func SlotOf(s *pb.Slot) Slot {
	return Slot{s.GetNode(), s.GetRun(), s.GetItem(), s.GetCall(), s.GetPath()}
}

// Encode encodes a slot.
func (s Slot) Encode() *pb.Slot {
	return &pb.Slot{Node: s.Node, Run: s.Run, Item: s.Item, Call: s.Call, Path: s.Path}
}

// KeyOf is the idempotency key of an operation of the replay chain with that root.
func KeyOf(root string, op *pb.Operation) string {
	if op.BusinessKey != "" {
		return op.BusinessKey
	}
	return Key(root, SlotOf(op.Slot), op.Generation)
}

// Key is the idempotency key of the operation in a slot. It has the form of a
// UUID, which some APIs insist on. Stored journals depend on this derivation.
func Key(root string, slot Slot, generation uint32) string {
	text := append(append(append(make([]byte, 0, 128), root...), 0), slot.Node...)
	for _, n := range [...]uint32{slot.Run, slot.Item, slot.Call, generation} {
		text = binary.BigEndian.AppendUint32(text, n)
	}
	sum := sha256.Sum256(append(text, slot.Path...))
	sum[6], sum[8] = sum[6]&0x0f|0x40, sum[8]&0x3f|0x80
	digits := hex.EncodeToString(sum[:16])
	return digits[:8] + "-" + digits[8:12] + "-" + digits[12:16] + "-" + digits[16:20] + "-" + digits[20:]
}

// First returns the slot of the first call on the same path. It also stands for the item, or for the sub-node's work.
func (s Slot) First() Slot {
	s.Call = 0
	return s
}

// OfItem returns the slot that stands for the node's item, whichever sub-node's call this is.
func (s Slot) OfItem() Slot { return Slot{Node: s.Node, Run: s.Run, Item: s.Item} }

// Into returns the first slot of the sub-node that is called from this one.
func (s Slot) Into(subNode string) Slot {
	s.Path += fmt.Sprintf("%d:%s/", s.Call, url.PathEscape(subNode))
	return s.First()
}

// Caller reverses Into. It reports false for one of the node's own slots.
func (s Slot) Caller() (Slot, bool) {
	path, nested := strings.CutSuffix(s.Path, "/")
	last := strings.LastIndexByte(path, '/') + 1
	number, _, _ := strings.Cut(path[last:], ":")
	call, _ := strconv.ParseUint(number, 10, 32) // only Into writes these
	s.Path, s.Call = path[:last], uint32(call)
	return s, nested
}

// SubNodes returns the names along the path, from the sub-node that the node called to the one whose slot this is.
func (s Slot) SubNodes() (names []string) {
	for level := range strings.SplitSeq(s.Path, "/") {
		if _, escaped, found := strings.Cut(level, ":"); found {
			name, _ := url.PathUnescape(escaped) // only Into writes these
			names = append(names, name)
		}
	}
	return names
}
