package osutil

import (
	"os"
	"strconv"
	"syscall"
)

// backgroundNiceness is low enough to give way to a person's work, and not so
// low that a lock is held for long on a busy machine.
const backgroundNiceness = 10

// LowerOwnPriority makes this process give way to others for the rest of its
// life. Linux gives its disk reads a lower priority to match. Failure is ignored.
func LowerOwnPriority() {
	_ = syscall.Setpriority(syscall.PRIO_PROCESS, 0, backgroundNiceness)
	// On Linux, each thread has a priority of its own.
	threads, _ := os.ReadDir("/proc/self/task")
	for _, thread := range threads {
		if id, err := strconv.Atoi(thread.Name()); err == nil {
			_ = syscall.Setpriority(syscall.PRIO_PROCESS, id, backgroundNiceness)
		}
	}
}
