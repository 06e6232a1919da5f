package osutil

import (
	"slices"
	"testing"
)

const lockTable = `1: FLOCK  ADVISORY  READ 4711 08:01:5678 0 EOF
1: -> FLOCK  ADVISORY  WRITE 4712 08:01:5678 0 EOF
2: POSIX  ADVISORY  WRITE 4713 08:01:5678 0 EOF
3: FLOCK  ADVISORY  WRITE 4714 08:01:15678 0 EOF
`

func TestOnlyHoldersOfTheFileAreNamed(t *testing.T) {
	if got := pidsLocking(lockTable, 5678); !slices.Equal(got, []int{4711}) {
		t.Fatalf("got %v", got)
	}
}

func FuzzLockTable(f *testing.F) {
	f.Add(lockTable, uint64(5678))
	f.Fuzz(func(t *testing.T, table string, inode uint64) {
		if pids := pidsLocking(table, inode); slices.ContainsFunc(pids, func(pid int) bool { return pid <= 0 }) {
			t.Fatalf("got %v", pids)
		}
	})
}
