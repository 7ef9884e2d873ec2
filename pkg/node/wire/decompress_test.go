package wire

import (
	"bytes"
	"compress/gzip"
	"compress/zlib"
	"errors"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/andybalholm/brotli"
)

func packed[W io.WriteCloser](newWriter func(io.Writer) W, text string) string {
	var out bytes.Buffer
	writer := newWriter(&out)
	_, _ = io.WriteString(writer, text)
	_ = writer.Close()
	return out.String()
}

func TestPaddingAfterACompressedBodyIsIgnored(t *testing.T) {
	text := strings.Repeat("some text ", 9000)
	for _, c := range []struct{ encoding, body string }{
		{"gzip", packed(gzip.NewWriter, text)},
		{"gzip", packed(gzip.NewWriter, text[:5]) + packed(gzip.NewWriter, "") + packed(gzip.NewWriter, text[5:])},
		{"gzip", packed(zlib.NewWriter, text)},
		{"deflate", packed(zlib.NewWriter, text)},
		{"br", packed(brotli.NewWriter, text)},
	} {
		for _, padding := range []string{"", "\x00", strings.Repeat("\x00", 9000), "\r\n", "<!-- cached -->"} {
			if got, err := ReadBody(t.Context(), strings.NewReader(c.body+padding), c.encoding, -1, len(text)); err != nil || string(got) != text {
				t.Errorf("%s with %.20q gave %d bytes and %v", c.encoding, padding, len(got), err)
			}
		}
	}
}

func TestADamagedBodyIsToldFromABrokenConnection(t *testing.T) {
	whole := packed(gzip.NewWriter, "some text")
	for _, body := range []string{"plain text, not gzip", whole[:len(whole)-12], whole[:len(whole)-8] + "checksum", whole + whole[:5]} {
		_, err := ReadBody(t.Context(), strings.NewReader(body), "gzip", -1, 99)
		if _, damaged := errors.AsType[*EncodingError](err); !damaged {
			t.Errorf("%q gave %v", body, err)
		}
	}
	for _, arrived := range []string{whole[:14], whole} {
		_, err := ReadBody(t.Context(), io.MultiReader(strings.NewReader(arrived), iotest.ErrReader(io.ErrClosedPipe)), "gzip", -1, 99)
		if !errors.Is(err, io.ErrClosedPipe) {
			t.Errorf("%q gave %v", arrived, err)
		}
	}
}
