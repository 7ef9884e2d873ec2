package wire

import (
	"bytes"
	"compress/flate"
	"compress/gzip"
	"compress/zlib"
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/zstd"
	"pgregory.net/rapid"

	"github.com/belay-engine/belay/pkg/model/capacity"
	"github.com/belay-engine/belay/pkg/model/item"
)

func TestParseQueryNestsAsN8nDoes(t *testing.T) {
	for query, want := range map[string]string{
		"a[0]=x&a[1]=y&b[5]=1&c[30]=1": `{"a":["x","y"],"b":["1"],"c":{"30":"1"}}`,
		"n[1]=b&n[0]=a":                `{"n":["a","b"]}`,
		"d=1&d[e]=2&m[a]=1&m=2":        `{"d":["1",{"e":"2"}],"m":[{"a":"1"},"2"]}`,
		"f[a][b][c][d][e][f][g]=1":     `{"f":{"a":{"b":{"c":{"d":{"e":{"[f][g]":"1"}}}}}}}`,
		"i[][x]=1&i[][y]=2":            `{"i":[{"x":"1","y":"2"}]}`,
		"=3&j=%zz&k[=1&[l]=2&g.h":      `{"j":"%zz","k":{"[":"1"},"l":"2","g.h":""}`,
		"a=J%FCrgen&b=J%C3%BCrgen":     `{"a":"Jürgen","b":"Jürgen"}`,
		"__proto__[admin]=1":           `{}`,
	} {
		if got := item.JSON(ParseQuery(query)); got != want {
			t.Errorf("%s gave %s; want %s", query, got, want)
		}
	}
}

func TestFormsSurviveEncoding(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		fields := item.NewObject(0)
		for range rapid.IntRange(0, 6).Draw(t, "count") {
			AddRepeated(fields, rapid.StringN(0, 2, -1).Draw(t, "name"), item.String(rapid.String().Draw(t, "value")))
		}
		if got := ParseForm(EncodeQuery(fields, Repeat)); item.JSON(got) != item.JSON(fields) {
			t.Fatalf("%s came back as %s", item.JSON(fields), item.JSON(got))
		}
	})
}

func FuzzParseQuery(f *testing.F) {
	f.Add("a[]=1&a[3][b]=2&a[c]=%ff&a=4")
	f.Fuzz(func(t *testing.T, query string) {
		parsed := ParseQuery(query)
		if again, err := item.Parse(item.JSON(parsed)); err != nil || !item.Equal(again, parsed) {
			t.Errorf("%q gave a value that is not plain JSON: %s", query, item.JSON(parsed))
		}
	})
}

func TestParseURLEscapesWhatCannotTravel(t *testing.T) {
	for text, want := range map[string]string{
		" HTTP://Shop.Example/a b/é/../x?q=a b&é=\"{}\"#top\n": "http://shop.example/a%20b/x?q=a%20b&%C3%A9=%22{}%22",
		"https://shop.example/a%2Fb|c/100%":                    "https://shop.example/a%2Fb%7Cc/100%25",
		"https://shop.example/a\r\nX-Admin: 1":                 "https://shop.example/aX-Admin:%201",
		"shop.example/a":                                       "",
		"file:///notes.txt":                                    "",
	} {
		got := ""
		if parsed, err := ParseURL(text, nil); err == nil {
			got = parsed.String()
		}
		if got != want {
			t.Errorf("%q gave %q; want %q", text, got, want)
		}
	}
}

func FuzzParseURL(f *testing.F) {
	f.Add("http://u:p@shop.example:80/a b/../%zz?x=\n#y")
	f.Fuzz(func(t *testing.T, text string) {
		if parsed, err := ParseURL(text, nil); err == nil && strings.ContainsAny(parsed.RequestURI(), " \r\n\x00") {
			t.Errorf("%q gave the request target %q", text, parsed.RequestURI())
		}
	})
}

func TestReadBodyLimitsTheDecompressedSize(t *testing.T) {
	plain := make([]byte, 1000)
	for _, test := range []struct {
		encoding string
		writer   func(io.Writer) io.WriteCloser
	}{
		{"gzip", func(w io.Writer) io.WriteCloser { return gzip.NewWriter(w) }},
		{"deflate", func(w io.Writer) io.WriteCloser { return zlib.NewWriter(w) }},
		{"deflate", func(w io.Writer) io.WriteCloser { bare, _ := flate.NewWriter(w, 5); return bare }},
		{"br", func(w io.Writer) io.WriteCloser { return brotli.NewWriter(w) }},
		{"zstd", func(w io.Writer) io.WriteCloser { encoder, _ := zstd.NewWriter(w); return encoder }},
	} {
		var packed bytes.Buffer
		writer := test.writer(&packed)
		if _, err := writer.Write(plain); err != nil || writer.Close() != nil {
			t.Fatalf("%s did not compress: %v", test.encoding, err)
		}
		if got, err := ReadBody(t.Context(), bytes.NewReader(packed.Bytes()), test.encoding, -1, len(plain)); err != nil || !bytes.Equal(got, plain) {
			t.Errorf("%s at the limit gave %d bytes and %v", test.encoding, len(got), err)
		}
		if _, err := ReadBody(t.Context(), &packed, test.encoding, -1, len(plain)-1); !errors.Is(err, ErrTooLarge) {
			t.Errorf("%s past the limit gave %v", test.encoding, err)
		}
		if got, err := ReadBody(t.Context(), strings.NewReader(""), test.encoding, -1, 1); err != nil || len(got) != 0 {
			t.Errorf("an empty %s body gave %q and %v", test.encoding, got, err)
		}
	}
}

func TestReadBodyTrustsNoDeclaredLength(t *testing.T) {
	body := bytes.Repeat([]byte("0123456789"), capacity.Step/4)
	for _, length := range []int64{-1, 5, int64(len(body)), 1 << 60} {
		if got, err := ReadBody(t.Context(), bytes.NewReader(body), "", length, len(body)); err != nil || !bytes.Equal(got, body) {
			t.Errorf("a declared length of %d gave %d bytes and %v", length, len(got), err)
		}
	}
}

func TestMultipartIsDeterministicAndKeepsNamesInside(t *testing.T) {
	parts := []Part{{Name: "a\"\r\nX-Admin: 1", Data: []byte("1")}}
	first, _, err := EncodeMultipart(parts)
	second, _, _ := EncodeMultipart(parts)
	if err != nil || !bytes.Equal(first, second) || bytes.Contains(first, []byte("\nX-Admin")) {
		t.Errorf("got %q, then %q, and %v", first, second, err)
	}
}
