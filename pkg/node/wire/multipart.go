package wire

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"mime/multipart"
	"net/textproto"
	"strings"
)

// Part is one field of a multipart form. It is a file if it has a ContentType.
type Part struct {
	Name, FileName, ContentType string
	Data                        []byte
}

// EncodeMultipart returns a form and its Content-Type. The boundary is a hash
// of the parts, so the same parts give the same bytes and none can contain it.
func EncodeMultipart(parts []Part) (body []byte, contentType string, err error) {
	const framing = 256
	hash, size := sha256.New(), framing
	for _, part := range parts {
		hash.Write(part.Data)
		size += len(part.Data) + framing
	}
	buffer := bytes.NewBuffer(make([]byte, 0, size))
	form := multipart.NewWriter(buffer)
	if err := form.SetBoundary("----" + hex.EncodeToString(hash.Sum(nil)[:16])); err != nil {
		return nil, "", err
	}
	quote := strings.NewReplacer(`"`, "%22", "\r", "%0D", "\n", "%0A", `\`, `\\`)
	for _, part := range parts {
		header := textproto.MIMEHeader{}
		disposition := `form-data; name="` + quote.Replace(part.Name) + `"`
		if part.ContentType != "" {
			disposition += `; filename="` + quote.Replace(part.FileName) + `"`
			header.Set("Content-Type", HeaderValue(part.ContentType))
		}
		header.Set("Content-Disposition", disposition)
		writer, err := form.CreatePart(header)
		if err != nil {
			return nil, "", err
		}
		if _, err := writer.Write(part.Data); err != nil {
			return nil, "", err
		}
	}
	err = form.Close()
	return buffer.Bytes(), form.FormDataContentType(), err
}
