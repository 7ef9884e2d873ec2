package labels

import (
	"bytes"
	"encoding/base64"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/belay-engine/belay/internal/testbed"
)

// spellings returns a text as it is, and as it stands inside base64 at each of the three offsets.
func spellings(text string) [][]byte {
	all := [][]byte{[]byte(text)}
	for offset := range 3 {
		inner := text[offset:]
		all = append(all, base64.RawStdEncoding.AppendEncode(nil, []byte(inner[:len(inner)/3*3])))
	}
	return all
}

// files returns every file of the stores. The schedulers' indexes have no names, and are found among this process's open files.
func (r *rig) files() map[string]string {
	files := map[string]string{}
	for _, folder := range r.folders {
		_ = filepath.WalkDir(folder, func(path string, entry fs.DirEntry, err error) error { // files come and go
			if err == nil && !entry.IsDir() {
				files[strings.TrimPrefix(path, filepath.Dir(folder))] = path
			}
			return nil
		})
	}
	for _, path := range must(filepath.Glob("/proc/self/fd/*")) {
		if name, _ := os.Readlink(path); strings.Contains(name, "belay-index-") {
			files[name] = path
		}
	}
	return files
}

// holding returns the names of the files that hold a text.
func (r *rig) holding(text string) string {
	var names []string
	for name, path := range r.files() {
		content, _ := os.ReadFile(path) // it may be gone
		if slices.ContainsFunc(spellings(text), func(spelling []byte) bool { return bytes.Contains(content, spelling) }) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return strings.Join(names, " ")
}

// liesIn proves that the search can find the text where it is expected.
func (r *rig) liesIn(text string, places ...string) {
	r.Helper()
	testbed.Eventually(r, "the marker to be in "+strings.Join(places, ", "), func() bool {
		found := r.holding(text)
		return !slices.ContainsFunc(places, func(place string) bool { return !strings.Contains(found, place) })
	})
}

func (r *rig) ledgerFile() string {
	if r.redis == nil {
		return "ledger.db"
	}
	return "appendonly"
}
