package delegate

import (
	"bytes"
	"context"
	"encoding/base64"
	"fmt"
	"slices"

	"github.com/belay-engine/belay/pkg/model/capacity"
	"github.com/belay-engine/belay/pkg/model/item"
)

// encodeItems gives items the form that an n8n script returns.
func encodeItems(items []item.Item) item.Array {
	encoded := make(item.Array, len(items))
	for i, it := range items {
		object := item.NewObject(2).Set("json", it.JSON)
		if len(it.Files) > 0 {
			files := item.NewObject(len(it.Files))
			for _, file := range it.Files {
				files.Set(file.Property, file.Meta.Clone().SetText("data", base64.StdEncoding.EncodeToString(file.Data)))
			}
			object.Set("binary", files)
		}
		encoded[i] = object
	}
	return encoded
}

// hasKeyHiddenFromScripts reports whether n8n would take a field out of some JSON before it shows that to a script.
func hasKeyHiddenFromScripts(json []byte) bool {
	keys := []string{`"__proto__":`, `"constructor":`, `"prototype":`}
	return slices.ContainsFunc(keys, func(key string) bool { return bytes.Contains(json, []byte(key)) })
}

// unpack reads what js/pack.js gives, which is at least one item.
func unpack(ctx context.Context, packed []byte) ([]item.Item, error) {
	value, err := capacity.ParseJSON(ctx, string(packed))
	if err != nil && !capacity.IsSyntaxError(err) {
		return nil, err
	}
	list := item.AsArray(item.At(value, "items"))
	if err != nil || len(list) == 0 {
		return nil, fmt.Errorf("expected a list of items, not %.80q", packed)
	}
	items := make([]item.Item, len(list))
	for i, element := range list {
		items[i].JSON = item.At(element, "json")
		for property, file := range item.AsObject(item.At(element, "binary")).All() {
			meta := item.AsObject(file).Clone()
			data, err := base64.StdEncoding.DecodeString(meta.Text("data"))
			if err != nil {
				return nil, fmt.Errorf("file %q: %w", property, err)
			}
			meta.Delete("data")
			items[i].Files = append(items[i].Files, item.File{Property: property, Data: data, Meta: meta})
		}
	}
	return items, nil
}
