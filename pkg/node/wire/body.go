package wire

import (
	"bytes"
	"errors"
	"io"

	"github.com/belay-engine/belay/pkg/model/charset"
)

// ErrTooLarge comes from ReadBody, with as much of the body as the limit allows.
var ErrTooLarge = errors.New("body is too large")

// largestPresize bounds the memory that a Content-Length can claim before that much of the body has come.
const largestPresize = 256 << 10

// ReadBody reads and decompresses a body of at most limit bytes after
// decompression. length is the declared length, or negative if there is none.
func ReadBody(body io.Reader, contentEncoding string, length int64, limit int) ([]byte, error) {
	plain, err := decompress(body, contentEncoding)
	if errors.Is(err, io.EOF) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	defer plain.Close()
	bounded, expected := io.LimitReader(plain, int64(limit)+1), min(max(length, 0), int64(limit))
	buffer := bytes.NewBuffer(make([]byte, 0, min(expected, largestPresize)+bytes.MinRead))
	if expected > largestPresize {
		if _, err := buffer.ReadFrom(io.LimitReader(bounded, largestPresize)); err != nil {
			return nil, err
		}
		buffer.Grow(int(expected) - buffer.Len() + bytes.MinRead)
	}
	if _, err := buffer.ReadFrom(bounded); err != nil {
		return nil, err
	}
	if buffer.Len() > limit {
		return buffer.Bytes()[:limit], ErrTooLarge
	}
	return buffer.Bytes(), nil
}

// Text decodes a body that came with a Content-Type.
func Text(body []byte, contentType string) string { return charset.Decode(body, Charset(contentType)) }
