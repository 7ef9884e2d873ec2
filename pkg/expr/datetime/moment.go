package datetime

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
)

// momentToken matches one piece of a Moment.js format, which version 1 of the Date & Time node and the Schedule Trigger use.
var momentToken = lazyPatterns(`(?s)(\[[^\[\]]*\]|\\.|LTS|LT|L{1,4}|l{1,4}|[MQdwW]o|DDDo|Do|M{1,4}|D{1,4}|d{1,4}|Y{4,6}|YY?|gggg|gg|GGGG|GG|` +
	`N{1,5}|y{1,4}|ww?|WW?|hh?|HH?|kk?|mm?|ss?|S{1,9}|zz?|ZZ?|.).*`)

var momentPresets = map[string]string{
	"LT": "h:mm A", "LTS": "h:mm:ss A",
	"L": "MM/DD/YYYY", "LL": "MMMM D, YYYY", "LLL": "MMMM D, YYYY h:mm A", "LLLL": "dddd, MMMM D, YYYY h:mm A",
	"l": "M/D/YYYY", "ll": "MMM D, YYYY", "lll": "MMM D, YYYY h:mm A", "llll": "ddd, MMM D, YYYY h:mm A",
}

// momentLayouts are the tokens that Go's own layouts can write.
var momentLayouts = map[string]string{
	"YYYY": "2006", "YY": "06", "Y": "2006", "MMMM": "January", "MMM": "Jan", "MM": "01", "M": "1",
	"DDDD": "002", "DD": "02", "D": "2", "dddd": "Monday", "ddd": "Mon", "HH": "15", "hh": "03", "h": "3",
	"mm": "04", "m": "4", "ss": "05", "s": "5", "A": "PM", "a": "pm", "Z": "-07:00", "ZZ": "-0700", "z": "MST", "zz": "MST",
}

func splitMoment(format string) []token {
	var tokens []token
	for format != "" {
		// No token is longer than its brackets, so the pattern need not see the whole rest.
		window := max(16, strings.IndexByte(format[:min(len(format), maxFormatLength)], ']')+1)
		text := momentToken()[0].FindStringSubmatch(format[:min(len(format), window)])[1]
		format = format[len(text):]
		switch {
		case momentPresets[text] != "":
			tokens = append(tokens, splitMoment(momentPresets[text])...)
		case len(text) > 1 && text[0] == '[':
			tokens = append(tokens, token{text[1 : len(text)-1], true})
		case text[0] == '\\':
			tokens = append(tokens, token{text[1:], true})
		default:
			tokens = append(tokens, token{text, false})
		}
	}
	return tokens
}

// FormatMoment writes t in English with Moment.js's tokens, such as "MMMM Do YYYY".
func FormatMoment(t time.Time, format string) string {
	var out strings.Builder
	for _, token := range splitMoment(format) {
		if token.literal {
			out.WriteString(token.text)
		} else {
			out.WriteString(momentText(t, token.text))
		}
	}
	return out.String()
}

func momentText(t time.Time, token string) string {
	if layout, ok := momentLayouts[token]; ok {
		return t.Format(layout)
	}
	if base, ok := strings.CutSuffix(token, "o"); ok && base != "" {
		return withOrdinalSuffix(number(momentText(t, base)))
	}
	const sunday = 7
	localYear, localWeek := LocalWeek(t, sunday, 1)
	var n int
	switch token[0] {
	case 'S':
		return t.Format(".000000000")[1 : 1+len(token)]
	case 'N':
		return "AD"
	case 'D':
		return strconv.Itoa(t.YearDay())
	case 'd', 'e':
		if token == "dd" {
			return t.Weekday().String()[:2]
		}
		n = int(t.Weekday())
	case 'E':
		n = Get(t, Weekday)
	case 'Y', 'y':
		n = t.Year()
	case 'Q':
		n = (int(t.Month()) + 2) / 3
	case 'w':
		n = localWeek
	case 'W':
		n = Get(t, WeekNumber)
	case 'g', 'G':
		if n = localYear; token[0] == 'G' {
			n = Get(t, WeekYear)
		}
		if len(token) == 1 {
			return token
		}
		return pad(n, 4)[4-len(token):]
	case 'H':
		n = t.Hour()
	case 'k':
		n = (t.Hour()+23)%24 + 1
	case 'X':
		n = int(t.Unix())
	case 'x':
		n = int(t.UnixMilli())
	default:
		return token
	}
	return pad(n, len(token))
}

