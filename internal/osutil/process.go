package osutil

import (
	"os"
	"syscall"
)

// Detach starts this program again with args, in a session of its own and at
// low priority, so that whoever started this process neither waits for it nor
// kills it. Its output goes nowhere. It inherits standard input if keepInput is set.
func Detach(args []string, keepInput bool) error {
	program, err := os.Executable()
	if err != nil {
		return err
	}
	null, err := syscall.Open(os.DevNull, syscall.O_RDWR|syscall.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer func() { _ = syscall.Close(null) }() // nothing was written
	files := []uintptr{uintptr(null), uintptr(null), uintptr(null)}
	if keepInput {
		files[0] = uintptr(syscall.Stdin)
	}
	attributes := &syscall.ProcAttr{Env: os.Environ(), Files: files, Sys: &syscall.SysProcAttr{Setsid: true}}
	pid, err := syscall.ForkExec(program, append([]string{os.Args[0]}, args...), attributes)
	if err != nil {
		return err
	}
	_ = syscall.Setpriority(syscall.PRIO_PGRP, pid, 10) // not every sandbox allows it
	return nil
}

// SetUmask sets the permissions that new files lack, and returns the former value.
func SetUmask(mask int) int { return syscall.Umask(mask) }
