package journal

import (
	"errors"
	"slices"
	"time"

	"github.com/belay-engine/belay/pkg/model/fault"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/pb"
)

var errDangling = errors.New("the journal refers to an item that it does not hold")

// parent returns an item's first parent, or the zero item.
func (r *Runs) parent(it item.Item) item.Item {
	if r == nil || len(it.From) == 0 {
		return item.Item{}
	}
	return r.At(it.From[0])
}

func (r *Runs) holds(ref item.Ref) bool {
	return r != nil && ref.Run >= 0 && int(ref.Run) < len(r.all) && ref.Output >= 0 && ref.Index >= 0 &&
		int(ref.Index) < r.Count(Source{int(ref.Run), int(ref.Output)})
}

func sharesJSON(it, parent item.Item) bool {
	return it.Object() != nil && it.Object() == parent.Object()
}

func sharesData(file item.File, parent item.Item) bool {
	held, _ := parent.Files.Get(file.Property)
	return len(file.Data) > 0 && len(held.Data) == len(file.Data) && &held.Data[0] == &file.Data[0]
}

// EncodeItems encodes items that stand alone, without their lineage.
func EncodeItems(items []item.Item) *pb.Items { return new(encoder).items(items) }

// DecodeItems reverses EncodeItems.
func DecodeItems(encoded *pb.Items) ([]item.Item, error) { return decodeItems(encoded, nil, nil) }

const itemRoom = 384

// encoder gives items their stored form. Without runs, they stand alone.
type encoder struct {
	runs *Runs
	mask *Mask
	// hasInherited is set once an item has been stored with an inherited field.
	hasInherited bool
}

// items stores nothing for JSON or a file that a node passed through.
func (e *encoder) items(items []item.Item) *pb.Items {
	runs, mask := e.runs, e.mask
	encoded, slab := make([]*pb.Item, len(items)), make([]pb.Item, len(items))
	refs := make([]int32, 0, 3*len(items))
	var room []byte // items' JSON shares an allocation until it is full
	for i, it := range items {
		out, parent := &slab[i], runs.parent(it)
		encoded[i] = out
		if it.JSON == nil { // as a node may emit it
			it.JSON = item.NewObject(0)
		}
		if !sharesJSON(it, parent) {
			if cap(room) < itemRoom && len(items)-i > 1 {
				room = make([]byte, 0, itemRoom*min(len(items)-i, 128))
			}
			it.JSON, out.Inherited = withoutInherited(it.JSON, parent.Object(), mask)
			e.hasInherited = e.hasInherited || out.Inherited != nil
			out.Json = mask.appendJSON(room, it.JSON)
			room = out.Json[len(out.Json):]
		}
		for _, file := range it.Files {
			stored := &pb.File{Property: file.Property, Meta: mask.EncodeObject(file.Meta), Inherited: sharesData(file, parent)}
			if !stored.Inherited {
				stored.Data = file.Data
			}
			out.Files = append(out.Files, stored)
		}
		if runs != nil {
			start := len(refs)
			for _, ref := range it.From {
				refs = append(refs, ref.Run, ref.Output, ref.Index)
			}
			out.From = refs[start:]
		}
	}
	return &pb.Items{Items: encoded}
}

func decodeItems(encoded *pb.Items, runs *Runs, mask *Mask) ([]item.Item, error) {
	items := make([]item.Item, len(encoded.GetItems()))
	for i, stored := range encoded.GetItems() {
		it := &items[i]
		for from := stored.From; len(from) >= 3; from = from[3:] {
			ref := item.Ref{Run: from[0], Output: from[1], Index: from[2]}
			if !runs.holds(ref) {
				return nil, errDangling
			}
			it.From = append(it.From, ref)
		}
		parent := runs.parent(*it)
		var err error
		if it.JSON = parent.JSON; len(stored.Json) > 0 {
			if it.JSON, err = mask.decode(stored.Json); err != nil {
				return nil, err
			}
			if err := inherit(it.JSON, parent.JSON, stored.Inherited); err != nil {
				return nil, err
			}
		}
		for _, storedFile := range stored.Files {
			file := item.File{Property: storedFile.Property, Data: storedFile.Data}
			if storedFile.Inherited {
				held, _ := parent.Files.Get(file.Property)
				file.Data = held.Data
			}
			if file.Meta, err = mask.DecodeObject(storedFile.Meta); err != nil {
				return nil, err
			}
			it.Files = append(it.Files, file)
		}
	}
	return items, nil
}

// pack is items for a message that will only be marshalled. Many items
// go straight to their wire form, because as messages they would take three times the room.
func (e *encoder) pack(items []item.Item) *pb.Items {
	const batch = 1024
	if len(items) <= batch {
		return e.items(items)
	}
	var batches [][]byte
	for some := range slices.Chunk(items, batch) {
		batches = append(batches, pb.Encode(e.items(some)))
	}
	packed := &pb.Items{}
	packed.ProtoReflect().SetUnknown(slices.Concat(batches...)) // marshalling copies these bytes as they are
	return packed
}

