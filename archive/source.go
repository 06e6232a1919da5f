package archive

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"scrollback/archive/clients"
	"scrollback/archive/internal/parallel"
	"scrollback/archive/transcript"
)

// TemporaryPrefix starts the name of a file that a restore has yet to finish. No scan lists one.
const TemporaryPrefix = ".scrollback-"

// maxPromptLog bounds the one file that is held in memory whole.
const maxPromptLog = 128 << 20

// A Source is one client's config directory.
type Source struct {
	Client string `toml:"client"`
	Dir    string `toml:"dir"` // absolute
}

// A Found is a file in a Source that may be archived.
type Found struct {
	Source
	transcript.Location
	Path  string
	Link  string // where the last symlinked directory in Path leads
	Stamp Stamp

	part *Input // set for a part of a prompt log
}

// Abs returns the file's absolute path.
func (f Found) Abs() string { return filepath.Join(f.Dir, f.Path) }

// An Input is an open file.
type Input struct {
	Source
	Path, Link string
	Mode       fs.FileMode
	ModTime    time.Time
	Stamp      Stamp // zero if the file could change without changing it
	Content    io.ReadSeeker
}

// Use opens the file for use. A failure to do so is a ReadError.
func (f Found) Use(use func(Input) error) error {
	if f.part != nil {
		_, _ = f.part.Content.Seek(0, io.SeekStart) // it is in memory
		return use(*f.part)
	}
	// A FIFO that has taken the file's place must not block the open.
	file, err := os.OpenFile(f.Abs(), os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return ReadError{err}
	}
	defer file.Close()
	var stat unix.Stat_t
	if err := unix.Fstat(int(file.Fd()), &stat); err != nil || stat.Mode&unix.S_IFMT != unix.S_IFREG {
		return ReadError{&fs.PathError{Op: "open", Path: f.Abs(), Err: cmp.Or(err, fs.ErrNotExist)}}
	}
	in := Input{
		Source: f.Source, Path: f.Path, Link: f.Link, Mode: fs.FileMode(stat.Mode).Perm(), ModTime: time.Unix(stat.Mtim.Unix()),
		Content: io.NewSectionReader(file, 0, stat.Size), // what is appended meanwhile waits for the next snapshot
	}
	// A second write within one tick of the file system's clock leaves the times as they are.
	tick := 100 * time.Millisecond
	if stat.Ctim.Nsec == 0 {
		tick = 2 * time.Second
	}
	if time.Since(time.Unix(stat.Ctim.Unix())).Abs() > tick {
		in.Stamp = stampOf(&stat)
	}
	return use(in)
}

// Unchanged reports whether the file still has the stamp with which it was found.
func (f Found) Unchanged() bool {
	var stat unix.Stat_t
	return unix.Stat(f.Abs(), &stat) == nil && stampOf(&stat) == f.Stamp
}

func stampOf(stat *unix.Stat_t) Stamp {
	return Stamp{Size: stat.Size, Modified: stat.Mtim.Nano(), Changed: stat.Ctim.Nano(), Inode: stat.Ino}
}

// Parts divides a prompt log among its sessions, every byte going to one part.
func (f Found) Parts() (parts []Found, err error) {
	client := clients.Named(f.Client)
	logger, ok := client.(clients.PromptLogger)
	if !ok || f.Stamp.Size > maxPromptLog {
		return nil, ReadError{fmt.Errorf("%s: a prompt history is archived only up to %d MiB; move its older lines elsewhere", f.Abs(), maxPromptLog>>20)}
	}
	err = f.Use(func(in Input) error {
		log := bytes.NewBuffer(make([]byte, 0, f.Stamp.Size+bytes.MinRead))
		if _, err := log.ReadFrom(in.Content); err != nil {
			return ReadError{err}
		}
		lines := map[string][]byte{}
		for line := range bytes.Lines(log.Bytes()) {
			for len(line) > 0 {
				record := firstOfJoined(line)
				path := logger.PromptsPath(record)
				if lines[path] == nil {
					parts = append(parts, Found{Source: f.Source, Path: path, Location: locate(f.Client, path), Stamp: f.Stamp})
				}
				lines[path], line = append(lines[path], record...), line[len(record):]
			}
		}
		for i := range parts {
			part := in
			part.Path, part.Content = parts[i].Path, bytes.NewReader(lines[parts[i].Path])
			parts[i].part, parts[i].Stamp.Size = &part, int64(len(lines[part.Path]))
		}
		return nil
	})
	return parts, err
}

// firstOfJoined returns the first of two sessions' records that were written onto one line, or else the line.
func firstOfJoined(line []byte) []byte {
	if at := bytes.Index(line, []byte(`}{"`)); at >= 0 && json.Valid(line[:at+1]) {
		return line[:at+1]
	}
	return line
}

