package archive

import (
	"crypto/rand"
	"encoding/hex"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"scrollback/internal/durable"
	"scrollback/objects"
)

// Each writable copy of an archive has a random machine id, under which it
// numbers its commits. The file "machine" holds the id and a hash of where it
// was made, so that a copy of the directory notices and takes an id of its own.

// readMachine returns "" if this copy has no id yet.
func readMachine(dir string) string {
	data, _ := os.ReadFile(filepath.Join(dir, "machine")) // a new id is always safe
	id, _, _ := strings.Cut(string(data), " ")
	if string(data) != machineLine(dir, id) {
		return ""
	}
	return id
}

func renewMachine(dir string) (string, error) {
	id := randomID()
	return id, durable.WriteFile(filepath.Join(dir, "machine"), []byte(machineLine(dir, id)))
}

// machineLine leaves out the host name, which follows the network on some laptops.
func machineLine(dir, id string) string {
	var stat unix.Stat_t
	_ = unix.Stat(dir, &stat)                   // zero for a missing directory
	system, _ := os.ReadFile("/etc/machine-id") // absent on macOS
	resolved, _ := filepath.EvalSymlinks(dir)   // as for stat
	return fmt.Sprintf("%s %s\n", id, objects.Sum(fmt.Appendln(system, id, resolved, stat.Ino)).Short())
}

func randomID() string {
	var id [8]byte
	_, _ = rand.Read(id[:]) // never fails
	return hex.EncodeToString(id[:])
}
