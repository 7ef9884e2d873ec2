package variable_test

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/belay-engine/belay/pkg/model/variable"
)

func TestAFileGivesEachValueAsItIsWritten(t *testing.T) {
	for source, want := range map[string]variable.Values{
		"# none yet\n":                                 {},
		"null: 007\nb: &x 1.50\nc: *x":                 {"null": "007", "b": "1.50", "c": "1.50"},
		`{"a": "\ud83d\uDE00", "b": "\\ud83d\\ude00"}`: {"a": "😀", "b": `\ud83d\ude00`},
		`a: '\ud83d\ude00'`:                            {"a": `\ud83d\ude00`},
	} {
		if got, err := variable.Read([]byte(source)); err != nil || !maps.Equal(got, want) {
			t.Errorf("%s gave %v (%v)", source, got, err)
		}
	}
}

func TestAMistakeIsRefusedWithItsLine(t *testing.T) {
	for source, want := range map[string]string{
		"A=1\nB=2":         "line 1: the file must hold one `KEY: value` on each line",
		"a: 1\na: 2":       "line 2: a is also given in line 1",
		"a: 1\n---\nb: 2":  "line 2: the file holds more than one YAML document",
		"a: 1\nb: @c":      "line 2: this is not valid YAML",
		"a: 1\nb:\n  c: 1": "line 2: the value of b must be text",
	} {
		if _, err := variable.Read([]byte(source)); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%q gave %v", source, err)
		}
	}
}

func TestNamesAreFoundHoweverTheyAreRead(t *testing.T) {
	text := `$vars.a + $vars?.[\"b\"] + $vars.hasOwnProperty('x'); const {\n  c, d: other, e = 5, ...rest} = $vars; const {length} = $vars.a`
	if got, want := variable.NamedIn(text), []string{"a", "b", "a", "c", "d", "e"}; !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}
