package policy

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
)

const (
	day             = 24 * time.Hour
	longestDuration = 3650 * day
)

// ParseDuration reads a duration as Go writes it, or a number of days such as "3d".
func ParseDuration(text string) (time.Duration, error) {
	duration, err := time.ParseDuration(text)
	if days, inDays := strings.CutSuffix(text, "d"); inDays && strings.Trim(days, "0123456789.") == "" {
		duration, err = time.ParseDuration(days + "h")
		duration = min(duration, longestDuration) * 24
	}
	if err != nil || duration < time.Millisecond || duration > longestDuration {
		return 0, fmt.Errorf("%q is not a duration from 1ms to 3650d, such as 500ms, 30s, 5m, 2h or 3d", text)
	}
	return duration, nil
}

// FormatDuration reverses ParseDuration.
func FormatDuration(duration time.Duration) string {
	for _, unit := range []struct {
		length time.Duration
		name   string
	}{{day, "d"}, {time.Hour, "h"}, {time.Minute, "m"}} {
		if duration%unit.length == 0 {
			return strconv.Itoa(int(duration/unit.length)) + unit.name
		}
	}
	return duration.String()
}

// ParseRate reads a rate such as "50/s" or "100/15m".
func ParseRate(text string) (*Rate, error) {
	number, unit, _ := strings.Cut(strings.ReplaceAll(text, " ", ""), "/")
	if len(unit) == 1 {
		unit = "1" + unit
	}
	calls, callsErr := strconv.Atoi(number)
	per, perErr := ParseDuration(unit)
	if callsErr != nil || perErr != nil || calls < 1 || calls > maxCount {
		return nil, fmt.Errorf("%q is not a rate such as 50/s, 600/m or 100/15m", text)
	}
	return &Rate{calls, per}, nil
}

func (r *Rate) String() string {
	per := FormatDuration(r.Per)
	if len(per) == 2 {
		per = strings.TrimPrefix(per, "1")
	}
	return fmt.Sprintf("%d/%s", r.Calls, per)
}

var hostPattern = regexp.MustCompile(`^([a-z0-9*_.-]{1,253}(:\d{1,5})?|[0-9a-f]*:[0-9a-f]*:[0-9a-f:.]{0,40}|\[[0-9a-f:.]{2,45}\]:\d{1,5})$`)

// ParseHost reads a host's pattern.
func ParseHost(text string) (string, error) {
	host := strings.TrimSuffix(strings.ToLower(text), ".")
	if !hostPattern.MatchString(host) {
		return "", fmt.Errorf("%q is not a host such as api.example.com, *.example.com or localhost:8080; leave out the scheme and the path", text)
	}
	return host, nil
}
