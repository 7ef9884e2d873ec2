package clock

import (
	"errors"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/belay-engine/belay/pkg/expr/datetime"
	"github.com/belay-engine/belay/pkg/model/item"
)

// leastMillis is the first timestamp that counts milliseconds and not seconds.
const leastMillis = 1e11

var startsWithYear = regexp.MustCompile(`^(\d{4}|[+-]\d{6})`)

// readDate reads a timestamp or date text as the Date & Time node does. ISO text without an offset is in zone.
func readDate(value item.Value, zone *time.Location) (time.Time, error) {
	text := strings.TrimSpace(item.Text(value))
	n, err := strconv.ParseFloat(text, 64)
	if err != nil && text != "" {
		return readDateText(text, zone)
	}
	if n != math.Trunc(n) || math.Abs(n) < leastMillis {
		n = math.Round(n * 1000)
	}
	return datetime.FromMillis(n, zone)
}

func readDateText(text string, zone *time.Location) (time.Time, error) {
	if startsWithYear.MatchString(text) {
		// Digits that turn out to be a bare time get no day from the clock.
		reader := datetime.Reader{Zone: zone, Now: func() time.Time { return time.Unix(0, 0) }}
		t, err := reader.ISO(strings.Replace(text, " ", "T", 1))
		if invalid, ok := errors.AsType[*datetime.InvalidError](err); !ok || invalid.Reason != "unparsable" {
			return t, err
		}
	}
	return datetime.ParseNative(text)
}
