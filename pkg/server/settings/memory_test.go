package settings

import (
	"testing"

	"github.com/KimMachineGun/automemlimit/memlimit"
)

func TestMemory(t *testing.T) {
	const gib = 1 << 30
	for _, test := range []struct {
		name, value     string
		container, want int
	}{
		{want: 3 * gib},
		{container: 2 * gib, want: 2 * gib},
		{container: 64 * gib, want: 3 * gib},
		{name: "BELAY_MEMORY_LIMIT", value: "64GiB", container: 64 * gib, want: 64 * gib},
		{name: "BELAY_WORKER_MEMORY", value: "4GiB", want: 12 * gib},
		{name: "BELAY_MAX_EXECUTION_BYTES", value: "4GiB", container: 8 * gib, want: 8 * gib},
	} {
		s, err := Load(func(name string) string { return map[string]string{test.name: test.value}[name] })
		got := s.memoryWithin(func() (uint64, error) {
			if test.container == 0 {
				return 0, memlimit.ErrNoLimit
			}
			return uint64(test.container), nil
		})
		if err != nil || got != test.want {
			t.Errorf("%+v: got %d, %v", test, got, err)
		}
	}
}
