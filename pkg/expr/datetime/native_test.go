package datetime

import (
	"math/rand/v2"
	"testing"
	"time"
)

func TestStampsReadAsAnyOtherDate(t *testing.T) {
	const marks = "0123456789:.,-+TtZz "
	random := rand.New(rand.NewPCG(1, 2))
	for range 50_000 {
		layout := []string{"2006-01-02T15:04:05Z", "2006-01-02T15:04:05.000Z", "2006-01-02T3:04:05.0000Z"}[random.IntN(3)]
		text := []byte(time.UnixMilli(random.Int64N(1 << 47)).UTC().Format(layout))
		for range random.IntN(3) {
			text[random.IntN(len(text))] = marks[random.IntN(len(marks))]
		}
		got, gotErr := ParseNative(string(text))
		want, wantErr := parseAnyNative(string(text))
		if (gotErr == nil) != (wantErr == nil) || !got.Equal(want) || got.Location() != want.Location() {
			t.Fatalf("%s gave %v (%v), and not %v (%v)", text, got, gotErr, want, wantErr)
		}
	}
}
