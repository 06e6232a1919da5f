package archive

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"scrollback/archive/clients"
	"scrollback/archive/transcript"
	"scrollback/objects"
)

// A Commit is one machine's immutable note of what changed. It holds paths,
// never transcript text.
type Commit struct {
	ID      objects.ID `json:"-"`
	Machine string     `json:"machine"`
	Seq     uint64     `json:"seq"` // counts each machine's commits from 1
	Parent  objects.ID `json:"parent,omitzero"`
	Host    string     `json:"host"`
	// Time never goes backwards on one machine. It is an estimate if that machine's clock was wrong.
	Time time.Time `json:"time"`

	Changes   []Change   `json:"changes,omitempty"`
	Refilings []Refiling `json:"refilings,omitempty"`

	Tombstones []Tombstone `json:"tombstones,omitempty"`
	Lifted     []string    `json:"lifted,omitempty"` // ids of tombstones that no longer apply
	Removal    *Removal    `json:"removal,omitempty"`

	encoded  []byte
	recorded time.Time // Time as it is encoded, before any correction
}

// A Change is a file's new content, or its going.
type Change struct {
	Client string `json:"client"`
	Dir    string `json:"dir"`
	Path   string `json:"path"`
	Gone   bool   `json:"gone,omitempty"`
	Link   string `json:"link,omitempty"` // where a symlinked directory in Path led

	Content objects.ID  `json:"content,omitzero"` // the list of its chunks
	Size    int64       `json:"size,omitempty"`
	Mode    fs.FileMode `json:"mode,omitempty"`
	ModTime time.Time   `json:"mtime,omitzero"`
	Extends objects.ID  `json:"extends,omitzero"` // earlier content that is a prefix of this

	// Removed says that a Removal covers this change, so its objects may be absent.
	Removed bool `json:"-"`
}

// A Refiling records the project directory under which a session was restored.
type Refiling struct {
	Client  string `json:"client"`
	Session string `json:"session"`
	Project string `json:"project"`
}

// A FileKey names a file wherever it lies.
type FileKey struct {
	Client string `json:"client"`
	Key    string `json:"key"`
}

// locate reads a path. One that this release does not know, as from a client
// added later, is kept as an opaque file.
func locate(client, path string) transcript.Location {
	if c := clients.Named(client); c != nil {
		if at, ok := c.Locate(path); ok {
			return at
		}
	}
	return transcript.Location{Key: path}
}

func (c *Change) key() FileKey { return FileKey{c.Client, locate(c.Client, c.Path).Key} }

// A commitNumber is a commit's place in its machine's sequence.
type commitNumber struct {
	machine string
	seq     uint64
}

func (c *Commit) number() commitNumber { return commitNumber{c.Machine, c.Seq} }

// A commitRef is what a ref in the store says of a commit.
type commitRef struct {
	commitNumber
	id objects.ID // zero once the commit has been renumbered
}

// refName returns the name of the ref by which the store lists the commit.
func (c *Commit) refName() string { return fmt.Sprintf("commit/%s/%012d", c.Machine, c.Seq) }

// parseCommitRef reads a ref that refName has named, and reports false for any other.
func parseCommitRef(ref objects.Ref) (commitRef, bool) {
	parts := strings.Split(ref.Name, "/")
	if len(parts) != 3 || parts[0] != "commit" {
		return commitRef{}, false
	}
	seq, err := strconv.ParseUint(parts[2], 10, 64)
	return commitRef{commitNumber{parts[1], seq}, ref.ID}, err == nil
}

// removes reports whether the commit changes what earlier commits mean.
func (c *Commit) removes() bool { return len(c.Tombstones)+len(c.Lifted) > 0 || c.Removal != nil }

// seal gives the commit its encoding and ID.
func (c *Commit) seal() (err error) {
	c.mapPaths(escapeBytes)
	defer c.mapPaths(unescapeBytes)
	c.encoded, err = json.Marshal(c)
	c.ID = objects.Sum(c.encoded)
	c.recorded = c.Time
	return err
}

func decodeCommit(encoded []byte) (*Commit, error) {
	c := &Commit{ID: objects.Sum(encoded), encoded: encoded}
	if err := json.Unmarshal(encoded, c); err != nil {
		return nil, fmt.Errorf("commit %s: %w", c.ID.Short(), err)
	}
	notHex := func(r rune) bool { return !strings.ContainsRune("0123456789abcdef", r) }
	if c.Seq == 0 || c.Machine == "" || len(c.Machine) > 64 || strings.ContainsFunc(c.Machine, notHex) || slices.Contains(encoded, '\n') {
		return nil, fmt.Errorf("commit %s is malformed", c.ID.Short())
	}
	c.mapPaths(unescapeBytes)
	c.recorded = c.Time
	return c, nil
}

func (c *Commit) mapPaths(convert func(string) string) {
	each := func(paths ...*string) {
		for _, path := range paths {
			*path = convert(*path)
		}
	}
	for i := range c.Changes {
		each(&c.Changes[i].Dir, &c.Changes[i].Path, &c.Changes[i].Link)
	}
	for i := range c.Refilings {
		each(&c.Refilings[i].Session, &c.Refilings[i].Project)
	}
	for i := range c.Tombstones {
		each(&c.Tombstones[i].Session, &c.Tombstones[i].Key, &c.Tombstones[i].Project)
	}
	if c.Removal != nil {
		for i := range c.Removal.Files {
			each(&c.Removal.Files[i].Key)
		}
	}
}

// escapeBytes lets JSON hold any file name: a byte that is not UTF-8 becomes
// NUL, which no name has, and two hex digits.
func escapeBytes(path string) string {
	var out strings.Builder
	for len(path) > 0 {
		r, size := utf8.DecodeRuneInString(path)
		if r == 0 || r == utf8.RuneError && size == 1 {
			fmt.Fprintf(&out, "\x00%02x", path[0])
		} else {
			out.WriteString(path[:size])
		}
		path = path[size:]
	}
	return out.String()
}

func unescapeBytes(path string) string {
	before, after, found := strings.Cut(path, "\x00")
	if !found {
		return path
	}
	out := []byte(before)
	for piece := range strings.SplitSeq(after, "\x00") {
		digits := piece[:min(2, len(piece))]
		value, _ := strconv.ParseUint(digits, 16, 8) // a stray NUL stays one, and no file can have that name
		out = append(append(out, byte(value)), piece[len(digits):]...)
	}
	return string(out)
}
