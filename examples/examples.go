// Package examples holds the example workflows and their inputs, for the demo and for tests.
package examples

import (
	"bytes"
	"embed"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/belay-engine/belay/internal/exampleapi"
)

//go:embed workflows inputs credentials.json
var files embed.FS

// Copy writes workflows/, inputs/ and credentials.json into a folder, for an API at another address than the usual one.
func Copy(folder, apiAddress string) error {
	return fs.WalkDir(files, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if entry.IsDir() {
			return os.MkdirAll(filepath.Join(folder, path), 0o755)
		}
		data, err := files.ReadFile(path)
		if err != nil {
			return err
		}
		return os.WriteFile(filepath.Join(folder, path), bytes.ReplaceAll(data, []byte(exampleapi.Address), []byte(apiAddress)), 0o644)
	})
}
