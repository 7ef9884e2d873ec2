package format_test

import (
	"strconv"
	"testing"

	"github.com/xuri/excelize/v2"

	"github.com/belay-engine/belay/pkg/model/item"
)

// styled is a number with one of Excel's own formats, or with a code.
type styled struct {
	number float64
	id     int
	code   string
}

func workbook(t *testing.T, from1904 bool, rows ...[]any) item.Item {
	t.Helper()
	must := func(err error) {
		if err != nil {
			t.Fatal(err)
		}
	}
	book := excelize.NewFile()
	defer book.Close()
	must(book.SetWorkbookProps(&excelize.WorkbookPropsOptions{Date1904: &from1904}))
	_, err := book.NewSheet("Notes")
	must(err)
	for r, row := range rows {
		for c, value := range row {
			name := string(rune('A'+c)) + strconv.Itoa(r+1)
			if cell, ok := value.(styled); ok {
				style := &excelize.Style{NumFmt: cell.id}
				if cell.code != "" {
					style.CustomNumFmt = &cell.code
				}
				id, err := book.NewStyle(style)
				must(err)
				must(book.SetCellStyle("Sheet1", name, name, id))
				value = cell.number
			}
			must(book.SetCellValue("Sheet1", name, value))
		}
	}
	data, err := book.WriteToBuffer()
	must(err)
	return withFile(data.String())
}

func extractXLSX(options string) call {
	return call{node: "extractFromFile", parameters: `{"operation":"xlsx","options":` + options + `}`}
}

// march5 is the serial number of 5 March 2024.
const march5 = 45356

func TestAHeaderCellGivesTheTextThatItShows(t *testing.T) {
	for want, cell := range map[string]styled{
		"3/5/24": {number: march5, id: 14}, "5-Mar-24": {number: march5, id: 15}, "3/5/24 13:12": {number: march5 + .55, id: 22},
		"March 2024": {number: march5, code: "mmmm yyyy"}, "05.03.2024": {number: march5, code: "dd.mm.yyyy"}, "1:12 PM": {number: .55, id: 18},
		"10%": {number: .1, id: 9}, "1,234.50": {number: 1234.5, id: 4}, "007": {number: 7, code: "000"}, "2024": {number: 2024},
	} {
		extractXLSX(`{}`).wantJSON(t, `[{"`+want+`":1}]`, workbook(t, false, []any{cell}, []any{1}))
	}
	extractXLSX(`{"range":1}`).wantJSON(t, `[{"3/5/24":1}]`, workbook(t, false, []any{"Title"}, []any{styled{number: march5, id: 14}}, []any{1}))
	extractXLSX(`{}`).wantJSON(t, `[{"2024-03-05":45356,"1.50":2}]`, withFile("2024-03-05,1.50\n2024-03-05,2"))
}

func TestOnlyDatesMoveInThe1904System(t *testing.T) {
	const stored = march5 - 1462
	file := workbook(t, true,
		[]any{"date", "own", "time", "duration", "days", styled{number: stored, id: 14}},
		[]any{
			styled{number: stored, id: 14}, styled{number: stored + .25, code: "yyyy-mm-dd hh:mm"}, styled{number: .5, id: 20},
			styled{number: 1.5, code: "[h]:mm"}, styled{number: 9, code: `0" days"`}, 7,
		})
	extractXLSX(`{}`).wantJSON(t, `[{"date":45356,"own":45356.25,"time":0.5,"duration":1.5,"days":9,"3/5/24":7}]`, file)
}

func TestARowAboveTheHeaderIsAnErrorThatSaysWhatToSet(t *testing.T) {
	names, values := []any{"name", "city", "q1", "q2"}, []any{"a", "b", 1, 2}
	for _, above := range [][]any{{"Sales"}, {nil, "Sales"}, {"Who", nil, "Sales"}, {"Exported", "today"}} {
		file := workbook(t, false, above, nil, names, values)
		extractXLSX(`{}`).wantError(t, "row 1 looks like a title, above the names in row 3; set Range to 2", file)
		extractXLSX(`{"range":2}`).wantJSON(t, `[{"name":"a","city":"b","q1":1,"q2":2}]`, file)
	}
	extractXLSX(`{"range":0}`).wantJSON(t, `[{"a":"x","__EMPTY":"y"}]`, workbook(t, false, []any{"a"}, []any{"x", "y"}))
	extractXLSX(`{}`).wantJSON(t, `[{"__EMPTY":0,"v":"a"}]`, workbook(t, false, []any{nil, "v"}, []any{0, "a"}))
	extractXLSX(`{}`).wantJSON(t, `[{"a":1,"b":2}]`, workbook(t, false, []any{nil, nil}, []any{"a", "b"}, []any{1, 2}))
}

func TestWhatIsNoTableIsRefused(t *testing.T) {
	for content, want := range map[string]string{
		`[{"a":1}]`:                           "holds JSON",
		"Unauthorized":                        `not an xlsx workbook, nor a table in another format: it holds "Unauthorized"`,
		"":                                    "not an xlsx workbook",
		"%PDF-1.4\n1 0 obj":                   "holds a PDF document",
		"\x89PNG\r\n\x1a\n\x00\x00\x00\rIHDR": "holds binary data",
		"\xD0\xCF\x11\xE0":                    "an xls workbook",
		"<!doctype html><p>Sign in":           "has no table",
		`<?xml version="1.0"?><Workbook><Table><Row/></Table></Workbook>`: "holds XML",
	} {
		extractXLSX(`{}`).wantError(t, want, withFile(content))
	}
}

func TestACoverSheetIsNotTakenForTheTable(t *testing.T) {
	const want = `the first sheet holds no table; set Sheet Name to one of ["Sheet1" "Notes"]`
	cover := workbook(t, false, []any{"Stock in March"}, []any{"Confidential"})
	extractXLSX(`{}`).wantError(t, want, workbook(t, false))
	extractXLSX(`{}`).wantError(t, want, cover)
	extractXLSX(`{"sheetName":"Sheet1"}`).wantJSON(t, `[{"Stock in March":"Confidential"}]`, cover)
	extractXLSX(`{}`).wantJSON(t, `[{"Email address":"a@b"}]`, workbook(t, false, []any{"Email address"}, []any{"a@b"}))
}

func TestALongIDSurvivesAWorkbook(t *testing.T) {
	write := call{node: "convertToFile", parameters: `{"operation":"xlsx"}`}
	// A spreadsheet program keeps only 15 digits of a number, so the id is stored as text.
	extractXLSX(`{}`).wantJSON(t, `[{"id":"7310000000000000123"}]`, write.mustRun(t, object(t, `{"id":7310000000000000123}`))...)
	extractXLSX(`{}`).wantJSON(t, `[{"id":7310000000000000123}]`, workbook(t, false, []any{"id"}, []any{int64(7310000000000000123)}))
}
