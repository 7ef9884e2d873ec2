// Package locale writes dates, numbers and lists, and orders text, as JavaScript's Intl does in n8n.
//
// It looks up layouts that were observed in Node.js (see data/README.md). A
// locale or an option without data is an error, never another locale's answer.
// A locale's data is read on its first use.
package locale

import (
	"cmp"
	"compress/gzip"
	"embed"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"sync"

	"golang.org/x/text/language"
)

// Default is the locale of a script that names none.
const Default = "en-US"

// ErrUnsupported marks what Node.js can do and Belay cannot. Any other error is bad input.
var ErrUnsupported = errors.New("is not supported")

//go:embed data/*.tsv.gz
var files embed.FS

// facts are the lines of one data file. They never change once read.
type facts map[string]string

// tables holds a loader for each data file, by the file's name.
var tables = sync.OnceValue(func() map[string]func() facts {
	paths, _ := fs.Glob(files, "data/*")
	loaders := make(map[string]func() facts, len(paths))
	for _, path := range paths {
		name := strings.TrimSuffix(strings.TrimPrefix(path, "data/"), ".tsv.gz")
		loaders[name] = sync.OnceValue(func() facts { return mustRead(path) })
	}
	return loaders
})

// mustRead panics only if the program was built with a damaged data file.
func mustRead(path string) facts {
	file, err := files.Open(path)
	if err != nil {
		panic(err)
	}
	reader, err := gzip.NewReader(file)
	if err != nil {
		panic(err)
	}
	text, err := io.ReadAll(reader)
	if err != nil {
		panic(err)
	}
	table := facts{}
	for line := range strings.Lines(string(text)) {
		key, value, _ := strings.Cut(strings.TrimSuffix(line, "\n"), "\t")
		table[key] = value
	}
	return table
}

// Locale is a language as it is written in one region. It is safe for concurrent use.
type Locale struct {
	tag      language.Tag
	language string
	// base is read only when a fact is needed, which a numeric date format never does.
	base     func() facts
	regional facts
	// calendar and numbering are set if they were asked for.
	calendar, numbering string
}

// Supported lists the languages and regions that have data.
func Supported() []string {
	names := slices.Sorted(maps.Keys(tables()))
	return slices.DeleteFunc(names, func(name string) bool { return name == zonesTable })
}

// English returns the default locale.
func English() *Locale {
	return &Locale{tag: language.AmericanEnglish, language: "en", base: tables()["en"]}
}

// Find returns the locale of a BCP 47 tag. A region without conventions of its own gets its language's.
func Find(name string) (*Locale, error) {
	if name == "" || name == "default" || name == Default {
		return English(), nil
	}
	tag, err := language.Parse(name)
	if _, unknown := errors.AsType[language.ValueError](err); err != nil && !unknown || strings.Contains(name, "_") {
		return nil, fmt.Errorf("%.40q is not a locale tag such as en-US", name)
	}
	unsupported := fmt.Errorf("the locale %.40q %w", name, ErrUnsupported)
	base, script, region := tag.Raw()
	l := &Locale{tag: tag, language: base.String()}
	if l.language == "no" {
		l.language = "nb"
	}
	table := l.language
	usual, _ := language.Make(l.language + "-" + region.String()).Script()
	if script != (language.Script{}) && script != usual {
		table += "-" + script.String()
	}
	if l.base = tables()[table]; l.base == nil {
		return nil, unsupported
	}
	plain, _ := language.Make(table).Script()
	if load := tables()[table+"-"+region.String()]; load != nil {
		l.regional = load()
	} else if cmp.Or(script, usual) != plain || slices.Contains(strings.Fields(l.base()["regions"]), region.String()) {
		return nil, unsupported
	}
	return l.in(tag.TypeForKey("ca"), tag.TypeForKey("nu"))
}

// String returns the locale's tag in its usual spelling.
func (l *Locale) String() string { return l.tag.String() }

// IsEnglish reports whether the language is English, in any region.
func (l *Locale) IsEnglish() bool { return l.language == "en" }

// fact returns the value under a key's parts, or "".
func (l *Locale) fact(key ...string) string {
	joined := strings.Join(key, "/")
	for _, system := range [...]string{l.calendar, l.numbering} {
		if system == "" {
			continue
		}
		if value, ok := l.find(system + "/" + joined); ok {
			return value
		}
	}
	value, _ := l.find(joined)
	return value
}

func (l *Locale) find(key string) (value string, ok bool) {
	if value, ok = l.regional[key]; !ok {
		value, ok = l.base()[key]
	}
	return value, ok
}

// choice is an option's name, its value, and the values that it may have besides none.
type choice struct{ name, value, allowed string }

func checkChoices(choices ...choice) error {
	for _, c := range choices {
		if c.value != "" && !slices.Contains(strings.Fields(c.allowed), c.value) {
			return fmt.Errorf("the option %s cannot be %.40q; it takes %s", c.name, c.value, strings.ReplaceAll(c.allowed, " ", ", "))
		}
	}
	return nil
}

const widths = "long short narrow"
