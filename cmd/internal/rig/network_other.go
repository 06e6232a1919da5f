//go:build !linux

package rig

import (
	"errors"
	"os/exec"
)

var errNeedsLinux = errors.New("the real clients run only in a Linux network namespace")

func runIsolated(*exec.Cmd) error { return errNeedsLinux }

func enableLoopback() error { return errNeedsLinux }
