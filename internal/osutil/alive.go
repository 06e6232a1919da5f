package osutil

import (
	"errors"
	"syscall"
	"time"
)

// ErrNoProcess means that no running process has a given id.
var ErrNoProcess = errors.New("no such process")

// A ProcessStart says when a process began, which tells it from an earlier one that had its id.
type ProcessStart struct {
	Time time.Time
	// Ticks is the same moment in clock ticks since boot, which setting the clock does not change. Only Linux has it.
	Ticks string
}

// StartOfProcess returns when the process with that id began. It fails with ErrNoProcess if
// there is none, or if it has ended and is only waiting for its parent to notice.
func StartOfProcess(pid int) (ProcessStart, error) {
	if pid <= 0 || errors.Is(syscall.Kill(pid, 0), syscall.ESRCH) {
		return ProcessStart{}, ErrNoProcess
	}
	return startOfProcess(pid)
}

// RanSince reports whether the process with that id is running, and already was at a time. One that
// began later has only inherited the id. It fails if this system cannot tell.
func RanSince(pid int, at time.Time) (bool, error) {
	const slack = 2 * time.Second // some times are rounded, and clocks get adjusted
	start, err := StartOfProcess(pid)
	if errors.Is(err, ErrNoProcess) {
		return false, nil
	}
	return err == nil && !start.Time.After(at.Add(slack)), err
}
