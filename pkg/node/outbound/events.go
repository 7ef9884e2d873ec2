package outbound

import (
	"io"
	"net/http"

	"github.com/belay-engine/belay/pkg/node/wire"
)

// streams reports whether an answer goes to Events. One that is compressed is read whole.
func (r *Request) streams(answer *http.Response) bool {
	isEvents := wire.MediaType(answer.Header.Get("Content-Type")) == "text/event-stream"
	return r.Events != nil && isEvents && answer.Header.Get("Content-Encoding") == ""
}

// boundedReader fails once its source has given more than it may.
type boundedReader struct {
	source io.Reader
	left   int
}

func (b *boundedReader) Read(buffer []byte) (int, error) {
	count, err := b.source.Read(buffer)
	if b.left -= count; b.left < 0 {
		return 0, wire.ErrTooLarge
	}
	return count, err
}
