package datetime

import (
	"errors"
	"maps"
	"testing"
	"time"

	"pgregory.net/rapid"
)

func at(t *testing.T, text string) time.Time {
	t.Helper()
	date, err := readField(text, time.UTC)
	if err != nil {
		t.Fatal(err)
	}
	return date
}

func anyDate(t *rapid.T) time.Time {
	name := rapid.SampledFrom([]string{"UTC", "UTC-3:30", "Europe/Berlin", "America/Santiago", "Australia/Lord_Howe"}).Draw(t, "zone")
	zone, err := LoadZone(name)
	if err != nil {
		t.Fatal(err)
	}
	return time.UnixMilli(rapid.Int64Range(1.5e12, 1.9e12).Draw(t, "millis")).In(zone)
}

func TestAdd(t *testing.T) {
	for _, test := range []struct {
		from string
		add  Duration
		want string
	}{
		{"2024-01-31", Duration{Months: 1}, "2024-02-29T00:00:00.000Z"},
		{"2024-03-09T12:00[America/New_York]", Duration{Days: 1}, "2024-03-10T12:00:00.000-04:00"},
		{"2024-03-09T12:00[America/New_York]", Duration{Hours: 24}, "2024-03-10T13:00:00.000-04:00"},
		{"2024-11-04T01:30[America/New_York]", Duration{Days: -1}, "2024-11-03T01:30:00.000-05:00"},
		{"2024-01-31T23:45:10[Europe/Berlin]", Duration{Quarters: 1.5}, "2024-06-15T11:45:10.000+02:00"},
	} {
		if got, err := Add(at(t, test.from), test.add); err != nil || ISO(got) != test.want {
			t.Errorf("%s plus %v = %s, %v; want %s", test.from, test.add, ISO(got), err, test.want)
		}
	}
	if _, err := Add(at(t, "2024"), Duration{Years: 1e300}); !errors.Is(err, ErrOutOfRange) {
		t.Errorf("a huge duration gave %v", err)
	}
}

func TestAddingADifferenceGivesTheEnd(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		start, end := anyDate(t), anyDate(t)
		if end.Before(start) {
			start, end = end, start
		}
		units := append(rapid.SliceOf(rapid.SampledFrom([]Unit{Years, Quarters, Months, Weeks, Days, Hours})).Draw(t, "units"), Milliseconds)
		between := Diff(start, end, Casual, units...)
		if got, err := Add(start, between); err != nil || !got.Equal(end) {
			t.Fatalf("%s plus %v is %s, not %s", ISO(start), between, ISO(got), ISO(end))
		}
	})
}

func TestADateLiesWithinItsDayAndLargerUnits(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		date, unit := anyDate(t), Unit(rapid.IntRange(int(Years), int(Days)).Draw(t, "unit"))
		end, err := EndOf(date, unit, Monday)
		if start := StartOf(date, unit, Monday); err != nil || start.After(date) || end.Before(date) {
			t.Fatalf("%s is not from %s to %s", ISO(date), ISO(start), ISO(end))
		}
	})
}

func TestDurationText(t *testing.T) {
	d, err := ParseDuration("-P1DT2.5H7.25S")
	if want := (Duration{Days: -1, Hours: -2.5, Seconds: -7, Milliseconds: -250}); err != nil || !maps.Equal(d, want) {
		t.Errorf("got %v, %v", d, err)
	}
	if got := d.ISO(); got != "P-1DT-2.5H-7.25S" {
		t.Errorf("got %s", got)
	}
	if got := d.Format("hh'h' mm", Casual, false, "negativeLargestOnly"); got != "-26h 30.121" {
		t.Errorf("got %s", got)
	}
}
