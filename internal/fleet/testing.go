package fleet

import "testing"

// ForTest returns a fleet that ends with the test, and shows its logs if that failed.
func ForTest(t testing.TB) *Fleet {
	f := &Fleet{Dir: t.TempDir()}
	t.Cleanup(func() {
		f.Close()
		if t.Failed() {
			for _, p := range f.Processes {
				t.Logf("the log of %s ends:\n%s", p.Name, p.LogTail())
			}
		}
	})
	return f
}
