package item

import (
	"fmt"
	"runtime"
	"strings"
	"testing"
)

func wideRows(rows int) string {
	var cells []string
	for column := range 2 * indexFrom {
		cells = append(cells, fmt.Sprintf(`"c%d":"v%d"`, column, column))
	}
	row := "{" + strings.Join(cells, ",") + "}"
	return "[" + strings.Repeat(row+",", rows-1) + row + "]"
}

func TestRowsThatShareAnIndexChangeAlone(t *testing.T) {
	value, err := Parse(wideRows(4))
	if err != nil {
		t.Fatal(err)
	}
	rows := AsArray(value)
	before := JSON(rows[3])
	first, second, clone := AsObject(rows[0]), AsObject(rows[1]), AsObject(rows[2]).Clone()
	first.SetText("added", "1")
	second.Delete("c0")
	clone.SetText("cloned", "2")
	if first.Text("added") != "1" || second.Has("c0") || second.Text("c1") != "v1" || clone.Text("cloned") != "2" {
		t.Errorf("a change was lost: %s", JSON(Array{first, second, clone}))
	}
	for _, row := range rows[2:] {
		if other := AsObject(row); other.Has("added") || other.Has("cloned") || other.Text("c0") != "v0" || JSON(row) != before {
			t.Errorf("another row changed: %s", JSON(row))
		}
	}
}

func TestParsedSizeIsCloseToWhatAValueKeeps(t *testing.T) {
	live := func() int {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int(stats.HeapAlloc)
	}
	for name, text := range map[string]string{
		"wide rows": wideRows(10_000),
		"objects":   "[" + strings.Repeat("{},", 200_000) + "{}]",
		"arrays":    "[" + strings.Repeat("[1],", 200_000) + "[]]",
		"commas":    `"` + strings.Repeat(`\",`, 2_000_000) + `"`,
	} {
		before := live()
		value, err := Parse(strings.Clone(text))
		if kept, estimate := live()-before, ParsedSize(text); err != nil || kept > estimate*5/4 || kept < estimate/3 {
			t.Errorf("%s: the value keeps %d bytes, and %d were estimated (%v)", name, kept, estimate, err)
		}
		runtime.KeepAlive(value)
	}
}

func TestEncodedSizeCountsEscapes(t *testing.T) {
	value := NewObject(1).Set("a\n", Array{String(strings.Repeat("\x00\"x", 1000))})
	if estimate, actual := EncodedSize(value), len(JSON(value)); estimate < actual || estimate > actual+8 {
		t.Errorf("%d bytes were estimated for %d", estimate, actual)
	}
}
