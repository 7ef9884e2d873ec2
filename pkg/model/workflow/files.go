package workflow

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// Files returns the JSON files in and below a folder, in lexical order and
// without hidden ones. Any other path is returned as it is, to be read or to fail then.
func Files(path string) ([]string, error) {
	files, err := FilesNamed(path, func(name string) bool { return strings.EqualFold(filepath.Ext(name), ".json") })
	if err == nil && files == nil {
		err = errors.New("the folder holds no .json file")
	}
	return files, err
}

// FilesNamed is Files for the names that a function takes, of which there may be none.
func FilesNamed(path string, takes func(name string) bool) ([]string, error) {
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		return []string{path}, nil
	}
	var files []string
	err := fs.WalkDir(os.DirFS(path), ".", func(name string, entry fs.DirEntry, err error) error {
		switch hidden := name != "." && strings.HasPrefix(entry.Name(), "."); {
		case hidden && entry.IsDir():
			return fs.SkipDir
		case !hidden && err == nil && !entry.IsDir() && takes(entry.Name()):
			files = append(files, filepath.Join(path, name))
		}
		return err
	})
	return files, err
}

// ReadFrom is ReadAll for a stream, of which it takes little more than the limit.
func ReadFrom(r io.Reader) ([]*Workflow, error) {
	data, err := io.ReadAll(io.LimitReader(r, MaxBytes+1))
	if err != nil {
		return nil, err
	}
	return ReadAll(data)
}
