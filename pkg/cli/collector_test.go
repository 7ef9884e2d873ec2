package cli

import "testing"

func TestOnlyALastingLoadGathersMoreGarbage(t *testing.T) {
	const megabyte = 1 << 20
	for _, test := range []struct {
		name                          string
		memory, live, looks, headroom int
	}{
		{"a burst", 8192, 128, 1, 128},
		{"a lasting load", 8192, 64, sustainedFrom, 192},
		{"a lasting load on a large heap", 8192, 192, sustainedFrom, 384},
		{"a lasting load on a small heap", 8192, 8, sustainedFrom, 128},
		{"a lasting load with little memory", 1024, 128, sustainedFrom, 128},
		{"a heap past all headroom", 8192, 2048, sustainedFrom, 1024},
	} {
		if got := test.live * busyPace(test.memory*megabyte, test.live*megabyte, test.looks) / 100; got != test.headroom {
			t.Errorf("%s: %d MiB of garbage, want %d", test.name, got, test.headroom)
		}
	}
}
