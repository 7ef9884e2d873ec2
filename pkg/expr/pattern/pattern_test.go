package pattern_test

import (
	"strings"
	"testing"
	"time"

	"github.com/belay-engine/belay/pkg/expr/pattern"
	"github.com/belay-engine/belay/pkg/model/fault"
)

func TestMatchesAsJavaScriptDoes(t *testing.T) {
	var cache pattern.Cache
	for _, test := range []struct {
		literal, text string
		want          bool
	}{
		{`/^P/i`, "pear", true},
		{`/api/v1`, "/api/v1", true},
		{`(?<=a)(b)\1`, "abb", true},
		{`^\d$`, "٣", false},
		{`^a$`, "a\n", false},
		{`/^b$/m`, "a\nb\nc", true},
		{`/a.b/s`, "a\nb", true},
		{`/b/y`, "ab", false},
		{`/^\p{L}+$/u`, "né", true},
	} {
		compiled, err := cache.Literal(test.literal, time.Second)
		if err != nil {
			t.Fatal(err)
		}
		if got, err := compiled.Matches(test.text); got != test.want || err != nil {
			t.Errorf("%s on %q: got %v, %v", test.literal, test.text, got, err)
		}
	}
}

func TestReplaceFirst(t *testing.T) {
	compiled, err := new(pattern.Cache).Compile(`(?<first>b)(c)`, "", time.Second)
	if err != nil {
		t.Fatal(err)
	}
	got, err := compiled.ReplaceFirst("ébcd bc", "[$2$<first>$10$&$`$$$3$0$]")
	if want := "é[cbb0bcé$$3$0$]d bc"; got != want || err != nil {
		t.Errorf("got %q, %v, want %q", got, err, want)
	}
}

func TestBacktrackingEndsAtTheLimit(t *testing.T) {
	compiled, err := new(pattern.Cache).Compile(`^(a|aa)+\1$`, "", 10*time.Millisecond)
	if err != nil {
		t.Fatal(err)
	}
	if _, err := compiled.Matches(strings.Repeat("a", 200) + "!"); err == nil || fault.From(err).Code != fault.Limit {
		t.Errorf("got %v, want a broken limit", err)
	}
}
