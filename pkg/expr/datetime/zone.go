package datetime

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"
	_ "time/tzdata" // zones must be there on any machine

	"github.com/belay-engine/belay/pkg/expr/locale"
)

const secondsPerDay = 24 * 60 * 60

var (
	fixedZoneName = regexp.MustCompile(`^(?i:utc)([+-])(\d{1,2})(?::(\d\d))?$`)
	offsetName    = regexp.MustCompile(`^([+-])([01]\d|2[0-3])(?::?([0-5]\d))?$`)

	// loadedZones saves parsing a zone's file again. It holds known names only, so it stays small.
	loadedZones sync.Map
)

// LoadZone returns the zone of an IANA name, or of an offset such as "UTC+5:30" or "+02:00".
func LoadZone(name string) (*time.Location, error) {
	if strings.EqualFold(name, "utc") || strings.EqualFold(name, "gmt") {
		return time.UTC, nil
	}
	if zone, ok := loadedZones.Load(name); ok {
		return zone.(*time.Location), nil
	}
	if m := fixedZoneName.FindStringSubmatch(name); m != nil {
		return FixedZone(offsetSeconds(m[1], m[2], m[3])), nil
	}
	if m := offsetName.FindStringSubmatch(name); m != nil {
		return time.FixedZone(name, offsetSeconds(m[1], m[2], m[3])), nil
	}
	spelling := locale.ZoneSpelling(name)
	if spelling != "" && spelling != name {
		return LoadZone(spelling)
	}
	zone, err := time.LoadLocation(name)
	if spelling == "" || err != nil {
		return nil, fmt.Errorf("the time zone %.60q is not known", name)
	}
	loadedZones.Store(name, zone)
	return zone, nil
}

// FixedZone returns the zone that is always some seconds east of UTC.
func FixedZone(seconds int) *time.Location {
	if seconds == 0 {
		return time.UTC
	}
	return time.FixedZone("UTC"+narrowOffset(seconds), seconds)
}

// IsFixed reports whether a zone is a bare offset and not a place.
func IsFixed(zone *time.Location) bool { return strings.HasPrefix(zone.String(), "UTC") }

// Offset returns how many seconds t's zone is east of UTC at t.
func Offset(t time.Time) int {
	_, seconds := t.Zone()
	return seconds
}

// Wall returns what t's clock shows, as a time in UTC.
func Wall(t time.Time) time.Time { return t.UTC().Add(time.Duration(Offset(t)) * time.Second) }

// FromWall returns the first moment at which a zone's clock shows wall. A time
// that daylight saving skips moves on by the length of the gap.
func FromWall(wall time.Time, zone *time.Location) time.Time {
	before := Offset(wall.Add(-secondsPerDay * time.Second).In(zone))
	after := Offset(wall.Add(secondsPerDay * time.Second).In(zone))
	for _, offset := range [...]int{before, after} {
		if t := atOffset(wall, offset, zone); Offset(t) == offset {
			return t
		}
	}
	return atOffset(wall, before, zone)
}

// moveTo is FromWall in t's zone, except that a repeated time keeps t's offset.
func moveTo(t, wall time.Time) time.Time {
	if moved := atOffset(wall, Offset(t), t.Location()); Offset(moved) == Offset(t) {
		return moved
	}
	return FromWall(wall, t.Location())
}

func atOffset(wall time.Time, offset int, zone *time.Location) time.Time {
	return wall.Add(-time.Duration(offset) * time.Second).In(zone)
}

// IsDST reports whether t's clock is ahead of its zone's clock in January or in May.
// Unlike time.Time.IsDST, it calls Ireland's summer, not its winter, daylight saving.
func IsDST(t time.Time) bool {
	in := func(month time.Month) int { return Offset(time.Date(t.Year(), month, 1, 12, 0, 0, 0, t.Location())) }
	return Offset(t) > min(in(time.January), in(time.May))
}

func offsetSeconds(sign, hours, minutes string) int {
	seconds := number(hours)*3600 + number(minutes)*60
	if sign == "-" {
		return -seconds
	}
	return seconds
}

// number reads digits that a pattern has matched; none give 0.
func number(digits string) int {
	n, _ := strconv.Atoi(digits)
	return n
}

func splitOffset(seconds int) (sign string, hours, minutes int) {
	if seconds < 0 {
		return "-", -seconds / 3600, -seconds / 60 % 60
	}
	return "+", seconds / 3600, seconds / 60 % 60
}

func narrowOffset(seconds int) string {
	sign, hours, minutes := splitOffset(seconds)
	if minutes == 0 {
		return sign + strconv.Itoa(hours)
	}
	return fmt.Sprintf("%s%d:%02d", sign, hours, minutes)
}

func paddedOffset(seconds int, separator string) string {
	sign, hours, minutes := splitOffset(seconds)
	return sign + pad(hours, 2) + separator + pad(minutes, 2)
}

// pad writes n with zeros before it, up to a width that does not count the sign.
func pad(n, width int) string {
	if n < 0 {
		return "-" + pad(-n, width)
	}
	digits := strconv.Itoa(n)
	return strings.Repeat("0", max(width-len(digits), 0)) + digits
}
