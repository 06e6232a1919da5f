package osutil

import (
	"bytes"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

func startOfProcess(pid int) (ProcessStart, error) {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	if err != nil {
		return ProcessStart{}, err
	}
	// The fields are counted from the end of the command's name, which may hold spaces.
	const stateField, startField = 0, 19
	fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
	if len(fields) <= startField || fields[stateField] == "Z" {
		return ProcessStart{}, ErrNoProcess
	}
	ticks, err := strconv.ParseInt(fields[startField], 10, 64)
	if err != nil {
		return ProcessStart{}, err
	}
	const tick = 10 * time.Millisecond // on every architecture that Go supports
	boot, err := BootTime()
	return ProcessStart{Time: boot.Add(time.Duration(ticks) * tick), Ticks: fields[startField]}, err
}

// BootTime returns when the system started.
func BootTime() (time.Time, error) {
	var uptime unix.Timespec
	err := unix.ClockGettime(unix.CLOCK_BOOTTIME, &uptime)
	return time.Now().Add(-time.Duration(uptime.Nano())), err
}

// PIDNamespace names the set of processes whose ids this one can see, such as a container's. It is empty if unknown.
func PIDNamespace() string {
	name, _ := os.Readlink("/proc/self/ns/pid")
	return name
}
