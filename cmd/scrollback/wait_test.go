package main

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"runtime"
	"syscall"
	"testing"
)

// holdLock holds one of the archive's locks as a suspended process would: without any sign of work.
func (m *machine) holdLock(name string, how int) *os.File {
	file, err := os.Open(m.inArchive("locks/" + name))
	m.must(err)
	m.must(syscall.Flock(int(file.Fd()), how))
	m.Cleanup(func() { file.Close() })
	return file
}

func TestAnUnattendedRunNamesAndLogsTheHolderOfALock(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only /proc names the holder")
	}
	m := newMachine(t)
	m.talk("s", 100)
	m.expect(0, "install", "--no-hooks")
	content := m.talk("s", 100)
	reader := m.holdLock("store", syscall.LOCK_SH)
	holder := fmt.Sprint("held by process ", os.Getpid())

	output, status := m.hourly()
	if m.wantIn(output, "gave up", holder); status != 1 {
		t.Fatalf("exit status %d", status)
	}
	m.wantIn(m.expect(1, "status", "--json"), holder)

	m.must(syscall.Flock(int(reader.Fd()), syscall.LOCK_UN))
	m.hourly()
	m.wantArchived("s", content)
	m.expect(0, "status")
}

func TestASignalEndsAWait(t *testing.T) {
	for _, lock := range []string{"writer", "store"} {
		t.Run(lock, func(t *testing.T) {
			m := newMachine(t)
			m.talk("s", 100)
			m.expect(0, "snapshot")
			m.talk("s", 100)
			m.holdLock(lock, syscall.LOCK_SH)
			waiter := m.command("snapshot")
			pipe, err := waiter.StderrPipe()
			m.must(err)
			m.must(waiter.Start())
			messages := bufio.NewReader(pipe)
			first, err := messages.ReadString('\n')
			m.must(err)
			m.wantIn(first, "waiting for the lock")

			m.must(waiter.Process.Signal(syscall.SIGTERM))
			rest, err := io.ReadAll(messages)
			m.must(err)
			m.wantIn(string(rest), "interrupted")
			if err := waiter.Wait(); err == nil {
				t.Fatal("it reported success")
			}
		})
	}
}
