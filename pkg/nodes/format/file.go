package format

import (
	"encoding/base64"
	"fmt"
	"slices"
	"strings"

	"github.com/belay-engine/belay/pkg/expr/attachment"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/node"
)

// sourceFile returns the item's file that a parameter names.
func sourceFile(c *node.Context, path string) (item.File, error) {
	property, files := strings.TrimSpace(c.Text(path)), c.Item().Files
	if file, ok := files.Get(property); ok {
		return file, nil
	}
	if len(files) == 0 {
		return item.File{}, fmt.Errorf("the item has no file %q, nor any other", property)
	}
	var properties []string
	for _, file := range files {
		properties = append(properties, file.Property)
	}
	return item.File{}, fmt.Errorf("the item has no file %q; it has %q", property, properties)
}

func withoutFile(files item.Files, property string) item.Files {
	return slices.DeleteFunc(slices.Clone(files), func(file item.File) bool { return file.Property == property })
}

// namedFile is attachment.New, with "file" and the type's extension in place of an empty name.
func namedFile(property string, data []byte, fileName, mimeType string) item.File {
	file := attachment.New(property, data, fileName, mimeType)
	if fileName == "" {
		file.Meta.SetText("fileName", strings.TrimSuffix("file."+file.Meta.Text("fileExtension"), "."))
	}
	return file
}

// decodeBase64 is as lenient as Node.js: it takes either alphabet, skips other characters, and stops at padding.
func decodeBase64(text string) []byte {
	text, _, _ = strings.Cut(text, "=")
	text = strings.Map(func(r rune) rune {
		switch {
		case r == '-':
			return '+'
		case r == '_':
			return '/'
		case r == '+' || r == '/' || r >= '0' && r <= '9' || r >= 'A' && r <= 'Z' || r >= 'a' && r <= 'z':
			return r
		}
		return -1
	}, text)
	if len(text)%4 == 1 {
		text = text[:len(text)-1]
	}
	data, _ := base64.RawStdEncoding.DecodeString(text) // what is left is always valid
	return data
}

// base64Bytes returns the bytes that a field spells in base64, alone or as a data: address.
func base64Bytes(value item.Value) ([]byte, error) {
	text, ok := value.(item.String)
	if !ok {
		return nil, fmt.Errorf("expected text in base64, found %s", item.TypeName(value))
	}
	if _, encoded, ok := strings.Cut(string(text), ";base64,"); ok && strings.HasPrefix(string(text), "data:") {
		return decodeBase64(encoded), nil
	}
	return decodeBase64(string(text)), nil
}
