package settings

import (
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
)

// FileSuffix ends the variable that names a file with a secret variable's value.
const FileSuffix = "_FILE"

// longestSecret ends the reading of a path that names something else, such as a device.
const longestSecret = 64 << 10

// SecretNames lists the variables that hold a key or a password.
func SecretNames() []string {
	return []string{"BELAY_API_KEY", "BELAY_ENCRYPTION_KEY", "BELAY_ENCRYPTION_KEY_PREVIOUS", "BELAY_NATS_URL", "BELAY_REDIS_URL", "BELAY_N8N_API_KEY"}
}

// Read returns a variable without the spaces around it. A secret one may come from a file.
func Read(getenv func(string) string, name string) (string, error) {
	text, path := strings.TrimSpace(getenv(name)), getenv(name+FileSuffix)
	switch {
	case path == "" || !slices.Contains(SecretNames(), name):
		return text, nil
	case text != "":
		return "", fmt.Errorf("%s: set it or %s, not both", name, name+FileSuffix)
	}
	text, err := readSecret(path)
	if err != nil {
		return "", fmt.Errorf("%s: %w", name+FileSuffix, err)
	}
	return text, nil
}

// readSecret refuses an empty file: taken for unset, it would have `serve` make a key of its own.
func readSecret(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	content, err := io.ReadAll(io.LimitReader(file, longestSecret+1))
	if err != nil {
		return "", err
	}
	if len(content) > longestSecret {
		return "", fmt.Errorf("%s is larger than the limit of %d bytes", path, longestSecret)
	}
	text := strings.TrimSpace(string(content))
	if text == "" {
		return "", fmt.Errorf("%s is empty", path)
	}
	return text, nil
}
