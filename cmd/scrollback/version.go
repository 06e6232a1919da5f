package main

import (
	"cmp"
	"fmt"
	"runtime"
	"runtime/debug"
)

// release is set by the Makefile, through the linker.
var release string

func version() string {
	var fromBuild string
	if info, ok := debug.ReadBuildInfo(); ok && release == "" {
		fromBuild = info.Main.Version
	}
	return fmt.Sprintf("scrollback %s %s/%s %s", cmp.Or(release, fromBuild, "(devel)"), runtime.GOOS, runtime.GOARCH, runtime.Version())
}
