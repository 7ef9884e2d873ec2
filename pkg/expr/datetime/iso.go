package datetime

import "time"

// ISO writes t as n8n writes a DateTime into an item, such as 2024-03-09T15:05:07.250+01:00.
// Only UTC itself ends in Z.
func ISO(t time.Time) string {
	year := pad(t.Year(), 4)
	switch {
	case t.Year() > 9999:
		year = "+" + pad(t.Year(), 6)
	case t.Year() < 0:
		year = pad(t.Year(), 6)
	}
	if IsFixed(t.Location()) {
		return year + t.Format("-01-02T15:04:05.000Z07:00")
	}
	return year + t.Format("-01-02T15:04:05.000-07:00")
}
