package wire

import (
	"bufio"
	"bytes"
	"compress/flate"
	"compress/gzip"
	"compress/zlib"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/zstd"

	"github.com/belay-engine/belay/pkg/model/capacity"
)

// EncodingError is a body that arrived whole, and is not what its Content-Encoding says.
type EncodingError struct {
	Encoding string
	Cause    error
}

func (e *EncodingError) Error() string {
	return fmt.Sprintf("the body is not valid %s, which its Content-Encoding names (%v)", e.Encoding, e.Cause)
}

// RFC 7932 and RFC 9659 cap the windows.
const brotliWindow, zstdWindow = 16 << 20, 8 << 20

// largestWindow is the memory that a few bytes in an encoding can make its decoder take.
func largestWindow(contentEncoding string) int {
	switch strings.ToLower(contentEncoding) {
	case "br":
		return brotliWindow
	case "zstd":
		return zstdWindow
	}
	return 0
}

// decompress returns io.EOF for a body that names an encoding and is empty, as the answer to HEAD is.
func decompress(ctx context.Context, body io.Reader, contentEncoding string) (io.ReadCloser, error) {
	if contentEncoding == "" {
		return io.NopCloser(body), nil
	}
	d := &decompressor{ctx: ctx, encoding: strings.ToLower(contentEncoding), source: watchedReader{Reader: body}}
	buffered := bufio.NewReader(&d.source)
	first, err := buffered.Peek(1)
	if err != nil {
		return nil, err
	}
	d.ReadCloser, err = decoder(buffered, d.encoding, first[0])
	return d, d.blame(err)
}

// decoder ignores what follows the end of a gzip, deflate or Brotli stream. Some servers pad theirs.
func decoder(body *bufio.Reader, encoding string, firstByte byte) (io.ReadCloser, error) {
	// Servers send zlib under two names, and a bare stream as deflate. A zlib stream starts with method 8.
	isZlib := firstByte&0x0f == 8
	isGzip := encoding == "gzip" || encoding == "x-gzip"
	switch {
	case isZlib && (isGzip || encoding == "deflate"):
		return zlib.NewReader(body)
	case isGzip:
		member, err := gzip.NewReader(body)
		return paddedGzip{member, body}, err
	case encoding == "deflate":
		return flate.NewReader(body), nil
	case encoding == "br":
		return io.NopCloser(paddedBrotli{brotli.NewReader(body)}), nil
	case encoding == "zstd":
		frames, err := zstd.NewReader(body, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(zstdWindow))
		if err != nil {
			return nil, err
		}
		return frames.IOReadCloser(), nil
	}
	return io.NopCloser(body), nil
}

// decompressor tells a damaged body from a failure of its connection. A large one takes turns on a processor.
type decompressor struct {
	io.ReadCloser
	ctx      context.Context
	given    int
	encoding string
	source   watchedReader
}

func (d *decompressor) Read(buffer []byte) (int, error) {
	d.source.turn = capacity.TurnFor(d.ctx, d.given)
	defer d.source.turn.End()
	if err := d.source.turn.Begin(d.ctx); err != nil {
		return 0, err
	}
	n, err := d.ReadCloser.Read(buffer[:min(len(buffer), capacity.Step)])
	d.given += n
	return n, d.blame(err)
}

func (d *decompressor) blame(err error) error {
	if err == nil || errors.Is(err, io.EOF) || d.source.failed {
		return err
	}
	return &EncodingError{d.encoding, err}
}

type watchedReader struct {
	io.Reader
	failed bool
	// turn ends before a read, which may wait for the network.
	turn *capacity.Turn
}

func (w *watchedReader) Read(buffer []byte) (int, error) {
	w.turn.End()
	n, err := w.Reader.Read(buffer)
	w.failed = w.failed || err != nil && !errors.Is(err, io.EOF)
	return n, err
}

// paddedGzip reads one member after another, for as long as what follows starts like one.
type paddedGzip struct {
	*gzip.Reader
	body *bufio.Reader
}

func (g paddedGzip) Read(buffer []byte) (int, error) {
	g.Multistream(false)
	n, err := g.Reader.Read(buffer)
	if !errors.Is(err, io.EOF) {
		return n, err
	}
	switch next, err := g.body.Peek(2); {
	case err != nil:
		return n, err
	case !bytes.Equal(next, []byte{0x1f, 0x8b}):
		return n, io.EOF
	}
	return n, g.Reset(g.body)
}

type paddedBrotli struct{ *brotli.Reader }

func (b paddedBrotli) Read(buffer []byte) (int, error) {
	n, err := b.Reader.Read(buffer)
	if err != nil && err.Error() == "brotli: excessive input" { // the library does not export it
		return n, io.EOF
	}
	return n, err
}
