// Package attachment describes the files that items carry, as n8n does.
// Its results never depend on the machine's MIME tables.
package attachment

import (
	"bytes"
	"cmp"
	"math/big"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/belay-engine/belay/pkg/model/charset"
	"github.com/belay-engine/belay/pkg/model/item"
)

// New returns a file that holds data, without copying it.
//
// fileName may be empty or a path. An empty mimeType is taken from the name's
// extension, or else from the first bytes, and is text/plain if neither tells.
func New(property string, data []byte, fileName, mimeType string) item.File {
	directory, base, extension := splitPath(fileName)
	mimeType = cmp.Or(mimeType, TypeOf(extension))
	if mimeType == "" {
		mimeType = sniff(data)
	}
	extension = cmp.Or(extension, ExtensionOf(mimeType))
	mimeType = cmp.Or(mimeType, "text/plain")

	meta := item.NewObject(7)
	for _, field := range [...][2]string{
		{"mimeType", mimeType},
		{"fileType", fileType(mimeType)},
		{"fileExtension", extension},
		{"directory", directory},
		{"fileName", base},
		{"fileSize", Size(len(data))},
	} {
		if field[1] != "" {
			meta.SetText(field[0], field[1])
		}
	}
	return item.File{Property: property, Data: data, Meta: meta.Set("bytes", item.Number(len(data)))}
}

// WithCharset returns a new file with the charset that its sender declared, if its text cannot be read without it.
func WithCharset(file item.File, declared string) item.File {
	// UTF-16 and ISO-2022 can pass for UTF-8, but for their NULs and escapes.
	if declared != "" && (!utf8.Valid(file.Data) || bytes.ContainsAny(file.Data, "\x00\x1b")) {
		file.Meta = file.Meta.Clone().SetText("charset", declared)
	}
	return file
}

// Text returns a file's content as text.
func Text(file item.File) (string, error) {
	return charset.Decode(file.Data, file.Meta.Text("charset"))
}

// splitPath takes a slash-separated path apart. A leading dot starts no extension.
func splitPath(path string) (directory, base, extension string) {
	base = strings.TrimRight(path, "/")
	if slash := strings.LastIndexByte(base, '/'); slash >= 0 {
		directory, base = base[:max(slash, 1)], base[slash+1:]
	}
	if dot := strings.LastIndexByte(base, '.'); dot > 0 {
		extension = base[dot+1:]
	}
	return directory, base, extension
}

// Size words a count of bytes as fileSize has it: three significant digits and a decimal unit.
func Size(bytes int) string {
	units := [...]string{"B", "kB", "MB", "GB", "TB"}
	if bytes < 1000 {
		return strconv.Itoa(bytes) + " B"
	}
	unit, scale := 0, 1
	for ; bytes/scale >= 1000 && unit < len(units)-1; unit++ {
		scale *= 1000
	}
	decimals := max(3-len(strconv.Itoa(bytes/scale)), 0)
	// A Rat rounds halves up, as JavaScript does; strconv would round them to even.
	digits := new(big.Rat).SetFloat64(float64(bytes) / float64(scale)).FloatString(decimals)
	if decimals > 0 {
		digits = strings.TrimSuffix(strings.TrimRight(digits, "0"), ".")
	}
	return digits + " " + units[unit]
}
