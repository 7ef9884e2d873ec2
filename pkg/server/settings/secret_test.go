package settings_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/belay-engine/belay/pkg/server/settings"
)

func fileWith(t *testing.T, content string) string {
	path := filepath.Join(t.TempDir(), "secret")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestEachSecretCanComeFromAFile(t *testing.T) {
	const secret = "a-made-up-secret-that-is-long-enough"
	env := map[string]string{}
	for _, name := range settings.SecretNames() {
		env[name+"_FILE"] = fileWith(t, secret+name+"\r\n")
	}
	s, err := settings.Load(func(name string) string { return env[name] })
	if err != nil {
		t.Fatal(err)
	}
	for name, got := range map[string]string{
		"BELAY_API_KEY": s.APIKey, "BELAY_ENCRYPTION_KEY": s.EncryptionKey, "BELAY_ENCRYPTION_KEY_PREVIOUS": s.PreviousEncryptionKey,
		"BELAY_NATS_URL": s.NATS.URL, "BELAY_REDIS_URL": s.Redis.URL, "BELAY_N8N_API_KEY": s.N8N.APIKey,
	} {
		if got != secret+name {
			t.Errorf("%s is %q", name, got)
		}
	}
}

func TestAFileThatGivesNoSecretIsRefused(t *testing.T) {
	for want, env := range map[string]map[string]string{
		"not both":      {"BELAY_API_KEY": "made-up", "BELAY_API_KEY_FILE": fileWith(t, "made-up")},
		"is empty":      {"BELAY_ENCRYPTION_KEY_FILE": fileWith(t, "\n")},
		"_FILE: open":   {"BELAY_REDIS_URL_FILE": filepath.Join(t.TempDir(), "missing")},
		"32 characters": {"BELAY_API_KEY_FILE": fileWith(t, "made-up")},
		"larger than":   {"BELAY_API_KEY_FILE": fileWith(t, strings.Repeat("made-up", 10_000))},
	} {
		_, err := settings.Load(func(name string) string { return env[name] })
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "made-up") {
			t.Errorf("got %v, want %q and no secret", err, want)
		}
	}
}