func (e *encoder) outputs(outputs [][]item.Item) (encoded []*pb.Items) {
	for _, items := range outputs {
		encoded = append(encoded, e.items(items))
	}
	return encoded
}

func decodeOutputs(encoded []*pb.Items, runs *Runs, mask *Mask) (outputs [][]item.Item, err error) {
	for _, output := range encoded {
		items, err := decodeItems(output, runs, mask)
		if err != nil {
			return nil, err
		}
		outputs = append(outputs, items)
	}
	return outputs, nil
}

// EncodeError gives nil for nil.
func (m *Mask) EncodeError(e *fault.Error) *pb.Error {
	if e == nil {
		return nil
	}
	return &pb.Error{
		Code: string(e.Code), Message: m.Hide(e.Message), Description: m.Hide(e.Description), Stack: m.Hide(e.Stack),
		Node: e.Node, Status: int32(e.Status), Detail: m.EncodeObject(e.Detail), Delivery: int32(e.Delivery),
		RetryAfter: int64(e.RetryAfter), Permanent: e.Permanent, Fatal: e.Fatal,
	}
}

// DecodeError reverses EncodeError.
func (m *Mask) DecodeError(e *pb.Error) *fault.Error {
	if e == nil {
		return nil
	}
	detail, _ := m.DecodeObject(e.Detail) // a failure is still worth reporting without its detail
	return &fault.Error{
		Code: fault.Code(e.Code), Message: m.Reveal(e.Message), Description: m.Reveal(e.Description), Stack: m.Reveal(e.Stack),
		Node: e.Node, Status: int(e.Status), Detail: detail, Delivery: fault.Delivery(e.Delivery),
		RetryAfter: time.Duration(e.RetryAfter), Permanent: e.Permanent, Fatal: e.Fatal,
	}
}

// EncodeSources encodes where a node's inputs come from.
func EncodeSources(sources []Source) []*pb.Source {
	encoded := make([]*pb.Source, len(sources))
	for i, source := range sources {
		encoded[i] = &pb.Source{Run: int32(source.Run), Output: uint32(source.Output)}
	}
	return encoded
}

// DecodeSources reverses EncodeSources.
func DecodeSources(encoded []*pb.Source) []Source {
	sources := make([]Source, len(encoded))
	for i, source := range encoded {
		sources[i] = Source{int(source.Run), int(source.Output)}
	}
	return sources
}

func (e *encoder) run(run *Run) *pb.Run {
	mask := e.mask
	encoded := &pb.Run{
		Node: run.Node, Sources: EncodeSources(run.Sources), Started: run.Started.UnixNano(), Took: int64(run.Took),
		Error: mask.EncodeError(run.Error), Handled: uint32(run.Handled), AllFailed: run.AllFailed, Redo: run.Redo,
		Released: run.Released, Kept: run.Kept, Undo: run.Undo, SlotRun: run.SlotRun, KeepsResults: run.KeepsResults, SubNodes: run.SubNodes,
		Note: mask.EncodeObject(run.Note), StaticChange: run.StaticChange, Link: run.Link, CustomData: mask.EncodeObject(run.CustomData),
	}
	for _, items := range run.Outputs {
		encoded.Outputs = append(encoded.Outputs, e.pack(items))
	}
	for _, line := range run.Logs {
		encoded.Logs = append(encoded.Logs, mask.Hide(line))
	}
	return encoded
}

func decodeRun(encoded *pb.Run, runs *Runs, mask *Mask) (*Run, error) {
	run := &Run{
		Node: encoded.Node, Sources: DecodeSources(encoded.Sources), Started: time.Unix(0, encoded.Started), Took: time.Duration(encoded.Took),
		Error: mask.DecodeError(encoded.Error), Handled: int(encoded.Handled), AllFailed: encoded.AllFailed, Redo: encoded.Redo, Logs: encoded.Logs,
		Released: encoded.Released, Kept: encoded.Kept, StaticChange: encoded.StaticChange, Link: encoded.Link,
		Undo: encoded.Undo, SlotRun: encoded.SlotRun, KeepsResults: encoded.KeepsResults, SubNodes: encoded.SubNodes,
	}
	var outputsErr, noteErr, customErr error
	run.Outputs, outputsErr = decodeOutputs(encoded.Outputs, runs, mask)
	run.Note, noteErr = mask.DecodeObject(encoded.Note)
	run.CustomData, customErr = mask.DecodeObject(encoded.CustomData)
	return run, errors.Join(outputsErr, noteErr, customErr)
}
