package badgerfiles

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime/debug"
	"strings"
	"syscall"

	"scrollback/internal/osutil"
)

// A failure to read is not damage: the same file may read well a minute later.
// The functions here tell the two apart, since only damage may start a salvage.

// ErrBroken means that Badger's own files were read, and are damaged.
var ErrBroken = errors.New("the object store is broken")

// errUnreadable is the error for mapped memory that the system could not fill.
var errUnreadable = fmt.Errorf("a file of the store could not be read: %w", syscall.EIO)

// Classify marks an error from Badger or from reading its files as ErrBroken,
// unless it comes from the system.
func Classify(err error) error {
	if err == nil {
		return nil
	}
	line := firstLine(err.Error())
	if errno := systemErrorIn(err.Error()); errno != 0 {
		return &systemError{text: line, errno: errno}
	}
	return fmt.Errorf("%w: %s", ErrBroken, line)
}

// A systemError is one of Badger's errors, with the errno that its text names.
type systemError struct {
	text  string
	errno syscall.Errno
}

func (e *systemError) Error() string {
	if e.errno == 0 || strings.Contains(e.text, e.errno.Error()) {
		return e.text
	}
	return e.text + ": " + e.errno.Error()
}

func (e *systemError) Unwrap() error { return e.errno }

// systemErrorIn returns the errno whose message is in text, or zero. Badger
// flattens its errors to text, so errors.Is cannot see through them. Two errnos
// do not count, since they describe the files and not the machine: ENOENT for
// one that is missing, and EINVAL for mapping one that is empty.
func systemErrorIn(text string) syscall.Errno {
	const highestErrno = 133
	for errno := syscall.Errno(1); errno <= highestErrno; errno++ {
		if errno != syscall.ENOENT && errno != syscall.EINVAL && strings.Contains(text, errno.Error()) {
			return errno
		}
	}
	return 0
}

// Guard calls run, and turns a panic into an error. Badger panics on some
// damage, and that becomes an error of the given kind. A memory fault is how a
// mapped file reports a failure to read, and is never taken for damage.
func Guard(kind error, run func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		cause := recover()
		if cause == nil {
			return
		}
		if _, isFault := cause.(interface{ Addr() uintptr }); isFault {
			err = errUnreadable
		} else {
			err = fmt.Errorf("%w: %s", kind, firstLine(fmt.Sprint(cause)))
		}
	}()
	return run()
}

// ConfirmBroken calls try, and believes an ErrBroken from it only if the files
// in dir can be read and a second try fails in the same way. Badger reports
// some failures to read as damage, such as a MANIFEST's as "bad magic".
func ConfirmBroken(dir string, try func() error) error {
	if err := try(); !errors.Is(err, ErrBroken) {
		return err
	}
	if err := readSmallFiles(dir); err != nil {
		return err
	}
	return try()
}

// readSmallFiles reads every file in dir but the logs, and returns the first failure.
func readSmallFiles(dir string) error {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return osutil.UnlessMissing(err)
	}
	for _, entry := range entries {
		if isLog(entry.Name()) || !entry.Type().IsRegular() {
			continue
		}
		file, err := os.Open(filepath.Join(dir, entry.Name()))
		if err == nil {
			_, err = io.Copy(io.Discard, file)
			file.Close()
		}
		if err := osutil.UnlessMissing(err); err != nil {
			return err
		}
	}
	return nil
}

func firstLine(text string) string {
	line, _, _ := strings.Cut(text, "\n")
	return line
}
