package attachment_test

import (
	"testing"

	"github.com/belay-engine/belay/pkg/expr/attachment"
	"github.com/belay-engine/belay/pkg/model/item"
)

func TestNewDescribesTheFile(t *testing.T) {
	for _, test := range []struct{ data, name, mimeType, want string }{
		{"x", "", "", `{"mimeType":"text/plain","fileType":"text","fileSize":"1 B","bytes":1}`},
		{"x", "/d/e/a.JSON", "", `{"mimeType":"application/json","fileType":"json","fileExtension":"JSON","directory":"/d/e","fileName":"a.JSON","fileSize":"1 B","bytes":1}`},
		{"x", "", "text/csv; charset=utf-8", `{"mimeType":"text/csv; charset=utf-8","fileType":"text","fileExtension":"csv","fileSize":"1 B","bytes":1}`},
		{"x", "a.txt", "image/png", `{"mimeType":"image/png","fileType":"image","fileExtension":"txt","fileName":"a.txt","fileSize":"1 B","bytes":1}`},
		{"%PDF-1.4", "", "", `{"mimeType":"application/pdf","fileType":"pdf","fileExtension":"pdf","fileSize":"8 B","bytes":8}`},
		{"<html>", ".env", "", `{"mimeType":"text/plain","fileType":"text","fileName":".env","fileSize":"6 B","bytes":6}`},
		{"", "", "application/x-foo", `{"mimeType":"application/x-foo","fileSize":"0 B","bytes":0}`},
	} {
		file := attachment.New("data", []byte(test.data), test.name, test.mimeType)
		if got := item.JSON(file.Meta); got != test.want {
			t.Errorf("New(%q, %q, %q)\n got %s\nwant %s", test.data, test.name, test.mimeType, got, test.want)
		}
	}
}

func TestSize(t *testing.T) {
	for bytes, want := range map[int]string{
		999: "999 B", 1000: "1 kB", 1024: "1.02 kB", 1125: "1.13 kB", 12345: "12.3 kB",
		100_000: "100 kB", 999_999: "1000 kB", 1_005_000: "1 MB",
	} {
		if got := attachment.Size(bytes); got != want {
			t.Errorf("Size(%d) = %q, want %q", bytes, got, want)
		}
	}
}
