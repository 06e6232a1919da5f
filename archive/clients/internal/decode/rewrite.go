package decode

import (
	"strings"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"
)

// MoveFields returns a line of JSON with the directories at some gjson paths passed through move.
// All its other bytes stay as they are.
func MoveFields(line []byte, move func(dir string) string, paths ...string) []byte {
	for _, path := range paths {
		dir := gjson.GetBytes(line, path).Str
		if dir == "" || move(dir) == dir {
			continue
		}
		if moved, err := sjson.SetBytes(line, path, move(dir)); err == nil {
			line = moved
		}
	}
	return line
}

// Relink returns a record with the id of its parent, which is in field, changed. An empty parent is written as null.
func Relink(record []byte, field, parent string) ([]byte, error) {
	if parent == "" {
		return sjson.SetRawBytes(record, field, []byte("null"))
	}
	return sjson.SetBytes(record, field, parent)
}

// Refile returns the path ROOT/FOLDER/REST with another folder. Any path of another form stays as it is.
func Refile(path, root, folder string) string {
	parts := strings.SplitN(path, "/", 3)
	if len(parts) < 3 || parts[0] != root {
		return path
	}
	return root + "/" + folder + "/" + parts[2]
}
