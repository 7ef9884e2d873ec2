package wire

import (
	"bytes"
	"context"
	"errors"
	"io"

	"github.com/belay-engine/belay/pkg/model/capacity"
	"github.com/belay-engine/belay/pkg/model/charset"
)

// ErrTooLarge comes from ReadBody, with as much of the body as the limit allows.
var ErrTooLarge = errors.New("body is too large")

const (
	// trustedGrowth is how many times what has come a declared length may claim.
	trustedGrowth = 8
	// bodyCopies counts a body as it is held, as it is sealed or decoded, and in the journal.
	bodyCopies = 3
)

// ReadBody reads and decompresses a body of at most limit bytes after
// decompression. length is the declared length, or negative if there is none.
// It waits for room in memory as the body grows.
func ReadBody(ctx context.Context, body io.Reader, contentEncoding string, length int64, limit int) (data []byte, err error) {
	window := capacity.Borrow(ctx)
	defer window.Shrink(0)
	if err := window.Reserve(ctx, largestWindow(contentEncoding)); err != nil {
		return nil, err
	}
	plain, err := decompress(ctx, body, contentEncoding)
	if errors.Is(err, io.EOF) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	defer plain.Close()
	loan := capacity.Borrow(ctx)
	defer func() { loan.Keep(bodyCopies * len(data)) }()

	// Room for one byte more shows where the body ends, or that it is too large.
	expected := int(min(max(length, 0), int64(limit))) + 1
	data = make([]byte, 0, min(max(expected, bytes.MinRead), capacity.Step))
	for len(data) <= limit {
		if len(data) == cap(data) {
			size := min(2*len(data), limit+1)
			if expected > len(data) {
				size = min(trustedGrowth*len(data), expected)
			}
			if err := loan.Cover(ctx, len(data)+size); err != nil {
				return nil, err
			}
			data = append(make([]byte, 0, size), data...)
		}
		count, err := plain.Read(data[len(data):cap(data)])
		data = data[:len(data)+count]
		if err == io.EOF { // a wrapped EOF is a body that was cut short
			break
		} else if err != nil {
			return nil, err
		}
	}
	if len(data) > limit {
		return data[:limit], ErrTooLarge
	}
	if err := loan.Cover(ctx, bodyCopies*len(data)); err != nil {
		return nil, err
	}
	return data, nil
}

// Text decodes a body that came with a Content-Type.
func Text(body []byte, contentType string) (string, error) {
	return charset.Decode(body, Charset(contentType))
}
