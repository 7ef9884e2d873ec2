package datetime

import (
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/belay-engine/belay/pkg/expr/locale"
)

// token is a run of one character in a format, or text to be taken as it is.
type token struct {
	text    string
	literal bool
}

// splitFormat splits a Luxon format. Single quotes enclose literal text, and two in a row give one.
func splitFormat(format string) []token {
	var tokens []token
	for format != "" {
		if rest, quoted := strings.CutPrefix(format, "'"); quoted {
			var text string
			if text, format, _ = strings.Cut(rest, "'"); text == "" {
				text = "'"
			}
			tokens = append(tokens, token{text, true})
			continue
		}
		first, size := utf8.DecodeRuneInString(format)
		length := max(size, len(format)-len(strings.TrimLeft(format, string(first))))
		tokens = append(tokens, token{format[:length], first == ' '})
		format = format[length:]
	}
	return tokens
}

// Format writes t with Luxon's tokens, such as "yyyy-MM-dd HH:mm". An unknown token stays as it is.
func Format(t time.Time, format string, l *locale.Locale) (string, error) {
	var out strings.Builder
	for _, token := range splitFormat(format) {
		text := token.text
		if !token.literal {
			var err error
			if text, err = formatToken(t, token.text, l); err != nil {
				return "", err
			}
		}
		out.WriteString(text)
	}
	return out.String(), nil
}

func formatToken(t time.Time, token string, l *locale.Locale) (string, error) {
	if text, ok := numberToken(t, token, l); ok {
		return l.Digits(text), nil
	}
	if text, ok := zoneToken(t, token, l); ok {
		return text, nil
	}
	if options, ok := Preset(token); ok {
		return Localized(t, options, l)
	}
	options, kind := wordToken(token)
	if kind == "" {
		return token, nil
	}
	parts, err := LocalizedParts(t, options, l)
	for _, part := range parts {
		if part.Type == kind {
			return part.Value, nil
		}
	}
	return "", err
}

func numberToken(t time.Time, token string, l *locale.Locale) (string, bool) {
	var n int
	switch token {
	case "S", "SSS":
		n = Get(t, Millisecond)
	case "u":
		return pad(Get(t, Millisecond), 3), true
	case "uu":
		n = Get(t, Millisecond) / 10
	case "uuu":
		return strconv.Itoa(Get(t, Millisecond) / 100), true
	case "s", "ss":
		n = t.Second()
	case "m", "mm":
		n = t.Minute()
	case "h", "hh":
		n = (t.Hour()+11)%12 + 1
	case "H", "HH":
		n = t.Hour()
	case "d", "dd":
		n = t.Day()
	case "c", "E":
		n = Get(t, Weekday)
	case "M", "MM", "L", "LL":
		n = int(t.Month())
	case "y", "yyyy", "yyyyyy":
		n = t.Year()
	case "yy":
		n = t.Year() % 100
	case "kk":
		n = Get(t, WeekYear) % 100
	case "kkkk":
		n = Get(t, WeekYear)
	case "W", "WW":
		n = Get(t, WeekNumber)
	case "n", "nn":
		_, n = LocalWeek(t, l.Week().FirstDay, LeastDaysInFirstWeek)
	case "ii", "iiii":
		if n, _ = LocalWeek(t, l.Week().FirstDay, LeastDaysInFirstWeek); token == "ii" {
			n %= 100
		}
	case "o", "ooo":
		n = t.YearDay()
	case "q", "qq":
		n = (int(t.Month()) + 2) / 3
	case "X":
		n = int(t.Unix())
	case "x":
		n = int(t.UnixMilli())
	default:
		return "", false
	}
	return pad(n, len(token)), true
}

// LeastDaysInFirstWeek is what n8n takes for every locale, as its Node.js no longer tells.
const LeastDaysInFirstWeek = 4

func zoneToken(t time.Time, token string, l *locale.Locale) (string, bool) {
	switch {
	case token == "Z":
		return narrowOffset(Offset(t)), true
	case token == "ZZ":
		return paddedOffset(Offset(t), ":"), true
	case token == "ZZZ":
		return paddedOffset(Offset(t), ""), true
	case token == "z", IsFixed(t.Location()) && (token == "ZZZZ" || token == "ZZZZZ"):
		return t.Location().String(), true
	case token == "ZZZZ":
		return l.ZoneName(t, short), true
	case token == "ZZZZZ":
		return l.ZoneName(t, long), true
	}
	return "", false
}
