package pb

import (
	"io"
	"net"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"
)

// SharedFrom is the size from which data is referred to, and not copied.
const SharedFrom = 64 << 10

// joinedUpTo keeps a piece from costing more than its data. Anything larger is copied once, when it is joined.
const joinedUpTo = 128

// Pieces is encoded data in several slices, which it may share with others and never changes.
//
// A copy of large data doubles its memory. It also stalls the whole process,
// because the collector cannot interrupt it and all else waits for the collector.
type Pieces [][]byte

// Len returns the number of bytes.
func (p Pieces) Len() (size int) {
	for _, piece := range p {
		size += len(piece)
	}
	return size
}

// Append adds data at the end. As with the built-in, the result takes the receiver's place.
func (p Pieces) Append(more ...[]byte) Pieces {
	for _, piece := range more {
		if last := len(p) - 1; last >= 0 && len(p[last])+len(piece) <= joinedUpTo {
			p[last] = append(p[last], piece...)
		} else if len(piece) > 0 {
			p = append(p, slices.Clip(piece))
		}
	}
	return p
}

// AppendField adds a field whose value is bytes or an encoded message.
func (p Pieces) AppendField(number protowire.Number, value ...[]byte) Pieces {
	head := protowire.AppendTag(make([]byte, 0, 16), number, protowire.BytesType)
	return p.Append(protowire.AppendVarint(head, uint64(Pieces(value).Len()))).Append(value...)
}

// Last returns so many bytes from the end, and costs nothing for those before them.
func (p Pieces) Last(size int) Pieces {
	first := len(p)
	for ; size > 0; size -= len(p[first]) {
		first--
	}
	last := slices.Clone(p[first:])
	if size < 0 {
		last[0] = last[0][-size:]
	}
	return last
}

// Cut returns the first bytes, up to so many, in one slice. It uses the receiver up.
func (p Pieces) Cut(size int) (head []byte, rest Pieces) {
	count := 0
	for ; count < len(p) && len(p[count]) <= size; count++ {
		size -= len(p[count])
	}
	if count == len(p) || size == 0 {
		return p[:count].Join(), p[count:]
	}
	split := p[count]
	p[count] = split[:size]
	head = p[:count+1].Join()
	p[count] = split[size:]
	return head, p[count:]
}

// Join returns the data in one slice, which is a copy unless there is only one piece.
func (p Pieces) Join() []byte {
	switch len(p) {
	case 0:
		return nil
	case 1:
		return slices.Clip(p[0])
	}
	whole := make([]byte, 0, p.Len())
	for _, piece := range p {
		for part := range slices.Chunk(piece, SharedFrom) {
			whole = append(whole, part...)
		}
	}
	return whole
}

// Reader reads the data from its start.
func (p Pieces) Reader() io.Reader { return new(net.Buffers(slices.Clone(p))) }