func withOrdinalSuffix(n int) string {
	if last := n % 10; last >= 1 && last <= 3 && n/10%10 != 1 {
		return strconv.Itoa(n) + [...]string{1: "st", 2: "nd", 3: "rd"}[last]
	}
	return strconv.Itoa(n) + "th"
}

// momentCaptures pairs the start of a Moment.js token with what it reads. Longer tokens come first.
var momentCaptures = sync.OnceValue(func() []momentCapture {
	compile := func(prefixes string, c capture) momentCapture {
		return momentCapture{strings.Fields(prefixes), regexp.MustCompile("(?i)" + c.pattern), c.store}
	}
	year := func(field Field) func(*scanned, string) {
		return func(s *scanned, text string) { s.fields[field] = fullYear(number(text), 68) }
	}
	luxon := func(token string) capture {
		c, _ := numberCapture(token)
		return c
	}
	return []momentCapture{
		compile("YYY", capture{`\d{1,4}`, year(Year)}),
		compile("YY", capture{`\d\d?`, year(Year)}),
		compile("Y", luxon("y")),
		compile("GG", capture{`\d{1,4}`, year(WeekYear)}),
		compile("MMM", capture{`(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*`, func(s *scanned, text string) {
			s.fields[Month] = monthNumber(text)
		}}),
		compile("dd", capture{`(?:mo|tu|we|th|fr|sa|su)[a-z]*`, func(*scanned, string) {}}),
		compile("a A", capture{`[ap]\.?m?`, func(s *scanned, text string) {
			s.hasHalf, s.afterNoon = true, strings.EqualFold(text[:1], "p")
		}}),
		compile("Z", capture{`Z|[+-]\d\d(?::?\d\d)?`, storeOffset}),
		compile("M", luxon("M")), compile("Q", luxon("q")), compile("W", luxon("W")), compile("E", luxon("E")),
		compile("DDD", luxon("o")), compile("D", luxon("d")), compile("H k h", luxon("H")),
		compile("m", luxon("m")), compile("s", luxon("s")), compile("S", luxon("u")),
	}
})

type momentCapture struct {
	prefixes []string
	pattern  *regexp.Regexp
	store    func(*scanned, string)
}

// Moment reads text by a Moment.js format. Like Moment.js it is forgiving: it
// skips what lies between the fields, and the text may end early.
func (r Reader) Moment(text, format string) (time.Time, error) {
	if scale, ok := map[string]float64{"X": 1000, "x": 1}[format]; ok {
		n, err := strconv.ParseFloat(text, 64)
		if err != nil {
			return time.Time{}, unparsable(text, "format "+format)
		}
		return FromMillis(n*scale, r.Zone)
	}
	found, rest := scanned{fields: Fields{}}, text
	for _, t := range splitMoment(format) {
		at := slices.IndexFunc(momentCaptures(), func(c momentCapture) bool {
			return slices.ContainsFunc(c.prefixes, func(prefix string) bool { return strings.HasPrefix(t.text, prefix) })
		})
		if t.literal || at < 0 {
			rest = strings.TrimPrefix(rest, t.text)
		} else if span := momentCaptures()[at].pattern.FindStringIndex(rest); span != nil {
			momentCaptures()[at].store(&found, rest[span[0]:span[1]])
			rest = rest[span[1]:]
		}
	}
	if len(found.fields) == 0 {
		return time.Time{}, unparsable(text, "format "+format)
	}
	if found.hasHalf && found.fields[Hour] <= 12 {
		found.fields[Hour] = onClock24(found.fields[Hour], found.afterNoon)
	}
	return r.fromFieldsIn(found.fields, nil, found.offset)
}
