package archive

import (
	"crypto/rand"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"scrollback/internal/durable"
	"scrollback/internal/osutil"
	"scrollback/objects"
)

// Each writable copy of an archive has a random machine id, under which it
// numbers its commits. The file "machine" holds the id and a hash of where it
// was made, so that a copy of the directory notices and takes an id of its own.

// readMachine returns this copy's id, or "" if it has none yet.
func readMachine(dir string) (string, error) {
	data, err := os.ReadFile(filepath.Join(dir, "machine"))
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	} else if err != nil {
		return "", err
	}
	id, _, _ := strings.Cut(string(data), " ")
	line, err := machineLine(dir, id)
	if err != nil || string(data) != line {
		return "", err
	}
	return id, nil
}

// renewMachine gives this copy a new id, and returns it.
func renewMachine(dir string) (string, error) {
	id := randomID()
	line, err := machineLine(dir, id)
	if err != nil {
		return "", err
	}
	return id, durable.WriteFile(filepath.Join(dir, "machine"), []byte(line))
}

// machineLine returns what the file "machine" holds for id in this directory on
// this system. It leaves out the host name, which follows the network on some laptops.
func machineLine(dir, id string) (string, error) {
	inode, err := osutil.Inode(dir)
	if err != nil {
		return "", err
	}
	system, err := osutil.SystemID()
	if err != nil {
		return "", err
	}
	resolved, err := filepath.EvalSymlinks(dir)
	if err != nil {
		return "", err
	}
	return fmt.Sprintf("%s %s\n", id, objects.Sum(fmt.Appendln(system, id, resolved, inode)).Short()), nil
}

func randomID() string {
	var id [8]byte
	_, _ = rand.Read(id[:]) // never fails
	return hex.EncodeToString(id[:])
}
