// Package osutil holds the calls that depend on the operating system, so that
// no other package needs to know which one it runs on.
package osutil
