package datetime

import (
	"maps"
	"testing"
)

func TestParseDuration(t *testing.T) {
	for text, want := range map[string]Duration{
		"P1Y2M3W4DT5H6M7.89S": {Years: 1, Months: 2, Weeks: 3, Days: 4, Hours: 5, Minutes: 6, Seconds: 7, Milliseconds: 890},
		"-P1.5DT-2M":          {Days: -1.5, Minutes: 2},
		"PT-0,5S":             {Seconds: 0, Milliseconds: -500},
		"P":                   {},
		"PT":                  {},
	} {
		if got, err := ParseDuration(text); err != nil || !maps.Equal(got, want) {
			t.Errorf("%s gave %v, %v", text, got, err)
		}
	}
	for _, text := range []string{"", "1D", "P1H", "PT1D", "P1D1Y", "P1,5D", "P1.D", "P+1D", "P1e3D", "PT1S1M", "PT1HT", "P1D ", "PT1.2.3S", "p1d"} {
		if got, err := ParseDuration(text); err == nil {
			t.Errorf("%q gave %v", text, got)
		}
	}
}
