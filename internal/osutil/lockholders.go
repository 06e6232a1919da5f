package osutil

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
)

// A LockHolder is a process that holds an flock.
type LockHolder struct {
	PID       int
	Command   string // the program's name and its verb; later arguments may be private
	Suspended bool
}

// LockHolders lists the processes that hold an flock on path. It goes by
// /proc, and so finds none on a system that lacks it.
func LockHolders(path string) []LockHolder {
	var stat syscall.Stat_t
	if err := syscall.Stat(path, &stat); err != nil {
		return nil
	}
	table, err := os.ReadFile("/proc/locks")
	if err != nil {
		return nil
	}
	var holders []LockHolder
	for _, pid := range pidsLocking(string(table), stat.Ino) {
		holders = append(holders, LockHolder{PID: pid, Command: commandOf(pid), Suspended: isSuspended(pid)})
	}
	return holders
}

// pidsLocking finds an inode's holders in the text of /proc/locks, whose lines
// look like "1: FLOCK ADVISORY WRITE 4711 08:01:5678 0 EOF". It ignores the
// device, which some file systems report differently there than to stat.
func pidsLocking(table string, inode uint64) []int {
	var pids []int
	for line := range strings.Lines(table) {
		fields := strings.Fields(line)
		if len(fields) < 6 || fields[1] != "FLOCK" || !strings.HasSuffix(fields[5], fmt.Sprintf(":%d", inode)) {
			continue
		}
		if pid, err := strconv.Atoi(fields[4]); err == nil && pid > 0 && !slices.Contains(pids, pid) {
			pids = append(pids, pid)
		}
	}
	return pids
}

// commandOf returns a process's program name, and its first argument if that is a plain word.
func commandOf(pid int) string {
	data, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid)) // the process may have ended
	program, rest, found := strings.Cut(string(data), "\x00")
	if !found {
		return ""
	}
	verb, _, _ := strings.Cut(rest, "\x00")
	if verb == "" || strings.Trim(verb, "abcdefghijklmnopqrstuvwxyz_") != "" {
		return filepath.Base(program)
	}
	return filepath.Base(program) + " " + verb
}

func isSuspended(pid int) bool {
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid)) // the process may have ended
	// The state follows the command's name, which is in parentheses and may hold anything.
	afterName := stat[bytes.LastIndexByte(stat, ')')+1:]
	return bytes.HasPrefix(afterName, []byte(" T"))
}
