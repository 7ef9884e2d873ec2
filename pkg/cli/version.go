package cli

import (
	"cmp"
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/belay-engine/belay/pkg/store/streams"
)

// release is set by the linker, for `make dist` and the image.
var release string

// version names the build, and the stored format that decides whether a rollback is possible.
func version() string {
	var module string
	if build, ok := debug.ReadBuildInfo(); ok {
		module = build.Main.Version
	}
	return fmt.Sprintf("%s (data format %d, %s, %s/%s)",
		cmp.Or(release, module, "(devel)"), streams.Format, runtime.Version(), runtime.GOOS, runtime.GOARCH)
}
