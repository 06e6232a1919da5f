package main

import (
	"cmp"
	"fmt"
	"runtime"
	"runtime/debug"
)

// release is the name of this release, which the Makefile sets through the linker.
var release string

// version returns the line that --version prints.
func version() string {
	name := release
	if info, ok := debug.ReadBuildInfo(); ok && name == "" {
		name = info.Main.Version
	}
	return fmt.Sprintf("scrollback %s %s/%s %s", cmp.Or(name, "(devel)"), runtime.GOOS, runtime.GOARCH, runtime.Version())
}
