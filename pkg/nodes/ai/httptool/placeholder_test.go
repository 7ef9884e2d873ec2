package httptool

import (
	"testing"

	"github.com/belay-engine/belay/pkg/model/item"
)

func given(value string) *item.Object {
	return item.NewObject(2).SetText("v", value).SetText("other", "no")
}

func TestAValueKeepsItsPlaceInAURL(t *testing.T) {
	for _, c := range []struct{ template, value, want string }{
		{"https://shop.test/a/{v}/b", "x/../y?z#", "https://shop.test/a/x%2F..%2Fy%3Fz%23/b"},
		{"https://shop.test/a?q={v}&b=1", "1&b=2 +", "https://shop.test/a?q=1%26b%3D2%20%2B&b=1"},
		{"https://shop.test/a?q=/{v}", "..", "https://shop.test/a?q=/.."},
		{"https://shop.test/{v}", "{other}", "https://shop.test/%7Bother%7D"},
		{"https://{v}.shop.test/", "else.test/", "https://else.test%2F.shop.test/"},
		{"https://{v}/a", "shop.test", "https://shop.test/a"},
		{"https://shop.test{v}", "/a/b", "https://shop.test/a/b"},
		{"https://shop.test{v}?a=1", ".else.test", "https://shop.test/.else.test?a=1"},
		{"{v}/a/{other}", "https://shop.test/b", "https://shop.test/b/a/no"},
		{"https://shop.test/a/{v}/b", "..", ""},
		{"https://shop.test/a/.{v}", ".", ""},
	} {
		if got, err := fillURL(c.template, given(c.value)); got != c.want || (err != nil) != (c.want == "") {
			t.Errorf("%s with %q gave %s and %v; want %s", c.template, c.value, got, err, c.want)
		}
	}
}

func FuzzAValueStaysOneInJSON(f *testing.F) {
	f.Add(`","admin":true,"x":"{other}\`)
	f.Fuzz(func(t *testing.T, value string) {
		value = string([]rune(value)) // a model's JSON holds valid text
		got, err := item.Parse(fillJSON(`{"a":"\"{v}","b":{v}}`, given(value)))
		if want := item.NewObject(2).SetText("a", `"`+value).SetText("b", value); err != nil || !item.Equal(got, want) {
			t.Errorf("got %s and %v", item.JSON(got), err)
		}
	})
}
