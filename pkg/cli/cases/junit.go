package cases

import (
	"encoding/xml"
	"path/filepath"
	"slices"
)

// The JUnit format, with a suite for each file. It has no times, so that the same cases give the same bytes.
type (
	junitCounts struct {
		Tests    int `xml:"tests,attr"`
		Failures int `xml:"failures,attr"`
		Skipped  int `xml:"skipped,attr"`
	}
	junitReport struct {
		XMLName xml.Name `xml:"testsuites"`
		junitCounts
		Suites []junitSuite `xml:"testsuite"`
	}
	junitSuite struct {
		Name string `xml:"name,attr"`
		junitCounts
		Cases []junitCase `xml:"testcase"`
	}
	junitCase struct {
		Name      string        `xml:"name,attr"`
		ClassName string        `xml:"classname,attr"`
		File      string        `xml:"file,attr"`
		Line      int           `xml:"line,attr"`
		Failure   *junitFailure `xml:"failure"`
		Skipped   *struct{}     `xml:"skipped"`
		Output    string        `xml:"system-out,omitempty"`
	}
	junitFailure struct {
		Message string `xml:"message,attr"`
		Text    string `xml:",chardata"`
	}
)

// JUnit returns the report as the XML that CI services show.
func (r Report) JUnit() ([]byte, error) {
	whole := junitReport{junitCounts: r.junitCounts()}
	for rest := r; len(rest) > 0; {
		count := slices.IndexFunc(rest, func(o *outcome) bool { return o.path != rest[0].path })
		if count < 0 {
			count = len(rest)
		}
		whole.Suites, rest = append(whole.Suites, rest[:count].junitSuite()), rest[count:]
	}
	encoded, err := xml.MarshalIndent(whole, "", "  ")
	return slices.Concat([]byte(xml.Header), encoded, []byte("\n")), err
}

func (r Report) junitCounts() junitCounts { return junitCounts{len(r), r.Failed(), r.skipped()} }

func (r Report) junitSuite() junitSuite {
	path := filepath.ToSlash(r[0].path)
	suite := junitSuite{Name: path, junitCounts: r.junitCounts()}
	for _, o := range r {
		c := junitCase{Name: o.Name, ClassName: path, File: path, Line: o.Line}
		switch {
		case o.skipped:
			c.Skipped = &struct{}{}
		case o.problems != nil:
			c.Failure = &junitFailure{o.problems[0], o.text()}
		default:
			c.Output = o.text()
		}
		suite.Cases = append(suite.Cases, c)
	}
	return suite
}
