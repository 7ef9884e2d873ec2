package sheet

import (
	"slices"

	"github.com/xuri/excelize/v2"
	"github.com/xuri/nfp"

	"github.com/belay-engine/belay/pkg/model/item"
)

// numberFormat is how a cell shows its number: one of Excel's own formats, or else a code such as yyyy-mm-dd.
type numberFormat struct {
	id   int
	code string
	// isDate is set for dates and times of day, and not for durations.
	isDate bool
}

// readFormats returns the number format of each of a workbook's styles.
func (w *workbook) readFormats(part string) ([]numberFormat, error) {
	var styles struct {
		Codes []struct {
			ID   int    `xml:"numFmtId,attr"`
			Code string `xml:"formatCode,attr"`
		} `xml:"numFmts>numFmt"`
		All []struct {
			ID int `xml:"numFmtId,attr"`
		} `xml:"cellXfs>xf"`
	}
	if part == "" {
		return nil, nil
	}
	if err := w.decode(part, &styles); err != nil {
		return nil, err
	}
	// These two follow the reader's region. n8n shows them as the United States do.
	coded := map[int]numberFormat{14: codedFormat("m/d/yy"), 22: codedFormat("m/d/yy h:mm")}
	for _, custom := range styles.Codes {
		coded[custom.ID] = codedFormat(custom.Code)
	}
	formats := make([]numberFormat, len(styles.All))
	for i, style := range styles.All {
		format, isCoded := coded[style.ID]
		if !isCoded {
			format = numberFormat{id: style.ID, isDate: isDateID(style.ID)}
		}
		formats[i] = format
	}
	return formats, nil
}

func (w *workbook) formatOf(style int32) (numberFormat, error) {
	formats, err := w.formats()
	if style < 0 || int(style) >= len(formats) {
		return numberFormat{}, err
	}
	return formats[style], err
}

// since1900 moves a date to the usual system. A time of day without a date is the same in both.
func (w *workbook) since1900(number float64, style int32) (float64, error) {
	const daysTo1904 = 1462
	if !w.from1904 || number < 1 {
		return number, nil
	}
	format, err := w.formatOf(style)
	if format.isDate {
		number += daysTo1904
	}
	return number, err
}

// shown returns the text that a spreadsheet program shows for a cell.
func (w *workbook) shown(row, column int) (string, error) {
	const scratchBytes = 32 << 10
	cell := w.grid.Rows[row][column]
	number, isNumber := cell.(item.Number)
	if !isNumber || column >= len(w.styles[row]) {
		return cellText(cell), nil
	}
	format, err := w.formatOf(w.styles[row][column])
	if format == (numberFormat{}) {
		return cellText(cell), err
	}
	if !w.spending.Spend(scratchBytes) {
		return "", w.spending.Err()
	}
	return format.show(float64(number))
}

// isDateID follows ECMA-376, part 1, 18.8.30.
func isDateID(id int) bool {
	dates := [][2]int{{14, 22}, {27, 36}, {45, 45}, {47, 47}, {50, 58}, {71, 78}, {80, 81}}
	return slices.ContainsFunc(dates, func(ids [2]int) bool { return id >= ids[0] && id <= ids[1] })
}

func codedFormat(code string) numberFormat {
	const longestCode = 255 // in Excel
	if len(code) > longestCode {
		return numberFormat{}
	}
	parser, has := nfp.NumberFormatParser(), map[string]bool{}
	for _, section := range parser.Parse(code) {
		for _, token := range section.Items {
			has[token.TType] = true
		}
	}
	if has[nfp.TokenTypeGeneral] && len(has) == 1 {
		return numberFormat{}
	}
	return numberFormat{code: code, isDate: has[nfp.TokenTypeDateTimes] && !has[nfp.TokenTypeElapsedDateTimes]}
}

// show returns a number as a cell of this format shows it. excelize formats only cells, so it gets a scratch workbook.
func (f numberFormat) show(number float64) (string, error) {
	const sheet, cell = "Sheet1", "A1"
	scratch := excelize.NewFile()
	defer scratch.Close()
	style := &excelize.Style{NumFmt: f.id}
	if f.code != "" {
		style.CustomNumFmt = &f.code
	}
	id, err := scratch.NewStyle(style)
	if err == nil {
		err = scratch.SetCellFloat(sheet, cell, number, -1, 64)
	}
	if err == nil {
		err = scratch.SetCellStyle(sheet, cell, cell, id)
	}
	if err != nil {
		return "", err
	}
	return scratch.GetCellValue(sheet, cell)
}
