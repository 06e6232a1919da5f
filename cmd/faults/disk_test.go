//go:build faults && linux

package faults

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// imageSize leaves room for the 16 MiB that the store wants free. An image is a sparse file.
const imageSize = 64 << 20

// mountOptions keep ext4 from writing what the program has not asked it to: it commits
// its journal only every ten minutes, and does not flush a file because it was renamed.
const mountOptions = "commit=600,noauto_da_alloc,noinit_itable"

// formatImage makes an empty ext4 file system in a new file.
func formatImage(image string) error {
	mkfs := exec.Command("/sbin/mkfs.ext4", "-q", "-b", "4096", "-N", "2048", "-O", "fast_commit",
		image, fmt.Sprintf("%dk", imageSize>>10))
	if output, err := mkfs.CombinedOutput(); err != nil {
		return fmt.Errorf("mkfs.ext4, from e2fsprogs: %w\n%s", err, output)
	}
	return nil
}

// checkImage replays an image's journal and mends its file system, as is done at boot.
func checkImage(image string) error {
	const mended = 1 // e2fsck's exit status when it has corrected something
	e2fsck := exec.Command("/sbin/e2fsck", "-f", "-y", image)
	if output, err := e2fsck.CombinedOutput(); err != nil && e2fsck.ProcessState.ExitCode() != mended {
		return fmt.Errorf("e2fsck: %w\n%s", err, output)
	}
	return nil
}

// A disk is a mounted image. The image holds what has reached the disk, and
// nothing of what still waits in memory, so a copy of it is what a power cut leaves.
type disk struct {
	image  string
	dir    string
	device string // such as /dev/loop3
}

// mountImage mounts an image at dir. If it was not unmounted cleanly, ext4 replays its journal.
func mountImage(image, dir string) (*disk, error) {
	if !isolated() {
		return nil, errors.New("only root can make the mount namespace")
	}
	device, err := attachLoopDevice(image)
	if err != nil {
		return nil, err
	}
	defer device.Close() // from here on, the mount keeps it attached
	if err := unix.Mount(device.Name(), dir, "ext4", unix.MS_NOATIME, mountOptions); err != nil {
		return nil, fmt.Errorf("mount %s: %w", image, err)
	}
	return &disk{image: image, dir: dir, device: device.Name()}, nil
}

// attachLoopDevice attaches an image to a free loop device, which detaches itself when it is no longer in use.
func attachLoopDevice(image string) (*os.File, error) {
	backing, err := os.OpenFile(image, os.O_RDWR, 0)
	if err != nil {
		return nil, err
	}
	defer backing.Close()
	control, err := os.Open("/dev/loop-control")
	if err != nil {
		return nil, err
	}
	defer control.Close()

	config := unix.LoopConfig{Fd: uint32(backing.Fd()), Info: unix.LoopInfo64{Flags: unix.LO_FLAGS_AUTOCLEAR}}
	for {
		number, err := unix.IoctlRetInt(int(control.Fd()), unix.LOOP_CTL_GET_FREE)
		if err != nil {
			return nil, fmt.Errorf("find a free loop device: %w", err)
		}
		device, err := os.OpenFile(fmt.Sprint("/dev/loop", number), os.O_RDWR, 0)
		if err != nil {
			return nil, err
		}
		err = unix.IoctlLoopConfigure(int(device.Fd()), &config)
		if err == nil {
			return device, nil
		}
		device.Close()
		if !errors.Is(err, unix.EBUSY) { // which means that someone else took it first
			return nil, fmt.Errorf("attach %s: %w", device.Name(), err)
		}
	}
}

// unmount writes everything out and unmounts the disk.
func (d *disk) unmount() error {
	// A process that another test has just forked holds our open files until it executes its program.
	for deadline := time.Now().Add(*patience); ; time.Sleep(10 * time.Millisecond) {
		err := unix.Unmount(d.dir, 0)
		if !errors.Is(err, unix.EBUSY) || time.Now().After(deadline) {
			return err
		}
	}
}

// commitJournal makes every change of a name or a size durable, as the kernel or
// another program may at any moment. It does not write the data of any file.
func (d *disk) commitJournal() error {
	root, err := os.Open(d.dir)
	if err != nil {
		return err
	}
	defer root.Close()
	return root.Sync()
}

// activity returns how many sectors have been written to the disk, and whether no request is under way.
func (d *disk) activity() (written string, idle bool, err error) {
	const sectorsWritten, inFlight = 6, 8 // columns of the file; see the kernel's block/stat.rst
	stat, err := os.ReadFile(filepath.Join("/sys/block", filepath.Base(d.device), "stat"))
	if err != nil {
		return "", false, err
	}
	columns := strings.Fields(string(stat))
	return columns[sectorsWritten], columns[inFlight] == "0", nil
}

// copyTo copies the image as it is at one instant, and returns how many sectors had been written by then.
func (d *disk) copyTo(path string) (written string, err error) {
	// Another thread may be in the middle of a sync. A copy that overlaps a write is made again.
	for ; ; time.Sleep(time.Millisecond) {
		before, idleBefore, err := d.activity()
		if err != nil {
			return "", err
		}
		if err := copySparse(d.image, path); err != nil {
			return "", err
		}
		after, idleAfter, err := d.activity()
		if err != nil || idleBefore && idleAfter && before == after {
			return after, err
		}
	}
}

func copySparse(from, to string) error {
	if output, err := exec.Command("cp", "--sparse=always", from, to).CombinedOutput(); err != nil {
		return fmt.Errorf("cp: %w\n%s", err, output)
	}
	return nil
}
