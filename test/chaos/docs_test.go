package chaos

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

func TestEachDocumentedFaultHasATest(t *testing.T) {
	read := func(path string) string {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		return string(text)
	}
	var tests strings.Builder
	files, _ := filepath.Glob("../*/*_test.go") // the pattern is valid
	for _, file := range files {
		tests.WriteString(read(file))
	}
	_, section, _ := strings.Cut(read("../../docs/operations.md"), "## What survives which fault")
	section, _, _ = strings.Cut(section, "\n## ")
	rows := regexp.MustCompile(`(?m)^\| .*`).FindAllString(section, -1)
	if len(rows) < 2 {
		t.Fatal("the table of faults is gone")
	}
	for _, row := range rows[1:] {
		names := regexp.MustCompile("`(Test\\w+)`").FindAllStringSubmatch(row, -1)
		if names == nil {
			t.Errorf("no test is named in %.50s", row)
		}
		for _, name := range names {
			if !strings.Contains(tests.String(), "func "+name[1]+"(") {
				t.Errorf("there is no %s", name[1])
			}
		}
	}
}
