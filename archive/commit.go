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

// A Commit records what one machine changed in the archive at one time. It never
// changes afterwards. It holds paths and ids, and never a transcript's text.
type Commit struct {
	ID      objects.ID `json:"-"`
	Format  int        `json:"format,omitempty"` // zero stands for 1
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

	Redaction *Redaction `json:"redaction,omitempty"`
	// CleanedBy is the digest of the redaction rules by which the changes' contents were cleaned, if there were any.
	CleanedBy string `json:"cleaned_by,omitempty"`

	encoded  []byte
	recorded time.Time // Time as it is encoded, before any correction
}

// A Change gives a file new content at one place, or says that it has gone from there.
type Change struct {
	Client string `json:"client"`
	Dir    string `json:"dir"`
	Path   string `json:"path"`
	Gone   bool   `json:"gone,omitempty"`
	Link   string `json:"link,omitempty"` // where a symlinked directory in Path led

	// Format 2 adds these, for a release that cannot work them out from Path.
	Key     string `json:"key,omitempty"`
	Session string `json:"session,omitempty"` // empty if the file has none, or none is known yet

	Content objects.ID  `json:"content,omitzero"` // the list of its chunks
	Size    int64       `json:"size,omitempty"`
	Mode    fs.FileMode `json:"mode,omitempty"`
	ModTime time.Time   `json:"mtime,omitzero"`
	Extends objects.ID  `json:"extends,omitzero"` // earlier content that is a prefix of this

	// Removed says that a Removal covers this change, so its objects may be absent.
	Removed bool `json:"-"`
	// replaced is set if a Redaction has given Content, Size or Extends another value than the commit has.
	replaced *replacedChange
}

// hasContent reports whether the change brings a version that the archive should have.
func (c *Change) hasContent() bool { return !c.Gone && !c.Removed }

// A datedChange is a Change together with its commit.
type datedChange struct {
	*Change
	commit *Commit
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

// locate returns what a client's path says about the file there. A path that
// this release does not know, as of a client added later, is an opaque file.
func locate(client, path string) transcript.Location {
	if c := clients.Named(client); c != nil {
		if at, ok := c.Locate(path); ok {
			return at
		}
	}
	return transcript.Location{Key: path}
}

// key returns the key of the changed file.
func (c *Change) key() FileKey {
	if c.Key != "" {
		return FileKey{c.Client, c.Key}
	}
	return FileKey{c.Client, locate(c.Client, c.Path).Key}
}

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

// ref returns the ref by which the store lists the commit.
func (c *Commit) ref() objects.Ref {
	return objects.Ref{Name: fmt.Sprintf("commit/%s/%012d", c.Machine, c.Seq), ID: c.ID}
}

// parseCommitRef reads the ref of a commit, and reports false for any other.
func parseCommitRef(ref objects.Ref) (commitRef, bool) {
	parts := strings.Split(ref.Name, "/")
	if len(parts) != 3 || parts[0] != "commit" {
		return commitRef{}, false
	}
	seq, err := strconv.ParseUint(parts[2], 10, 64)
	return commitRef{commitNumber{parts[1], seq}, ref.ID}, err == nil
}

// removes reports whether the commit changes what earlier commits mean.
func (c *Commit) removes() bool { return len(c.Tombstones)+len(c.Lifted) > 0 || c.Erases() }

// Erases reports whether the commit has a Removal or a Redaction, after
// which every copy of the archive must be rid of some bytes.
func (c *Commit) Erases() bool { return c.Removal != nil || c.Redaction != nil }

// Object returns the commit in the form in which objects are stored.
func (c *Commit) Object() (objects.Object, error) { return objects.Encode(c.ID, c.encoded) }

// sealAfter makes the commit the one that follows last on its machine, and seals it.
func (c *Commit) sealAfter(last head, now time.Time) error {
	c.Machine = last.machine
	c.Seq = last.seq + 1
	c.Parent = last.id
	c.Time = now.UTC()
	if !c.Time.After(last.time) { // the clock has been put back a little
		c.Time = last.time.Add(time.Nanosecond).UTC()
	}
	return c.seal()
}

// seal gives the commit its encoding and ID.
func (c *Commit) seal() (err error) {
	c.mapPaths(escapeBytes)
	defer c.mapPaths(unescapeBytes)
	c.encoded, err = json.Marshal(c)
	c.ID = objects.Sum(c.encoded)
	c.recorded = c.Time
	return err
}

// decodeCommit is the reverse of seal. The commit keeps encoded.
func decodeCommit(encoded []byte) (*Commit, error) {
	c := &Commit{ID: objects.Sum(encoded), encoded: encoded}
	if err := json.Unmarshal(encoded, c); err != nil {
		return nil, fmt.Errorf("commit %s: %w", c.ID.Short(), err)
	}
	if c.Seq == 0 || !isMachineID(c.Machine) || slices.Contains(encoded, '\n') {
		return nil, fmt.Errorf("commit %s is malformed", c.ID.Short())
	}
	if c.Format > latestFormat {
		return nil, fmt.Errorf("commit %s has format %d: upgrade scrollback", c.ID.Short(), c.Format)
	}
	c.mapPaths(unescapeBytes)
	c.recorded = c.Time
	return c, nil
}

// isMachineID reports whether id is lower-case hexadecimal, and so safe in the name of a ref or a branch.
func isMachineID(id string) bool {
	return id != "" && len(id) <= 64 && strings.Trim(id, "0123456789abcdef") == ""
}

// mapPaths replaces every path in the commit, and every name that comes from one, with what convert makes of it.
func (c *Commit) mapPaths(convert func(string) string) {
	each := func(paths ...*string) {
		for _, path := range paths {
			*path = convert(*path)
		}
	}
	for i := range c.Changes {
		each(&c.Changes[i].Dir, &c.Changes[i].Path, &c.Changes[i].Link, &c.Changes[i].Key, &c.Changes[i].Session)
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

// escapeBytes returns a path in a form that JSON can hold, which must be UTF-8.
// Any other byte becomes NUL, which no file name has, and two hex digits.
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

// unescapeBytes is the reverse of escapeBytes.
func unescapeBytes(path string) string {
	before, after, found := strings.Cut(path, "\x00")
	if !found {
		return path
	}
	out := []byte(before)
	for piece := range strings.SplitSeq(after, "\x00") {
		digits := piece[:min(2, len(piece))]
		value, _ := strconv.ParseUint(digits, 16, 8) // a stray NUL stays one, and no file can have that name
		out = append(out, byte(value))
		out = append(out, piece[len(digits):]...)
	}
	return string(out)
}
