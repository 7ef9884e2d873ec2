package history

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"encoding/binary"

	"google.golang.org/protobuf/proto"

	"github.com/belay-engine/belay/pkg/pb"
)

// rowCodec encrypts summaries with a key that is stored nowhere. The file keeps a removed
// row in its free pages, so this is what takes an erased execution out of every scheduler's index.
type rowCodec struct{ block cipher.Block }

func newRowCodec() rowCodec {
	key := make([]byte, 16)
	_, _ = rand.Read(key)          // it never fails
	block, _ := aes.NewCipher(key) // the size is right
	return rowCodec{block}
}

// stream is never used for two summaries, as each has a revision of its own.
func (c rowCodec) stream(revision []byte) cipher.Stream {
	var counter [aes.BlockSize]byte
	copy(counter[:], revision)
	return cipher.NewCTR(c.block, counter[:])
}

func (c rowCodec) encode(revision uint64, summary *pb.Summary) []byte {
	row := append(idKey(revision), pb.Encode(summary)...)
	c.stream(row[:8]).XORKeyStream(row[8:], row[8:])
	return row
}

func (c rowCodec) decode(row []byte) (revision uint64, summary *pb.Summary) {
	if len(row) < 8 {
		return 0, nil
	}
	encoded := make([]byte, len(row)-8)
	c.stream(row[:8]).XORKeyStream(encoded, row[8:])
	summary = &pb.Summary{}
	_ = proto.Unmarshal(encoded, summary) // this process wrote it
	return binary.BigEndian.Uint64(row), summary
}
