//go:build faults && linux

package faults

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// The tracer uses seccomp's user notifications; see seccomp_unotify(2). A filter
// suspends each call in systemCalls, in every thread and child process, until the
// tracer answers. Unlike ptrace, it needs no privilege and no knowledge of registers.

// A request is the kernel's struct seccomp_notif: a call that waits for an answer.
type request struct {
	id     uint64
	thread uint32
	_      uint32 // flags
	number int32
	_      uint32 // architecture
	_      uint64 // instruction pointer
	args   [6]uint64
}

// A response is the kernel's struct seccomp_notif_resp.
type response struct {
	id           uint64
	_            int64 // the result of a call that succeeds
	negatedErrno int32
	flags        uint32
}

// A verdict says what becomes of an operation. The zero value lets it happen.
type verdict struct {
	skip  bool          // the kernel does not carry it out
	errno syscall.Errno // what a skipped operation returns; 0 is success
}

// trace runs cmd, and asks judge about each operation on a file in or below dir.
// The operation waits while judge runs, and so does every later one. Trace returns
// once the program and all of its children have ended.
func trace(cmd *exec.Cmd, dir string, judge func(operation) verdict) (outcome, error) {
	var output bytes.Buffer
	listener, err := startUnderFilter(cmd, &output)
	if err != nil {
		return outcome{}, fmt.Errorf("cannot trace: %w\n%s", err, &output)
	}
	defer listener.Close()

	ended := make(chan struct{})
	go func() {
		_ = cmd.Wait() // the outcome has the exit status
		close(ended)
	}()
	err = serve(listener, func(op operation) verdict {
		if op.path != dir && !strings.HasPrefix(op.path, dir+"/") {
			return verdict{}
		}
		return judge(op)
	})
	if err != nil {
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) // the whole process group, if any of it is left
	}
	<-ended
	return outcome{status: cmd.ProcessState.ExitCode(), output: output.String()}, err
}

// serve answers requests until no process is left under the filter, or patience runs out.
func serve(listener *os.File, judge func(operation) verdict) error {
	fd := listener.Fd()
	// Running the tracer on the caller's processor is quicker. Linux before 6.6 refuses.
	_ = unix.IoctlSetInt(int(fd), unix.SECCOMP_IOCTL_NOTIF_SET_FLAGS, unix.SECCOMP_USER_NOTIF_FD_SYNC_WAKE_UP)

	for deadline := time.Now().Add(*patience); time.Now().Before(deadline); {
		ready := []unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}
		if _, err := unix.Poll(ready, 1000); err != nil && !errors.Is(err, unix.EINTR) {
			return err
		}
		if ready[0].Revents&unix.POLLHUP != 0 {
			return nil
		}
		if ready[0].Revents&unix.POLLIN == 0 {
			continue
		}
		var call request
		err := ioctl(fd, unix.SECCOMP_IOCTL_NOTIF_RECV, &call)
		if err == nil {
			err = ioctl(fd, unix.SECCOMP_IOCTL_NOTIF_SEND, judge(call.operation()).responseTo(call))
		}
		// ENOENT means that a signal took the caller away. If it lives, it makes the call again.
		if err != nil && !errors.Is(err, unix.ENOENT) {
			return err
		}
	}
	return fmt.Errorf("the run hung: it had not ended after %v", *patience)
}

func (v verdict) responseTo(call request) *response {
	if v.skip {
		return &response{id: call.id, negatedErrno: -int32(v.errno)}
	}
	return &response{id: call.id, flags: unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE}
}

// ioctl makes a request that takes a pointer, and repeats it if a signal interrupts it.
func ioctl[T any](fd, command uintptr, argument *T) error {
	for {
		_, _, errno := unix.Syscall(unix.SYS_IOCTL, fd, command, uintptr(unsafe.Pointer(argument)))
		if errno == 0 {
			return nil
		}
		if errno != unix.EINTR {
			return errno
		}
	}
}

