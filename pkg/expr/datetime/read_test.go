package datetime

import (
	"testing"
	"time"
)

func mustZone(t testing.TB, name string) *time.Location {
	t.Helper()
	zone, err := LoadZone(name)
	if err != nil {
		t.Fatal(err)
	}
	return zone
}

func TestParseReadsWhatN8nReads(t *testing.T) {
	berlin := mustZone(t, "Europe/Berlin")
	for text, want := range map[string]string{
		" 2024-03-09 ":                          "2024-03-09T00:00:00.000+01:00",
		"20240309":                              "2024-03-09T00:00:00.000+01:00",
		"2024-W10-6":                            "2024-03-09T00:00:00.000+01:00",
		"2024-069T10:00:00.1239Z":               "2024-03-09T10:00:00.123Z",
		"2024-03-09 10:00 +02:00":               "2024-03-09T10:00:00.000+02:00",
		"2024-03-31T02:30":                      "2024-03-31T03:30:00.000+02:00",
		"2024-10-27T02:30":                      "2024-10-27T02:30:00.000+02:00",
		"Sat, 09 Mar 2024 14:05:00 -0700":       "2024-03-09T14:05:00.000-07:00",
		"Saturday, 09-Mar-24 14:05:00 GMT":      "2024-03-09T14:05:00.000Z",
		"Sat Mar 09 2024 14:05:07 GMT+0100 (x)": "2024-03-09T14:05:07.000+01:00",
		"March 9, 2024 3:15 PM":                 "2024-03-09T16:15:00.000+01:00",
		"09.03.2024":                            "2024-09-03T02:00:00.000+02:00",
		"2024-02-30":                            "2024-03-01T01:00:00.000+01:00",
	} {
		if got, err := readField(text, berlin); err != nil || ISO(got) != want {
			t.Errorf("Parse(%q) = %s, %v; want %s", text, ISO(got), err, want)
		}
	}
	for _, text := range []string{"", "soon", "1709993107", "31/01/2024", "2024-13-01", "9 March 2024 at 10:00"} {
		if got, err := readField(text, berlin); err == nil {
			t.Errorf("Parse(%q) = %s; want an error", text, ISO(got))
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{"2024-03-09T10:00:00+02:00", "March 9, 2024 3:15 PM EST", "2024-W10-6"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		date, err := readField(text, time.UTC)
		if err != nil || Offset(date)%60 != 0 || max(Offset(date), -Offset(date)) >= secondsPerDay {
			return
		}
		if again, err := readField(ISO(date), time.UTC); err != nil || !again.Equal(date) {
			t.Errorf("%q gave %s, which reads back as %s, %v", text, ISO(date), ISO(again), err)
		}
	})
}

func readField(text string, zone *time.Location) (time.Time, error) {
	return Reader{Zone: zone, KeepOffset: true, Now: time.Now}.Any(text)
}
