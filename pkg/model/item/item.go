package item

import "slices"

// Item is one unit of data on a wire.
type Item struct {
	// JSON is nearly always an object; an HTTP response can make it any value.
	JSON  Value
	Files Files
	// From is the item's lineage. On a node's input it is the address of that
	// very item, so whatever a node copies or derives from it is traced back
	// with no further work.
	From []Ref
}

// Ref is the address of an item within an execution.
type Ref struct {
	// Run counts the execution's node runs from 0.
	Run, Output, Index int32
}

// Object returns the item's JSON if it is an object, and otherwise nil, which reads as empty.
func (it Item) Object() *Object { return AsObject(it.JSON) }

// With returns an item that descends from it and has other JSON and no files.
func (it Item) With(json Value) Item { return Item{JSON: json, From: it.From} }

// Empty returns an item with an empty object and no lineage.
func Empty() Item { return Item{JSON: NewObject(0)} }

// FromAll returns the lineage of an item that is made of all the given ones.
func FromAll(items ...Item) []Ref {
	from := make([]Ref, 0, len(items))
	for _, it := range items {
		from = append(from, it.From...)
	}
	return from
}

// JSONOf returns the items' JSON, in their order.
func JSONOf(items []Item) Array {
	all := make(Array, len(items))
	for i, it := range items {
		all[i] = it.JSON
	}
	return all
}

// File is binary data attached to an item. Like a Value, it must not change once emitted.
type File struct {
	// Property is the name under which the item holds the file, usually "data".
	Property string
	Data     []byte
	// Meta is what n8n shows beside the data: mimeType, fileName, fileExtension and so on.
	Meta *Object
}

// Files are an item's files, in the order in which they were added.
type Files []File

// Get returns the file under a property.
func (files Files) Get(property string) (File, bool) {
	for _, file := range files {
		if file.Property == property {
			return file, true
		}
	}
	return File{}, false
}

// With returns a copy of files in which file replaces any other under its property.
func (files Files) With(file File) Files {
	copied := slices.Clone(files)
	for i := range copied {
		if copied[i].Property == file.Property {
			copied[i] = file
			return copied
		}
	}
	return append(copied, file)
}
