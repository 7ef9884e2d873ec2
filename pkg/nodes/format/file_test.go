package format_test

import (
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

func TestCSVAsPeopleSaveItReadsLikeACleanFile(t *testing.T) {
	const clean = "name,price\nBrød,\"1,5\"\nTe,2\n"
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String("name\tprice\r\nBrød\t1,5\r\nTe\t2\r\n")
	if err != nil {
		t.Fatal(err)
	}
	for name, content := range map[string]string{
		"clean":              clean,
		"byte order mark":    "\uFEFF" + clean,
		"Windows":            strings.ReplaceAll(clean, "\n", "\r\n"),
		"Mac":                strings.ReplaceAll(clean, "\n", "\r"),
		"empty rows":         "\n,\nname,price\n\nBrød,\"1,5\"\n,\n  \nTe,2\n,\n\n",
		"semicolons":         "name;price\nBrød;1,5\nTe;2",
		"rows end in one":    "name;price\nBrød;1,5;\nTe;2;;\n",
		"header ends in one": "name;price;\nBrød;1,5\nTe;2;\n",
		"separator line":     "sep=|\nname|price\nBrød|1,5\nTe|2",
		"Windows-1252":       strings.ReplaceAll(clean, "ø", "\xF8"),
		"UTF-16 and tabs":    utf16,
	} {
		t.Run(name, func(t *testing.T) {
			call{node: "extractFromFile"}.wantJSON(t, `[{"name":"Brød","price":"1,5"},{"name":"Te","price":"2"}]`, withFile(content))
		})
	}
}

func TestDoubtfulCSVNamesTheCauseAndTheLine(t *testing.T) {
	for content, want := range map[string]string{
		"a,b\n\"x\ny\",2\n3\n":                  "line 4: the row's count of columns is 1, and that of line 1 is 2",
		"Report\na,b\n1,2":                      `line 1: the row looks like a title, above the names "a,b"`,
		"Report,,\na,b,c\n1,2,3":                "line 1: the row looks like a title",
		"Report,\nsku,qty\nA1,2":                "line 1: the row looks like a title",
		"Report\n\na;b\n1;2":                    `above the names "a;b"`,
		"Who,,Sales,\nname,city,q1,q2\na,b,1,2": `above the names "name,city,q1,q2"`,
		"a,b\n1,2,3":                            "line 2: the row's count of columns is 3",
		"a;b;c,d\nx;y;z,w":                      `either "," or ";" could separate`,
		"<html><body>Sign in":                   "holds an HTML page",
		"[1,2]":                                 "holds JSON",
		"a\x00,\x00b\x00":                       "UTF-16 without a byte order mark",
		"a,b\n1,\"2\n":                          "line 2: column 2 opens a quote that is never closed",
		"a,b\n1,2\" pipe\n":                     "line 2: column 2 has a quote within its text",
		"\uFEFFa,b\r\n1,Br\xF8d":                "line 2 has bytes that are not in the file's encoding",
		"a;b|c\n1;2|3":                          `line 1: either ";" or "|" could separate`,
	} {
		call{node: "extractFromFile"}.wantError(t, want, withFile(content))
	}
}

func TestCSVOptions(t *testing.T) {
	for _, test := range []struct{ options, content, want string }{
		{`{}`, "a,a\n1,2", `[{"a":"1","a_1":"2"}]`},
		{`{}`, "Name;Preis,netto\nTee;1,50", `[{"Name":"Tee","Preis,netto":"1,50"}]`},
		{`{}`, "Name, first\tCity\nLee, Ann\tRome", `[{"Name, first":"Lee, Ann","City":"Rome"}]`},
		{`{}`, "id,tags;more\nx,a;b", `[{"id":"x","tags;more":"a;b"}]`},
		{`{}`, ",v\n0,a", `[{"":"0","v":"a"}]`},
		{`{}`, "a,b,\nx,y,note\nz,w,", `[{"a":"x","b":"y","":"note"},{"a":"z","b":"w"}]`},
		{`{}`, "tags\na;b\nc", `[{"tags":"a;b"},{"tags":"c"}]`},
		{`{"fromLine":1}`, "a,\nx,y", `[{"a":"x","":"y"}]`},
		{`{"includeEmptyCells":true}`, "a,b\n1,,", `[{"a":"1","b":""}]`},
		{`{"encoding":"latin1"}`, "a\nBr\xF8d \x80", `[{"a":"Brød €"}]`},
		{`{"encoding":"cp850"}`, "a\nBr\x9Bd", `[{"a":"Brød"}]`},
		{`{"delimiter":","}`, "a;b\n1;2", `[{"a;b":"1;2"}]`},
		{`{"delimiter":"||"}`, "a||b\n1|||2", `[{"a":"1","b":"|2"}]`},
		{`{"fromLine":2,"maxRowCount":1}`, "Report\na,b\n1,2\n3", `[{"a":"1","b":"2"}]`},
		{`{"skipRecordsWithErrors":{"value":{"enabled":true}}}`, "a,b\n1\n2,3", `[{"a":"2","b":"3"}]`},
	} {
		call{node: "extractFromFile", parameters: `{"options":` + test.options + `}`}.wantJSON(t, test.want, withFile(test.content))
	}
}

func TestWrittenCSVRunsNoFormulaAndKeepsDigits(t *testing.T) {
	row := object(t, `{"=key":"=1+1","b":"@x","c":"-2+3","d":-1.5,"e":"-7","f":123456789012,"g":0.30000000000000004}`)
	got := string(call{node: "convertToFile"}.mustRun(t, row)[0].Files[0].Data)
	if want := "\uFEFF'=key,b,c,d,e,f,g\n'=1+1,'@x,'-2+3,-1.5,-7,123456789012,0.3"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestCharacterSets(t *testing.T) {
	write := func(encoding string) call {
		return call{node: "convertToFile", parameters: `{"operation":"toText","sourceProperty":"data","options":{"addBOM":true,"encoding":"` + encoding + `"}}`}
	}
	for encoding, want := range map[string]string{
		"utf8": "\uFEFFé", "utf16": "\xFF\xFE\xE9\x00", "utf16be": "\xFE\xFF\x00\xE9", "win1252": "\xE9", "cp850": "\x82", "macroman": "\x8E",
	} {
		if got := string(write(encoding).mustRun(t, withText("é"))[0].Files[0].Data); got != want {
			t.Errorf("%s: got %q, want %q", encoding, got, want)
		}
	}
	write("latin1").wantError(t, `cannot hold the character "Ł"`, withText("é€ Ł"))
}

func TestBase64MayBeADataAddress(t *testing.T) {
	decode := call{node: "convertToFile", version: 1.1, parameters: `{"operation":"toBinary","sourceProperty":"data"}`}
	if got := string(decode.mustRun(t, withText("data:text/plain;base64,aGk="))[0].Files[0].Data); got != "hi" {
		t.Errorf("got %q, want hi", got)
	}
}

func TestWhatBelayCannotDoIsRefusedByName(t *testing.T) {
	for name, refused := range map[string]call{
		`"pdf"`:       {node: "extractFromFile", parameters: `{"operation":"pdf"}`},
		`"ods"`:       {node: "convertToFile", parameters: `{"operation":"ods"}`},
		`"xls"`:       {node: "spreadsheetFile", parameters: `{"operation":"toFile"}`},
		`"utf7"`:      {node: "extractFromFile", parameters: `{"operation":"text","options":{"encoding":"utf7"}}`},
		`"whirlpool"`: {node: "crypto", parameters: `{"action":"sign","algorithm":"whirlpool"}`},
	} {
		refused.wantError(t, name+" is not supported")
	}
}