// startUnderFilter starts cmd in a process group of its own, and returns the filter's listener.
// Go cannot run code between fork and exec, so the test binary goes in between as a launcher.
func startUnderFilter(cmd *exec.Cmd, output io.Writer) (*os.File, error) {
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	ours := os.NewFile(uintptr(pair[0]), "tracer")
	defer ours.Close()
	theirs := os.NewFile(uintptr(pair[1]), "launcher")

	cmd.Args = append([]string{"launcher", cmd.Path}, cmd.Args[1:]...)
	cmd.Path = "/proc/self/exe"
	cmd.Env = append(cmd.Env, roleVariable+"="+roleLauncher)
	cmd.ExtraFiles = []*os.File{theirs}
	cmd.Stdout = output
	cmd.Stderr = output
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.WaitDelay = 10 * time.Second
	if err := errors.Join(cmd.Start(), theirs.Close()); err != nil {
		return nil, err
	}
	listener, err := receiveFile(pair[0])
	if err != nil {
		return nil, errors.Join(err, cmd.Wait())
	}
	return listener, nil
}

// receiveFile returns the descriptor that the launcher sends over a socket.
func receiveFile(socket int) (*os.File, error) {
	control := make([]byte, unix.CmsgSpace(4))
	_, size, _, _, err := unix.Recvmsg(socket, make([]byte, 1), control, unix.MSG_CMSG_CLOEXEC)
	if err != nil {
		return nil, err
	}
	messages, err := unix.ParseSocketControlMessage(control[:size])
	if err != nil || len(messages) == 0 {
		return nil, errors.Join(errors.New("the launcher sent no listener"), err)
	}
	fds, err := unix.ParseUnixRights(&messages[0])
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(fds[0]), "listener"), nil
}

// execUnderFilter is the launcher. It installs the filter, sends the listener to
// the tracer, and replaces itself with a program. It returns only if it fails.
func execUnderFilter(args []string) error {
	const socket = 3 // the first of exec.Cmd's ExtraFiles
	unix.CloseOnExec(socket)
	if err := os.Unsetenv(roleVariable); err != nil {
		return err
	}
	runtime.LockOSThread() // a filter belongs to the thread that installs it
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return err
	}
	filter := filterProgram()
	program := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	// Without the second flag, the signals of Go's scheduler would restart calls that were already judged.
	const flags = unix.SECCOMP_FILTER_FLAG_NEW_LISTENER | unix.SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV
	listener, _, errno := unix.Syscall(
		unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, flags, uintptr(unsafe.Pointer(&program)))
	if errno != 0 {
		return fmt.Errorf("seccomp, which must be that of Linux 5.19 or later: %w", errno)
	}
	if err := unix.Sendmsg(socket, []byte{0}, unix.UnixRights(int(listener)), nil, 0); err != nil {
		return err
	}
	return syscall.Exec(args[0], args, os.Environ())
}

// filterProgram returns a BPF program that sends the calls in systemCalls to the tracer.
func filterProgram() []unix.SockFilter {
	const (
		load        = unix.BPF_LD | unix.BPF_W | unix.BPF_ABS
		jumpIfEqual = unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K
		jumpIfSet   = unix.BPF_JMP | unix.BPF_JSET | unix.BPF_K
		give        = unix.BPF_RET | unix.BPF_K

		numberOffset    = 0        // in struct seccomp_data
		mmapFlagsOffset = 16 + 3*8 // the low half of the fourth argument
	)
	allow := unix.SockFilter{Code: give, K: unix.SECCOMP_RET_ALLOW}
	notify := unix.SockFilter{Code: give, K: unix.SECCOMP_RET_USER_NOTIF}

	// Jt and Jf count the instructions to skip. Most mappings are of memory, not of a file.
	program := []unix.SockFilter{
		{Code: load, K: numberOffset},
		{Code: jumpIfEqual, K: unix.SYS_MMAP, Jf: 4},
		{Code: load, K: mmapFlagsOffset},
		{Code: jumpIfSet, K: unix.MAP_ANONYMOUS, Jf: 1},
		allow,
		notify,
	}
	for number := range systemCalls {
		program = append(program, unix.SockFilter{Code: jumpIfEqual, K: uint32(number), Jf: 1}, notify)
	}
	return append(program, allow)
}
