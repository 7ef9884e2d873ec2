package charset_test

import (
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/belay-engine/belay/pkg/model/charset"
)

func TestDecode(t *testing.T) {
	long := strings.Repeat("plain ", 2000)
	const xml, meta = `<?xml version="1.0" encoding="ISO-8859-2"?>`, `<meta charset="windows-1251">`
	for name, c := range map[string]struct{ data, declared, want string }{
		"nothing":                      {"", "", ""},
		"UTF-8 that ends in an accent": {"café", "", "café"},
		"UTF-8 with a late accent":     {long + "é.", "", long + "é."},
		"UTF-8 under an unknown name":  {long + "é.", "utf8mb4", long + "é."},
		"UTF-8 with a late bad byte":   {"é" + long + "\xFF", "", "é" + long + "\uFFFD"},
		"UTF-8 with a mark":            {"\uFEFFé", "latin1", "é"},
		"UTF-16 with a mark":           {"\xFF\xFEa\x00\xE9\x00", "", "aé"},
		"big-endian UTF-16":            {"\xFE\xFF\x00a\x00\xE9", "utf-8", "aé"},
		"declared UTF-16":              {"a\x00b\x00", "UTF-16LE", "ab"},
		"undeclared Windows-1252":      {"caf\xE9", "", "café"},
		"late Windows-1252":            {long + "\x80 5", "", long + "€ 5"},
		"latin1":                       {"\x93\x80\x94", "latin1", "“€”"},
		"Shift JIS":                    {"\x93\xFA\x96\x7B", "Shift_JIS", "日本"},
		"declared in XML":              {xml + "<a>\xA3\xF3d\xBC</a>", "", xml + "<a>Łódź</a>"},
		"declared in XML 1.1":          {"<?xml version='1.1' encoding='koi8-r'?>\xE4", "", "<?xml version='1.1' encoding='koi8-r'?>Д"},
		"declared with blanks":         {"\n<?xml version='1.0' encoding = 'koi8-r'?>\xE4", "", "\n<?xml version='1.0' encoding = 'koi8-r'?>Д"},
		"falsely declared as UTF-16":   {"<?xml version='1.0' encoding='utf-16'?>\xE9", "", "<?xml version='1.0' encoding='utf-16'?>é"},
		"declared in HTML":             {meta + "\xC4\xE0", "", meta + "Да"},
		"declared outside and inside":  {meta + "\xC4\xE0", "latin1", meta + "Äà"},
		"seven bits declared in XML":   {"<?xml encoding='ISO-2022-JP'?>\x1b$BF|K\\\x1b(B", "", "<?xml encoding='ISO-2022-JP'?>日本"},
		"seven bits declared in HTML":  {"<meta charset=iso-2022-jp>\x1b$BF|K\\\x1b(B", "", "<meta charset=iso-2022-jp>日本"},
		"colours before a late accent": {"\x1b[32m" + long + "é", "", "\x1b[32m" + long + "é"},
		"a tag quoted in JSON":         {`["<meta charset=utf-7>"]`, "", `["<meta charset=utf-7>"]`},
		"a page saved again as UTF-8":  {meta + "Да", "", meta + "Да"},
	} {
		if got, err := charset.Decode([]byte(c.data), c.declared); got != c.want || err != nil {
			t.Errorf("%s: got %q, %v; want %q", name, strings.TrimPrefix(got, long), err, strings.TrimPrefix(c.want, long))
		}
	}
}

func TestADeclaredCharsetThatCannotBeReadIsNamed(t *testing.T) {
	for name, c := range map[string]struct{ data, declared string }{
		"iso-2022-kr": {"\x1b$)C", "iso-2022-kr"},
		"ibm850":      {"K\x94ln", "ibm850"},
		"klingon":     {"caf\xE9", "klingon"},
		"cp737":       {"<?xml version='1.0' encoding='cp737'?>\x80", ""},
	} {
		if _, err := charset.Decode([]byte(c.data), c.declared); err == nil || !strings.Contains(err.Error(), name) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func FuzzDecode(f *testing.F) {
	f.Add([]byte("\uFEFF\xFF"), "")
	f.Fuzz(func(t *testing.T, data []byte, declared string) {
		if text, _ := charset.Decode(data, declared); !utf8.ValidString(text) {
			t.Errorf("got %q, which is not UTF-8", text)
		}
	})
}
