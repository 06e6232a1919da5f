package osutil

import (
	"os"
	"os/exec"
	"os/signal"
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

// Exec replaces this process with program, whose arguments include its name.
// It first sets the umask, which the program inherits. It returns only if it fails.
func Exec(program string, args []string, umask int) error {
	SetUmask(umask)
	return syscall.Exec(program, args, os.Environ())
}

// SurviveClosedPipes makes a write to a closed standard output return an error, where it would end the process.
func SurviveClosedPipes() {
	// Unlike ignoring the signal, catching it does not carry over to child processes.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
}

// SetUmask sets the permissions that new files lack, and returns the former value.
func SetUmask(mask int) int { return syscall.Umask(mask) }

// CutOffTerminal makes cmd start in a session of its own, where it has no
// terminal to prompt on. Cancelling cmd then ends its children too.
func CutOffTerminal(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM) }
}
