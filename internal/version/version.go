// Package version says which build of Sundown this is.
package version

import (
	"fmt"
	"runtime"
	"runtime/debug"
)

// release is set by the linker in `make dist` and `make image`.
var release string

// String returns the version, with the Go release and the platform.
func String() string {
	version := release
	// `go install` records the module's version by itself.
	if info, ok := debug.ReadBuildInfo(); ok && version == "" {
		version = info.Main.Version
	}
	return fmt.Sprintf("%s (%s, %s/%s)", version, runtime.Version(), runtime.GOOS, runtime.GOARCH)
}
