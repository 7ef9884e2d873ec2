package web_test

import (
	"strings"
	"testing"

	"github.com/belay-engine/belay/pkg/expr/attachment"
	"github.com/belay-engine/belay/pkg/model/item"
)

// received returns a call's body as JSON, and then each file as its property, name and text.
func (b *bench) received(options, body, contentType string) string {
	b.t.Helper()
	call := b.mustAnswer(200, options, body, "Content-Type", contentType, "Content-Disposition", "attachment; filename=whole").Items[0]
	shown := item.JSON(item.At(call.JSON, "body"))
	for _, file := range call.Files {
		text, err := attachment.Text(file)
		if err != nil {
			b.t.Fatal(err)
		}
		shown += " " + file.Property + ":" + file.Meta.Text("fileName") + ":" + text
	}
	return shown
}

func TestWebhookBodiesInAnyCharset(t *testing.T) {
	for _, c := range []struct{ contentType, body, want string }{
		{"application/json", "{\"a\":\"\xFC\"}", `{"a":"ü"}`},
		{"text/plain; charset=latin1", "\xFC\x80", `"ü€"`},
		{`text/plain; format=a b; Charset="koi8-r"`, "\xE4\xC1", `"Да"`},
		{"text/xml", "<?xml version=\"1.0\" encoding=\"ISO-8859-2\"?><a>\xA3</a>", `{"a":"Ł"}`},
		{"application/x-www-form-urlencoded", "a=%FC&b=%C3%BC", `{"a":"ü","b":"ü"}`},
		{"application/x-www-form-urlencoded; charset=windows-1251", "%C4=\xC4%E0", `{"Д":"Да"}`},
		{"text/csv; charset=windows-1251", "\xC4\xE0", `{} data:whole:Да`},
		{"application/vnd.api+json", `{"a":1}`, `{"a":1} data:whole:{"a":1}`},
		{"application/stream+json", `1 2`, `{} data:whole:1 2`},
	} {
		if got := newBench(t).received(open, c.body, c.contentType); got != c.want {
			t.Errorf("%s gave %s; want %s", c.contentType, got, c.want)
		}
	}
}

const formType = "multipart/form-data; boundary=c"

// formOf takes each part from its field's name on, with line feeds for line ends.
func formOf(parts ...string) string {
	var body strings.Builder
	for _, part := range parts {
		body.WriteString("--c\nContent-Disposition: form-data; name=" + part + "\n")
	}
	return strings.ReplaceAll(body.String()+"--c--\n", "\n", "\r\n")
}

func TestMultipartForms(t *testing.T) {
	const unchosen, typed = "doc; filename=\"\"\nContent-Type: application/octet-stream\n\n", "\nContent-Type: text/plain"
	for want, body := range map[string]string{
		`{}`:                formOf(unchosen),
		`{} doc:a.txt:x`:    formOf(unchosen, "doc; filename=a.txt"+typed+"\n\nx"),
		`{} doc:empty.txt:`: formOf("doc; filename=empty.txt" + typed + "\n\n"),
		`{} doc:b.txt:Да`:   formOf("doc; filename=b.txt" + typed + "; charset=windows-1251\n\n\xC4\xE0"),
		`{"who":"Jürgen"}`:  formOf("who\nContent-Transfer-Encoding: BASE64\n\nSsO8\ncmdlbg=="),
		`{"who":"Jü"}`:      formOf("who\nContent-Transfer-Encoding: quoted-printable\n\nJ=C3=BC"),
		`{"für":"Söhne"}`:   formOf("\"f\xFCr\"\n\nS\xF6hne"),
		`{"_charset_":"windows-1251","a":"Да"}`: formOf("_charset_\n\nwindows-1251", "a\n\n\xC4\xE0"),
	} {
		if got := newBench(t).received(open, body, formType); got != want {
			t.Errorf("got %s; want %s", got, want)
		}
	}
	newBench(t).mustAnswer(422, open, formOf("a\nContent-Transfer-Encoding: base64\n\n?"), "Content-Type", formType)
}

func TestNoUploadHidesAnother(t *testing.T) {
	for want, body := range map[string]string{
		`{} doc0:a:1 doc1:b:2 doc0_1:c:3`: formOf("doc; filename=a\n\n1", "doc; filename=b\n\n2", "doc0; filename=c\n\n3"),
		`{} doc:a:1 doc_1:b:2`:            formOf("doc; filename=a\n\n1", "\"doc[]\"; filename=b\n\n2"),
	} {
		if got := newBench(t).received(open, body, formType); got != want {
			t.Errorf("got %s; want %s", got, want)
		}
	}
}

func TestRawBodyHidesNoUpload(t *testing.T) {
	for field, rawProperty := range map[string]string{"doc": "data", "data": "rawBody"} {
		body := formOf(field + "; filename=a.txt\n\nx")
		want := "{} " + field + ":a.txt:x " + rawProperty + "::" + body
		if got := newBench(t).received(`"options":{"rawBody":true}`, body, formType); got != want {
			t.Errorf("got %q; want %q", got, want)
		}
	}
}
