package sheet

import (
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/belay-engine/belay/pkg/model/item"
)

// cellText returns a cell as a spreadsheet shows it. A fraction has the 15
// digits that a spreadsheet keeps, so 0.1 + 0.2 is 0.3.
func cellText(cell item.Value) string {
	switch cell := cell.(type) {
	case item.Bool:
		return strings.ToUpper(item.Text(cell))
	case item.Number:
		const smallestPlain = 1e-9
		number := float64(cell)
		if number == math.Trunc(number) || math.Abs(number) < smallestPlain {
			return strings.Replace(cell.String(), "e", "E", 1)
		}
		number, _ = strconv.ParseFloat(strconv.FormatFloat(number, 'g', 15, 64), 64)
		return strconv.FormatFloat(number, 'f', -1, 64)
	}
	return item.Text(cell)
}

var (
	// signedNumber allows either mark between digits, so it covers 1.234,5 as well.
	signedNumber = regexp.MustCompile(`^[-+](?:[\d.,]*\d(?:[eE][-+]?\d+)?%?)?$`)
	typedNumber  = regexp.MustCompile(`^[-+]?\$?(?:\d{1,3}(?:,\d{3})+|\d*)(?:\.\d+)?(?:[eE][-+]?\d+)?%?$`)
)

// inertText is cellText with an apostrophe before text that a spreadsheet would run as a formula.
func inertText(cell item.Value) string {
	text := cellText(cell)
	if _, isText := cell.(item.String); isText && text != "" && strings.ContainsAny(text[:1], "=+-@\t\r") && !signedNumber.MatchString(text) {
		return "'" + text
	}
	return text
}

// Guess replaces each text from a row on by the number or truth value that it
// spells, and a date such as 2024-01-31 by what date makes of it.
func (g Grid) Guess(top int, date func(time.Time) item.Value) {
	for _, row := range g.Rows[min(top, len(g.Rows)):] {
		for i, cell := range row {
			if text, ok := cell.(item.String); ok {
				row[i] = guess(text, date)
			}
		}
	}
}

func guess(cell item.String, date func(time.Time) item.Value) item.Value {
	text := strings.TrimSpace(string(cell))
	if text == "TRUE" || text == "FALSE" {
		return item.Bool(text == "TRUE")
	}
	if day, err := time.Parse(time.DateOnly, text); err == nil {
		return date(day)
	}
	if !typedNumber.MatchString(text) {
		return cell
	}
	digits, isPercent := strings.CutSuffix(strings.ReplaceAll(strings.Replace(text, "$", "", 1), ",", ""), "%")
	number, err := strconv.ParseFloat(digits, 64)
	if err != nil {
		return cell
	}
	if isPercent {
		return item.Number(number / 100)
	}
	return item.Exactly(number, digits)
}

// SerialDate returns a time as a spreadsheet stores it: in days since the end of 1899.
func SerialDate(t time.Time) item.Value {
	const unixEpoch, secondsInDay = 25569, 24 * 60 * 60
	return item.Number(unixEpoch + float64(t.Unix())/secondsInDay)
}

// ISODate returns a time as JSON has it.
func ISODate(t time.Time) item.Value { return item.String(t.Format("2006-01-02T15:04:05.000Z")) }
