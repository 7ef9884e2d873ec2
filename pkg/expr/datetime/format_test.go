package datetime

import (
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/belay-engine/belay/pkg/expr/locale"
)

func TestAFormatReadsWhatItWrote(t *testing.T) {
	var scanners Scanners
	rapid.Check(t, func(t *rapid.T) {
		date := anyDate(t)
		format := rapid.SampledFrom([]string{"yyyy-MM-dd'T'HH:mm:ss.SSSZZ", "EEEE d MMM yy h:mm:ss.u a ZZZ", "kkkk-WW-c H m s S Z", "DDD tt.SSS ZZ"}).Draw(t, "format")
		l, err := locale.Find(rapid.SampledFrom([]string{"en-US", "en-GB", "de", "fr", "es", "pt-BR", "it", "nl", "sv", "id"}).Draw(t, "locale"))
		if err != nil {
			t.Fatal(err)
		}
		text, err := Format(date, format, l)
		if err != nil {
			t.Fatal(err)
		}
		if got, err := scanners.Scan(Reader{Zone: time.UTC}, text, format, l); err != nil || !got.Equal(date) {
			t.Fatalf("%q read as %s, %v", text, ISO(got), err)
		}
	})
}

func TestMomentTokens(t *testing.T) {
	date := at(t, "2024-01-31T23:45:10[Europe/Berlin]")
	const want = "31st 1st 031 We 05 24 23 0000 CET at T Jan 31, 2024 11:45 PM Y"
	if got := FormatMoment(date, `Do Qo DDDD dd ww gg k SSSS z [at] T lll \Y`); got != want {
		t.Errorf("got %q", got)
	}
	got, err := Reader{Zone: time.UTC}.Moment("23/2/24 3pm", "DD.MM.YYYY ha")
	if err != nil || ISO(got) != "2024-02-23T15:00:00.000Z" {
		t.Errorf("got %s, %v", ISO(got), err)
	}
}

func FuzzFormats(f *testing.F) {
	f.Add("yyyy-MM-dd 'at' t", "2024-03-09 at 1:02 PM")
	f.Add(`[x] Do \`, "\xff")
	f.Fuzz(func(t *testing.T, format, text string) {
		date := time.UnixMilli(1709993107250).UTC()
		reader := Reader{Zone: time.UTC, Now: func() time.Time { return date }}
		if _, err := Format(date, format, locale.English()); err != nil {
			t.Errorf("writing by %q: %v", format, err)
		}
		// The rest may refuse their input, but must not panic.
		FormatMoment(date, format)
		Duration{Hours: 1.5}.Format(format, Casual, true, "")
		_, _ = new(Scanners).Scan(reader, text, format, locale.English())
		_, _ = reader.Moment(text, format)
	})
}
