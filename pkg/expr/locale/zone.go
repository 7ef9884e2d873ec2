package locale

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"
)

const zonesTable = "zones"

// ZoneSpelling returns a time zone's name with its proper capitals, or "" if there is no such zone.
func ZoneSpelling(name string) string { return tables()[zonesTable]()[strings.ToLower(name)] }

// CanonicalZone returns the name under which Intl reports a zone.
func CanonicalZone(name string) string {
	return cmp.Or(tables()[zonesTable]()[name+" canonical"], name)
}

// ZoneName names t's zone in a style: short, long, shortOffset or longOffset.
// A zone without a name in this locale is written as its offset, such as GMT+1.
func (l *Locale) ZoneName(t time.Time, style string) string {
	width, offsetOnly := strings.CutSuffix(style, "Offset")
	if !offsetOnly {
		group := tables()[zonesTable]()[t.Location().String()+t.Format(" -07:00")]
		if name := l.fact("zone", width, group); name != "" {
			return name
		}
	}
	_, seconds := t.Zone()
	sign, minutes := "+", seconds/60
	if seconds < 0 {
		sign, minutes = "-", -minutes
	}
	shape := sign + "minutes"
	switch {
	case minutes == 0:
		shape = "zero"
	case minutes%60 == 0:
		shape = sign + "hours"
	}
	return l.Digits(strings.NewReplacer(
		"{hour:1}", strconv.Itoa(minutes/60),
		"{hour:2}", fmt.Sprintf("%02d", minutes/60),
		"{minute}", fmt.Sprintf("%02d", minutes%60),
	).Replace(l.fact("offset", width, shape)))
}
