package sheet_test

import (
	"archive/zip"
	"bytes"
	"strings"
	"testing"
	"time"

	"github.com/xuri/excelize/v2"
	"pgregory.net/rapid"

	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/nodes/format/budget"
	"github.com/belay-engine/belay/pkg/nodes/format/sheet"
)

func spending(t *testing.T) *budget.Budget { return budget.New(t.Context(), 1<<20) }

func check(t interface{ Fatal(...any) }, err error) {
	if err != nil {
		t.Fatal(err)
	}
}

func asJSON(records []*item.Object) string {
	var values item.Array
	for _, record := range records {
		values = append(values, record)
	}
	return item.JSON(values)
}

func readXLSX(t *testing.T, data []byte, name string) (string, error) {
	grid, err := sheet.ReadXLSX(data, name, spending(t))
	if err != nil {
		return "", err
	}
	records, err := grid.Records(grid.Used, sheet.Layout{Header: true}, spending(t))
	return asJSON(records), err
}

func TestWrittenRowsReadBack(t *testing.T) {
	piece := rapid.SampledFrom([]string{",", ";", `"`, "\n", "\r\n", "\r", " ", "é", "<&", "\x01", "_x0041_", "_x0041", "_", "7"})
	cell := rapid.Map(rapid.SliceOfN(piece, 0, 5), func(pieces []string) string { return "x" + strings.Join(pieces, "") })
	rapid.Check(t, func(r *rapid.T) {
		var rows item.Array
		for _, pair := range rapid.SliceOfN(rapid.SliceOfN(cell, 2, 2), 1, 4).Draw(r, "rows") {
			rows = append(rows, item.NewObject(2).SetText("a", pair[0]).SetText("b", pair[1]))
		}
		grid, err := sheet.Flatten(rows, true, spending(t))
		check(r, err)

		csv, err := grid.WriteCSV(rapid.SampledFrom([]string{",", ";", "\t"}).Draw(r, "separator"), spending(t))
		check(r, err)
		records, err := sheet.CSV{Layout: sheet.Layout{Header: true}}.Records(strings.TrimPrefix(string(csv), "\uFEFF"), spending(t))
		check(r, err)
		workbook, err := grid.WriteXLSX("Sheet", spending(t))
		check(r, err)
		fromWorkbook, err := readXLSX(t, workbook, "")
		check(r, err)
		if want := item.JSON(rows); asJSON(records) != want || fromWorkbook != want {
			r.Fatalf("want %s\n CSV %s\nxlsx %s", want, asJSON(records), fromWorkbook)
		}
	})
}

func TestAnotherProgramOpensTheWorkbookAndFindsNoFormula(t *testing.T) {
	row := item.NewObject(3).SetText("text", "=1+1").Set("number", item.Number(-1.5)).Set("truth", item.Bool(true))
	grid, err := sheet.Flatten([]item.Value{row}, true, spending(t))
	check(t, err)
	data, err := grid.WriteXLSX("Q&A", spending(t))
	check(t, err)
	book, err := excelize.OpenReader(bytes.NewReader(data))
	check(t, err)
	defer book.Close()
	rows, err := book.GetRows("Q&A")
	check(t, err)
	formula, err := book.GetCellFormula("Q&A", "A2")
	check(t, err)
	if got := strings.Join(rows[1], " "); got != "=1+1 -1.5 TRUE" || formula != "" {
		t.Errorf("got the row %q and the formula %q", got, formula)
	}
}

func TestReadsAnotherProgramsWorkbook(t *testing.T) {
	book := excelize.NewFile()
	defer book.Close()
	_, err := book.NewSheet("Stock")
	check(t, err)
	check(t, book.SetSheetRow("Stock", "B2", &[]any{"name", "name", nil, "sown"}))
	check(t, book.SetSheetRow("Stock", "B4", &[]any{nil, "007", false, time.Date(2024, 1, 2, 12, 0, 0, 0, time.UTC)}))
	check(t, book.SetCellRichText("Stock", "B4", []excelize.RichTextRun{{Text: "be"}, {Text: "an", Font: &excelize.Font{Bold: true}}}))
	data, err := book.WriteToBuffer()
	check(t, err)

	got, err := readXLSX(t, data.Bytes(), "Stock")
	if want := `[{"name":"bean","name_1":"007","__EMPTY":false,"sown":45293.5}]`; got != want {
		t.Errorf("got %s, %v, want %s", got, err, want)
	}
	if _, err := readXLSX(t, data.Bytes(), "Sales"); err == nil || !strings.Contains(err.Error(), `it has ["Sheet1" "Stock"]`) {
		t.Errorf("got the error %v, want the names of the sheets", err)
	}
}

// workbookWith returns a workbook whose only sheet has the given XML.
func workbookWith(t *testing.T, worksheet string) []byte {
	var out bytes.Buffer
	archive := zip.NewWriter(&out)
	for name, content := range map[string]string{
		"xl/workbook.xml":            `<workbook><sheets><sheet name="S" id="1"/></sheets></workbook>`,
		"xl/_rels/workbook.xml.rels": `<Relationships><Relationship Id="1" Target="/sheet.xml"/></Relationships>`,
		"sheet.xml":                  worksheet,
	} {
		file, err := archive.Create(name)
		check(t, err)
		_, err = file.Write([]byte(content))
		check(t, err)
	}
	check(t, archive.Close())
	return out.Bytes()
}

func TestASmallWorkbookCannotFillMemory(t *testing.T) {
	for name, worksheet := range map[string]string{
		"packed tightly": "<worksheet>" + strings.Repeat(" ", 2<<20) + "</worksheet>",
		"far corners":    `<w><c r="XFD1"><v>1</v></c><c r="XFD2"><v>1</v></c></w>`,
	} {
		if _, err := readXLSX(t, workbookWith(t, worksheet), ""); err == nil || !strings.Contains(err.Error(), "limit") {
			t.Errorf("%s: got the error %v, want a limit", name, err)
		}
	}
}

func FuzzWorksheet(f *testing.F) {
	f.Add(`<w><row r="2"><c t="inlineStr"><is><t>a</t></is></c></row><row><c r="A3" t="s"><v>9</v></c></row></w>`)
	f.Add(`<w><row r="-4"><c><v>1</v></c></row></w>`)
	f.Fuzz(func(t *testing.T, worksheet string) {
		if records, err := readXLSX(t, workbookWith(t, worksheet), ""); err == nil && !strings.HasPrefix(records, "[") {
			t.Errorf("got %s, want a list", records)
		}
	})
}

func FuzzCSV(f *testing.F) {
	f.Add("a;b\r\n\"1\"\"\";2\r\n", false)
	f.Add("sep=\"\n\"a\"x,\xff", true)
	f.Fuzz(func(t *testing.T, text string, lenient bool) {
		_, err := sheet.CSV{Layout: sheet.Layout{Header: true}, RelaxQuotes: lenient, SkipFaults: lenient}.Records(text, spending(t))
		if err != nil && !strings.Contains(err.Error(), "at line ") && !strings.Contains(err.Error(), "limit") {
			t.Errorf("the error %q names no line", err)
		}
	})
}
