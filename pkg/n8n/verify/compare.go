package verify

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/model/journal"
)

// nothing is shown for the side that has no value in a place.
const nothing = "nothing"

// compareRuns returns the first place where two runs differ, or nil. Two failures are the same, whatever their words.
func compareRuns(theirs, ours *journal.Run) *Difference {
	if (theirs.Error == nil) != (ours.Error == nil) {
		return &Difference{Place: "the outcome", N8N: outcome(theirs), Belay: outcome(ours)}
	}
	for output := range max(len(theirs.Outputs), len(ours.Outputs)) {
		a, b := at(theirs.Outputs, output), at(ours.Outputs, output)
		if len(a) != len(b) {
			return &Difference{Place: fmt.Sprintf("output %d, the number of items", output), N8N: strconv.Itoa(len(a)), Belay: strconv.Itoa(len(b))}
		}
		for i := range a {
			if d := compareItems(a[i], b[i]); d != nil {
				d.Place = fmt.Sprintf("output %d, item %d, %s", output, i, strings.TrimPrefix(d.Place, "."))
				return d
			}
		}
	}
	return nil
}

// at returns a list's element, or the zero value past its end.
func at[T any](list []T, index int) (element T) {
	if index < len(list) {
		element = list[index]
	}
	return element
}

func outcome(run *journal.Run) string {
	if run.Error != nil {
		return "fails: " + run.Error.Message
	}
	return "succeeds"
}

// compareItems compares items as they are once stored, when fields that are undefined have gone.
func compareItems(theirs, ours item.Item) *Difference {
	a, b := describe(theirs), describe(ours)
	text := item.JSON(b)
	if item.JSON(a) == text {
		return nil
	}
	stored, err := item.ParseStored(text)
	if err != nil {
		return &Difference{Place: "json", N8N: show(theirs.JSON), Belay: err.Error()}
	}
	return compareValues(a, stored)
}

// describe holds what is compared of an item.
func describe(it item.Item) item.Value {
	files := item.NewObject(len(it.Files))
	for _, file := range it.Files {
		files.Set(file.Property, item.NewObject(2).SetText("fileName", file.Meta.Text("fileName")).SetText("mimeType", file.Meta.Text("mimeType")))
	}
	return item.NewObject(2).Set("json", it.JSON).Set("binary", files)
}

func compareValues(theirs, ours item.Value) *Difference {
	switch a := theirs.(type) {
	case item.Array:
		if b, ok := ours.(item.Array); ok {
			return compareArrays(a, b)
		}
	case *item.Object:
		if b, ok := ours.(*item.Object); ok {
			return compareObjects(a, b)
		}
	}
	if a, b := show(theirs), show(ours); a != b {
		return &Difference{N8N: a, Belay: b}
	}
	return nil
}

func compareArrays(theirs, ours item.Array) *Difference {
	for i := range max(len(theirs), len(ours)) {
		if d := compareValues(at(theirs, i), at(ours, i)); d != nil {
			d.Place = fmt.Sprintf("[%d]%s", i, d.Place)
			return d
		}
	}
	return nil
}

func compareObjects(theirs, ours *item.Object) *Difference {
	a, b := theirs.Keys(), ours.Keys()
	for _, key := range slices.Concat(a, slices.DeleteFunc(slices.Clone(b), theirs.Has)) {
		if d := compareValues(theirs.Get(key), ours.Get(key)); d != nil {
			d.Place = "." + key + d.Place
			return d
		}
	}
	if !slices.Equal(a, b) {
		return &Difference{Place: ", the order of its keys", N8N: strings.Join(a, ", "), Belay: strings.Join(b, ", ")}
	}
	return nil
}

func show(value item.Value) string {
	if value == nil {
		return nothing
	}
	return item.JSON(value)
}

// withoutErrorTexts keeps which items failed, and drops how the failure is put.
func withoutErrorTexts(run *journal.Run) *journal.Run {
	bare := &journal.Run{Error: run.Error}
	for _, items := range run.Outputs {
		items = slices.Clone(items)
		for i, it := range items {
			if it.Object().Has("error") {
				json := it.Object().Clone().Set("error", item.Bool(true))
				json.Delete("details")
				items[i].JSON = json
			}
		}
		bare.Outputs = append(bare.Outputs, items)
	}
	return bare
}
