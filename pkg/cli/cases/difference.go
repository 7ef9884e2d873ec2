package cases

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/belay-engine/belay/pkg/model/item"
)

// shownRunes is how much of a value a difference shows.
const shownRunes = 160

// differences says where a value is not as a case wants it. A mapping may leave keys out, a list must be
// whole, null stands for what is missing, and {contains: TEXT} fits any text that does.
func differences(path string, want, got item.Value) (found []string) {
	switch want := want.(type) {
	case *item.Object:
		if text, isText := got.(item.String); isText && want.Len() == 1 && isSingle(want.Get("contains")) {
			if part := want.Text("contains"); !strings.Contains(string(text), part) {
				return []string{fmt.Sprintf("%s: expected it to contain %s, got %s", path, shown(item.String(part)), shown(got))}
			}
			return nil
		}
		if object := item.AsObject(got); object != nil {
			for key, field := range want.All() {
				found = append(found, differences(path+"."+key, field, object.Get(key))...)
			}
			return found
		}
	case item.Array:
		list, isList := got.(item.Array)
		if isList && len(list) != len(want) {
			return []string{fmt.Sprintf("%s: expected %d, got %d: %s", path, len(want), len(list), shown(got))}
		}
		for i := range list {
			found = append(found, differences(fmt.Sprintf("%s[%d]", path, i), want[i], list[i])...)
		}
		if isList {
			return found
		}
	case item.String:
		if text, isText := got.(item.String); isText && text != want {
			wantRest, gotRest := fromDifference(string(want), string(text))
			return []string{mismatch(path, item.String(wantRest), item.String(gotRest))}
		}
	}
	if item.Equal(want, got) || item.IsMissing(want) && item.IsMissing(got) {
		return nil
	}
	return []string{mismatch(path, want, got)}
}

func isSingle(value item.Value) bool {
	_, isList := value.(item.Array)
	return value != nil && !isList && item.AsObject(value) == nil
}

func mismatch(path string, want, got item.Value) string {
	return fmt.Sprintf("%s: expected %s, got %s", path, shown(want), shown(got))
}

// fromDifference leaves out most of a long start that two texts share.
func fromDifference(a, b string) (string, string) {
	same := 0
	for same < min(len(a), len(b)) && a[same] == b[same] {
		same++
	}
	start := same - shownRunes/4
	if same < shownRunes/2 {
		return a, b
	}
	for start > 0 && !utf8.RuneStart(a[start]) {
		start--
	}
	return "…" + a[start:], "…" + b[start:]
}

func shown(value item.Value) string {
	if value == nil {
		return "nothing"
	}
	return shortened(item.JSON(value))
}

func shortened(text string) string {
	if utf8.RuneCountInString(text) <= shownRunes {
		return text
	}
	return fmt.Sprintf("%.*s…", shownRunes, text)
}
