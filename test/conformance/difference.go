package conformance

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dlclark/regexp2/v2"

	"github.com/belay-engine/belay/pkg/model/item"
)

const (
	anything = "@ANY@"
	matching = "@MATCH@"
	moreKeys = "@MORE@"
)

// Difference describes the first place where got departs from want, or returns "".
//
// In want, "@ANY@" matches anything and "@MATCH@pattern" matches text. The order
// of keys counts, unless a key "@MORE@" allows further keys in any order.
func Difference(want, got item.Value) string { return difference(want, got, "") }

func difference(want, got item.Value, at string) string {
	switch want := want.(type) {
	case item.String:
		if want == anything || matches(string(want), got) {
			return ""
		}
	case *item.Object:
		if got, ok := got.(*item.Object); ok {
			return objectDifference(want, got, at)
		}
	case item.Array:
		if got, ok := got.(item.Array); ok && len(got) == len(want) {
			for i := range want {
				if problem := difference(want[i], got[i], fmt.Sprintf("%s[%d]", at, i)); problem != "" {
					return problem
				}
			}
			return ""
		}
	}
	if item.Equal(want, got) {
		return ""
	}
	return fmt.Sprintf("%s: want %.400s, got %.400s", at, item.JSON(want), item.JSON(got))
}

func matches(want string, got item.Value) bool {
	pattern, ok := strings.CutPrefix(want, matching)
	if !ok || item.IsMissing(got) {
		return false
	}
	text, ok := got.(item.String)
	if !ok {
		text = item.String(item.JSON(got))
	}
	found, err := regexp2.MustCompile(pattern).MatchString(string(text)) // some cases look ahead
	return found && err == nil
}

func objectDifference(want, got *item.Object, at string) string {
	keys := slices.DeleteFunc(want.Keys(), func(key string) bool { return key == moreKeys })
	lacking := slices.ContainsFunc(keys, func(key string) bool { return !got.Has(key) })
	if lacking || !want.Has(moreKeys) && !slices.Equal(keys, got.Keys()) {
		return fmt.Sprintf("%s: want keys %q, got %.400s", at, keys, item.JSON(got))
	}
	for _, key := range keys {
		if problem := difference(want.Get(key), got.Get(key), at+"."+key); problem != "" {
			return problem
		}
	}
	return ""
}
