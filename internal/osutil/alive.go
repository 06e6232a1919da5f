package osutil

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"strings"
	"syscall"
)

// ProcessAlive reports whether pid is still the process that began at start, which is in clock ticks since boot.
// If start is empty, or the system has no /proc, any process with that pid counts.
func ProcessAlive(pid int, start string) bool {
	if pid <= 0 || errors.Is(syscall.Kill(pid, 0), syscall.ESRCH) {
		return false
	}
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	if err != nil {
		return true
	}
	// The fields are counted from the end of the command's name, which may hold spaces.
	const stateField, startField = 0, 19
	fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
	if len(fields) <= startField || fields[stateField] == "Z" {
		return false
	}
	return start == "" || fields[startField] == start
}
