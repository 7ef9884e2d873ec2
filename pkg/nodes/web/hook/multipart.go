package hook

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"mime/multipart"
	"strconv"
	"strings"

	"github.com/belay-engine/belay/pkg/expr/attachment"
	"github.com/belay-engine/belay/pkg/model/charset"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/node/wire"
)

// mostParts bounds the fields and files of one multipart form.
const mostParts = 10_000

// form is what has been read of a multipart form.
type form struct {
	fields *item.Object
	files  item.Files
	// charset is that of the text fields, or "".
	charset string
}

func parseMultipart(data []byte, contentType, prefix string) (*item.Object, item.Files, error) {
	boundary, _ := wire.Parameter(contentType, "boundary")
	parts := multipart.NewReader(bytes.NewReader(data), boundary)
	f := form{fields: item.NewObject(0), charset: wire.Charset(contentType)}
	for i := range mostParts + 1 {
		part, err := parts.NextPart()
		if err == io.EOF { // A wrapped EOF is a form that was cut short.
			return f.fields, nameUploads(f.files, prefix), nil
		} else if err != nil {
			return nil, nil, err
		}
		if err := f.add(part); err != nil {
			return nil, nil, fmt.Errorf("part %d: %w", i+1, err)
		}
	}
	return nil, nil, errors.New("it has more than the limit of " + strconv.Itoa(mostParts) + " parts")
}

func (f *form) add(part *multipart.Part) error {
	content, err := partContent(part)
	if err != nil {
		return err
	}
	disposition, partType := part.Header.Get("Content-Disposition"), part.Header.Get("Content-Type")
	name, _ := wire.Parameter(disposition, "name")
	if name, err = charset.Decode([]byte(name), f.charset); err != nil {
		return err
	}
	fileName := wire.UploadName(disposition)
	_, isFileInput := wire.Parameter(disposition, "filename")
	switch {
	case partType == "" && fileName == "":
		if name == "_charset_" { // as RFC 7578 has it
			f.charset = string(content)
		}
		text, err := charset.Decode(content, f.charset)
		if err != nil {
			return err
		}
		wire.AddRepeated(f.fields, name, item.String(text))
	case isFileInput && fileName == "" && len(content) == 0: // no file was chosen
	default:
		file := attachment.New(cmp.Or(name, "data"), content, fileName, partType)
		f.files = append(f.files, attachment.WithCharset(file, wire.Charset(partType)))
	}
	return nil
}

// partContent undoes base64. The reader itself undoes quoted-printable.
func partContent(part *multipart.Part) ([]byte, error) {
	content, err := io.ReadAll(part)
	if err != nil || !strings.EqualFold(part.Header.Get("Content-Transfer-Encoding"), "base64") {
		return content, err
	}
	return base64.RawStdEncoding.AppendDecode(nil, bytes.TrimRight(content, "= \r\n"))
}

// nameUploads numbers the files that share a field, or all of them under a prefix.
func nameUploads(files item.Files, prefix string) item.Files {
	sharing, numbered, uses := map[string]int{}, map[string]int{}, map[string]int{}
	for _, file := range files {
		sharing[file.Property]++
	}
	for i, file := range files {
		name := strings.TrimSuffix(file.Property, "[]")
		if prefix != "" {
			name = prefix + strconv.Itoa(i)
		} else if sharing[file.Property] > 1 {
			name += strconv.Itoa(numbered[file.Property])
			numbered[file.Property]++
		}
		for uses[name]++; uses[name] > 1; uses[name]++ { // another field's file has this name, and would be hidden
			name += "_" + strconv.Itoa(uses[name]-1)
		}
		files[i].Property = name
	}
	return files
}
