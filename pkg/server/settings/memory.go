package settings

import "github.com/KimMachineGun/automemlimit/memlimit"

// usualMemory is enough for the default limits.
const usualMemory = 3 << 30

// Memory returns the bytes that the process may use in all. Unless that is set,
// it is what the other limits need, or the container's limit if that is less.
// A larger container is not taken to be this process's alone.
func (s Settings) Memory() int { return s.memoryWithin(memlimit.FromCgroup) }

func (s Settings) memoryWithin(container func() (uint64, error)) int {
	if s.MemoryLimit > 0 {
		return s.MemoryLimit
	}
	limits := s.Limits
	needed := max(usualMemory, 3*s.WorkerMemory, 3*limits.ExecutionBytes, 8*limits.ScriptBytes, 8*limits.ResponseBytes, 16*limits.WebhookBytes)
	if limit, err := container(); err == nil && limit < uint64(needed) {
		return int(limit)
	}
	return needed
}
