package streams

import (
	"bytes"
	"context"
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"io"
	"strings"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/belay-engine/belay/pkg/model/capacity"
	"github.com/belay-engine/belay/pkg/pb"
)

const (
	// payloadHeader names the object that holds a message's data, when that is too large to go with it.
	payloadHeader = "Belay-Payload"
	// keyHeader holds the key of an object that is encrypted. The object's bytes then mean nothing once its message's are gone.
	keyHeader = "Belay-Payload-Key"
	// ownerHeader names the workflow of a large task or report, so that it waits for memory with that workflow's others.
	ownerHeader = "Belay-Owner"
	// payloadCopies counts data as it is read and as it is decoded. From mostCopied on, it is mostly bytes that decoding shares.
	payloadCopies = 2
	mostCopied    = 64 << 20
	// formatHeader is absent from messages in the first format.
	formatHeader = "Belay-Format"
	// headerRoom is the part of a message's size limit that is kept for headers.
	headerRoom = 16 << 10
	// The stream behind PAYLOADS has an object's data in chunks under its NUID, and what describes it under its encoded name.
	payloadsStream = "OBJ_PAYLOADS"
	chunksSubject  = "$O.PAYLOADS.C."
	metaSubject    = "$O.PAYLOADS.M."
)

// ErrGone means that a message's data has been removed, because a copy of the message has been dealt with.
var ErrGone = errors.New("the message's payload has been removed")

// room is how much data a message can carry.
func (s *Streams) room() int { return int(min(s.conn.MaxPayload(), 1<<20)) - headerRoom }

// isPublic reports whether subscribers may read an object. It is then not encrypted, and is shredded when it is replaced.
func isPublic(object string) bool {
	return strings.HasPrefix(object, HistoryStream+"/") || strings.HasPrefix(object, DeadLettersStream+"/")
}

// crypt encrypts or decrypts an object, if its message has a key. That serves no other object, so the counter can start at 0.
func crypt(header nats.Header, object io.Reader) io.Reader {
	key := header.Get(keyHeader)
	if key == "" {
		return object
	}
	hashed := sha256.Sum256([]byte(key))
	block, _ := aes.NewCipher(hashed[:]) // the size is right
	return cipher.StreamReader{S: cipher.NewCTR(block, make([]byte, aes.BlockSize)), R: object}
}

// attach gives a message its data. Large data goes to the object store. Each message owns its object,
// so that removing one never takes another's data.
func (st *stream) attach(ctx context.Context, message *nats.Msg, data pb.Pieces) error {
	room := st.room()
	size := data.Len()
	if size <= room {
		message.Data = data.Join()
		return nil
	}
	name := st.name + "/" + message.Subject + "/" + rand.Text()
	meta := jetstream.ObjectMeta{Name: name, Opts: &jetstream.ObjectMetaOptions{ChunkSize: uint32(room)}}
	if message.Header == nil {
		message.Header = nats.Header{}
	}
	if !isPublic(name) {
		message.Header.Set(keyHeader, rand.Text())
	}
	if err := st.upload(ctx, meta, crypt(message.Header, data.Reader()), size); err != nil {
		return err
	}
	message.Data = nil
	message.Header.Set(payloadHeader, name)
	return nil
}

// load returns a message's data, wherever it is.
func (s *Streams) load(ctx context.Context, header nats.Header, data []byte) ([]byte, error) {
	if format := header.Get(formatHeader); format != "" {
		if err := CheckFormat(format); err != nil {
			return nil, err
		}
	}
	name := header.Get(payloadHeader)
	if name == "" {
		return data, nil
	}
	size, err := s.sizeOf(ctx, name)
	if err != nil {
		return nil, err
	}
	if err := capacity.Reserve(ctx, int(min(payloadCopies*size, size+mostCopied))); err != nil {
		return nil, err
	}
	whole := bytes.NewBuffer(make([]byte, 0, size+bytes.MinRead))
	err = s.download(ctx, name, size, func(object io.Reader) error {
		_, err := whole.ReadFrom(crypt(header, object))
		return err
	})
	if errors.Is(err, jetstream.ErrObjectNotFound) && s.isRemoved(ctx, name) {
		return nil, ErrGone
	}
	return whole.Bytes(), err
}

// sizeOf asks for no more than that, because an object that is asked for is sent at once.
func (s *Streams) sizeOf(ctx context.Context, name string) (uint64, error) {
	info, err := s.payloads.GetInfo(ctx, name, jetstream.GetObjectInfoShowDeleted())
	if err != nil {
		return 0, err
	}
	return info.Size, nil
}

// isRemoved tells a removed object from one that a lagging replica has yet to see.
func (s *Streams) isRemoved(ctx context.Context, name string) bool {
	info, err := s.payloads.GetInfo(ctx, name, jetstream.GetObjectInfoShowDeleted())
	return err == nil && info.Deleted
}

// release removes the object behind a message that is gone. Tidy removes any that this misses.
func (s *Streams) release(ctx context.Context, header nats.Header) {
	if name := header.Get(payloadHeader); isPublic(name) {
		_ = s.shredPayload(ctx, name)
	} else if name != "" {
		_ = s.payloads.Delete(ctx, name)
	}
}