// Scan lists the regular files that the client's allow-list admits, and what
// could not be read. It follows symlinks, except to a directory that it has
// seen, and to the rest of the config directory or what holds that.
func (s Source) Scan() (files []Found, unreadable []*fs.PathError) {
	scan := scanner{source: s, client: clients.Named(s.Client), seen: new(sync.Map)}
	if scan.client == nil {
		return nil, nil
	}
	for _, root := range scan.client.Roots() {
		scan.visit(unix.AT_FDCWD, filepath.Join(s.Dir, root), root, "")
	}
	// Links come last, so that a directory is found under its real name if it has one here.
	for len(scan.links) > 0 {
		path := scan.links[0]
		scan.links = scan.links[1:]
		scan.follow(path)
	}
	return scan.files, scan.unreadable
}

type inode struct{ device, number uint64 }

type scanner struct {
	source     Source
	client     clients.Client
	seen       *sync.Map // of inodes
	links      []string
	files      []Found
	unreadable []*fs.PathError
}

// visit takes in the entry called name in the open directory parent.
func (s *scanner) visit(parent int, name, path, link string) {
	var stat unix.Stat_t
	if s.failed(path, unix.Fstatat(parent, name, &stat, unix.AT_SYMLINK_NOFOLLOW)) {
		return
	}
	switch stat.Mode & unix.S_IFMT {
	case unix.S_IFLNK:
		s.links = append(s.links, path)
	case unix.S_IFREG:
		if at, ok := s.client.Locate(path); ok && at.Role != transcript.Prompts {
			s.files = append(s.files, Found{Source: s.source, Location: at, Path: path, Link: link, Stamp: stampOf(&stat)})
		}
	case unix.S_IFDIR:
		if _, seen := s.seen.LoadOrStore(inode{uint64(stat.Dev), stat.Ino}, true); !seen { //nolint:unconvert // Dev is narrower on macOS
			s.readDir(parent, name, path, link)
		}
	}
}

func (s *scanner) readDir(parent int, name, path, link string) {
	fd, err := unix.Openat(parent, name, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	if s.failed(path, err) {
		return
	}
	dir := os.NewFile(uintptr(fd), name)
	defer dir.Close()
	names, err := dir.Readdirnames(0)
	s.failed(path, err)
	names = slices.DeleteFunc(names, func(name string) bool { return strings.HasPrefix(name, TemporaryPrefix) })
	slices.Sort(names)
	if strings.Contains(path, "/") || len(names) < 8 {
		for _, name := range names {
			s.visit(fd, name, path+"/"+name, link)
		}
		return
	}
	// A root's entries are shared out, since this walk is most of a snapshot that finds nothing new.
	for part := range parallel.Map(slices.Chunk(names, 1+len(names)/(4*parallel.Workers())), func(names []string) *scanner {
		part := &scanner{source: s.source, client: s.client, seen: s.seen}
		for _, name := range names {
			part.visit(fd, name, path+"/"+name, link)
		}
		return part
	}) {
		s.files, s.links, s.unreadable = append(s.files, part.files...), append(s.links, part.links...), append(s.unreadable, part.unreadable...)
	}
}

func (s *scanner) follow(link string) {
	abs := filepath.Join(s.source.Dir, link)
	info, err := os.Stat(abs)
	if s.failed(link, err) {
		return
	}
	target, err := filepath.EvalSymlinks(abs)
	configDir, configErr := filepath.EvalSymlinks(s.source.Dir)
	if s.failed(link, cmp.Or(err, configErr)) || Within(configDir, target) {
		return
	}
	allowed := func(root string) bool { return Within(target, path.Join(configDir, root)) }
	if Within(target, configDir) && !slices.ContainsFunc(s.client.Roots(), allowed) && !s.holdsTranscripts(link, target) {
		return
	}
	// A link deeper than a project's own entries, or from a transcript's name to
	// some other kind of file, is more likely a tool's doing than a person's.
	if at, _ := s.client.Locate(link); info.IsDir() && strings.Count(link, "/") <= 2 {
		s.visit(unix.AT_FDCWD, target, link, target)
	} else if !info.IsDir() && at.Role != transcript.Opaque && at.Role != transcript.Spill && path.Ext(link) == path.Ext(target) {
		s.visit(unix.AT_FDCWD, target, link, "")
	}
}

// holdsTranscripts tells a project's directory from those in which the client keeps credentials.
func (s *scanner) holdsTranscripts(link, target string) bool {
	entries, _ := os.ReadDir(target) // none, for a file
	return slices.ContainsFunc(entries, func(entry fs.DirEntry) bool {
		at, _ := s.client.Locate(link + "/" + entry.Name())
		return at.Role == transcript.Main
	})
}

// failed notes an error, unless it only means that there is nothing at path.
func (s *scanner) failed(path string, err error) bool {
	if err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ENOTDIR) && !errors.Is(err, syscall.ELOOP) {
		if inner, ok := errors.AsType[*fs.PathError](err); ok {
			err = inner.Err
		}
		s.unreadable = append(s.unreadable, &fs.PathError{Op: "read", Path: filepath.Join(s.source.Dir, path), Err: err})
	}
	return err != nil
}
