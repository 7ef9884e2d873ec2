package journal

import (
	"bytes"
	"testing"

	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/pb"
)

func TestPackedItemsAreStoredAsAnyOthers(t *testing.T) {
	items := make([]item.Item, 2500)
	for i := range items {
		items[i] = item.Item{JSON: item.NewObject(1).Set("n", item.Number(i)), Files: item.Files{{Property: "data", Data: []byte{byte(i)}}}}
	}
	if !bytes.Equal(pb.Encode(new(encoder).pack(items)), pb.Encode(EncodeItems(items))) {
		t.Error("the encodings differ")
	}
}
