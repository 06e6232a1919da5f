package osutil

import (
	"time"

	"golang.org/x/sys/unix"
)

func startOfProcess(pid int) (ProcessStart, error) {
	info, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	if err != nil {
		return ProcessStart{}, err
	}
	const zombie = 5 // SZOMB in sys/proc.h
	if info.Proc.P_stat == zombie {
		return ProcessStart{}, ErrNoProcess
	}
	return ProcessStart{Time: time.Unix(info.Proc.P_starttime.Unix())}, nil
}

// BootTime returns when the system started.
func BootTime() (time.Time, error) {
	boot, err := unix.SysctlTimeval("kern.boottime")
	if err != nil {
		return time.Time{}, err
	}
	return time.Unix(boot.Unix()), nil
}

// PIDNamespace is empty, since macOS has one set of process ids.
func PIDNamespace() string { return "" }
