package expr

import (
	"regexp"
	"strings"
	"testing"
)

// These are Belay's own decisions; what it shares with n8n is in the conformance cases.
func TestDatesAndHelpers(t *testing.T) {
	for source, want := range map[string]string{
		`$now.toISO()`:                      `"2024-03-09T14:05:07.000Z"`,
		`DateTime.fromISO('10:30').toISO()`: `"2024-03-09T10:30:00.000Z"`,
		`DateTime.fromISO('2024-10-27T02:30', { zone: 'Europe/Berlin' }).offset`:                                           `120`,
		`[new Date(2024, 0, 1, 5).getTime(), new Date(0).getTimezoneOffset()]`:                                             `[1704085200000,0]`,
		`[true, '1970-01-02', 5].map(v => +new Date({ valueOf: () => v })).concat(+new Date(['1970-01-03']), Date.length)`: `[1,86400000,5,172800000,7]`,
		`'2024-03-09T14:05:07.000Z'.format('yyyy')`:                                                                        `"2024"`,
		`'2024-03-09T14:05:07.000Z'.hash().length`:                                                                         `32`,
		`[...new Map([['a', 1]]).keys()]`:                                                                                  `["a"]`,
		`(1234.5).toLocaleString(['yo', 'de'])`:                                                                            `"1.234,5"`,
		`Intl.NumberFormat.supportedLocalesOf(['yo', 'de-at'])`:                                                            `["de-AT"]`,
		`[JSON.parse('{"__proto__":{"a":1} }')].merge().a`:                                                                 `undefined`,
	} {
		got, err := Compile("{{ " + source + " }}").Eval(scopeOver(t, `{}`))
		if err != nil || shown(got) != want {
			t.Errorf("%s: got %s, %v; want %s", source, shown(got), err, want)
		}
	}
}

func TestWhatIsMissingFailsTheNodeByName(t *testing.T) {
	for source, want := range map[string]string{
		`(1).toLocaleString('yo-NG')`:                              `"yo-NG"`,
		`new Intl.DateTimeFormat('zu')`:                            `"zu"`,
		`$now.setLocale('lo').toFormat('LLLL')`:                    `"lo"`,
		`'a'.localeCompare('b', 'xx')`:                             `"xx"`,
		`new Date(0).toLocaleString('en', { calendar: 'hebrew' })`: `"hebrew"`,
		`new Intl.Segmenter()`:                                     `Intl.Segmenter`,
		`[1].chunk(-1)`:                                            `chunk()`,
		`(5).first()`:                                              `first()`,
	} {
		got, err := Compile("{{ " + source + " }}").Eval(scopeOver(t, `{}`))
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %s, %v; want an error with %s", source, shown(got), err, want)
		}
	}
}

func TestEveryHelperIsListed(t *testing.T) {
	listed := realms.catalog().helpers
	for _, kind := range []string{"array", "boolean", "date", "number", "object", "string"} {
		source, err := sources.ReadFile("js/methods_" + kind + ".js")
		if err != nil {
			t.Fatal(err)
		}
		table := helperTable.FindSubmatch(source)[1]
		for _, entry := range helperEntry.FindAllSubmatch(table, -1) {
			if listed[string(entry[1])] == "" {
				t.Errorf("the %s helper %s is not in helperNames, so no expression reaches it", kind, entry[1])
			}
		}
	}
}

var (
	helperTable = regexp.MustCompile(`(?s)const (?:helpers|onDateTimes) = \{\n(.*?)\n\};`)
	helperEntry = regexp.MustCompile(`(?m)^  (\w+)`)
)

func BenchmarkDatesAndHelpers(b *testing.B) {
	for name, source := range map[string]string{
		"luxon":    `DateTime.fromISO($json.at).plus({ days: 1 }).toFormat('yyyy-MM-dd')`,
		"helper":   `$json.name.toSnakeCase()`,
		"date":     `new Date($json.at).toLocaleString('de-DE', { timeZone: 'Europe/Berlin' })`,
		"number":   `$json.n.toLocaleString('de-DE', { style: 'currency', currency: 'EUR' })`,
		"compare":  `($json.name + Math.random()).localeCompare('b')`,
		"jmespath": `$jmespath($json, '{who: name}')`,
	} {
		b.Run(name, func(b *testing.B) {
			template, scope := Compile("{{ "+source+" }}"), scopeOver(b, `{"at": "2024-03-09T14:05:07Z", "name": "Net Total", "n": 1234.5}`)
			for b.Loop() {
				if got, err := template.Eval(scope); got == nil {
					b.Fatal(err)
				}
			}
		})
	}
}
