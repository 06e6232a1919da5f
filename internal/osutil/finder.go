package osutil

import "strings"

// IsFinderFile reports whether name is that of a file in which macOS keeps notes of its own: .DS_Store
// for a folder's window, or ._NAME for the attributes of NAME on a disk that has no place for them.
// They turn up on any system that shares a disk with a Mac, or unpacks an archive made on one.
func IsFinderFile(name string) bool { return name == ".DS_Store" || strings.HasPrefix(name, "._") }
