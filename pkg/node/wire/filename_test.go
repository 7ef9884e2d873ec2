package wire

import (
	"strings"
	"testing"
)

func TestFileNames(t *testing.T) {
	for parameters, want := range map[string]string{
		`filename=a b.pdf`:                          "a b.pdf",
		`FileName = a.pdf`:                          "a.pdf",
		`filename="100% of 5%25.pdf"`:               "100% of 5%25.pdf",
		`filename="a+b.pdf"`:                        "a+b.pdf",
		`filename="%22q%22.pdf"`:                    `"q".pdf`,
		`filename="the "x" one.pdf"; size=1`:        `the "x" one.pdf`,
		`filename="a\"b.pdf"`:                       `a"b.pdf`,
		`filename="a;b=c.pdf";`:                     "a;b=c.pdf",
		`name="filename=x"; filename="a.pdf"; flag`: "a.pdf",
		`filename="C:\Users\new.pdf"`:               "new.pdf",
		`filename="C:\\Users\\new.pdf"`:             "new.pdf",
		`filename="../../a.pdf"`:                    "a.pdf",
		`filename="Grü.pdf"`:                        "Grü.pdf",
		"filename=\"Gr\xFC.pdf\"":                   "Grü.pdf",
		`filename="=?utf-8?B?R3LDvC5wZGY=?="`:       "Grü.pdf",
		`filename*=iso-8859-2'pl'%A3.pdf`:           "Ł.pdf",
		`filename=G; filename*=UTF-8''%C3%BC x.pdf`: "ü x.pdf",
		`filename=G; filename*=UTF-8''%zz`:          "G",
		`filename*0="a"; filename*1="b.pdf"`:        "ab.pdf",
		`name=a`:                                    "",
	} {
		if download, upload := FileName("attachment; "+parameters), UploadName("form-data; "+parameters); download != want || upload != want {
			t.Errorf("%s gave %q for a download and %q for an upload; want %q", parameters, download, upload, want)
		}
	}
	const escaped = `filename="a%20&#1044;.pdf"`
	if download, upload := FileName(escaped), UploadName(escaped); download != "a &#1044;.pdf" || upload != "a%20Д.pdf" {
		t.Errorf("got %q for a download and %q for an upload", download, upload)
	}
}

func FuzzFileName(f *testing.F) {
	f.Add(`a; filename="..%2F\"; filename*=''`)
	f.Fuzz(func(t *testing.T, disposition string) {
		if names := FileName(disposition) + UploadName(disposition); strings.ContainsAny(names, `/\`) {
			t.Errorf("%q gave a path: %q", disposition, names)
		}
	})
}
