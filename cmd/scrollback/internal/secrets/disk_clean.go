package secrets

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"time"

	"scrollback/archive"
	"scrollback/archive/clients"
	"scrollback/internal/redact"
	"scrollback/internal/source"
)

var errChanged = errors.New("it changed meanwhile; run `scrollback redact --reapply`")

// CleanDisk overwrites the values in the clients' files that have no Obstacle, and returns once
// that would survive a power cut. It gives an Obstacle to each file in which it fails.
func (p *Plan) CleanDisk() error {
	var dirs []string
	for _, file := range p.Disk {
		if file.Obstacle == nil {
			dirs = append(dirs, file.found.Dir)
		}
	}
	unlock, err := source.Lock(dirs) // against a restore
	if err != nil {
		return err
	}
	defer unlock()
	noteRunning(p.Disk) // a session may have begun while the person was asked
	for _, file := range p.Disk {
		if file.Obstacle != nil || file.Tally.Total().Copies == 0 {
			continue
		}
		if err := cleanFile(p.set, *file.found); !errors.Is(err, fs.ErrNotExist) {
			file.Obstacle = err
		}
	}
	return nil
}

// cleanFile overwrites the values in one file. It keeps the file's time, by which clients list sessions.
func cleanFile(set *redact.Set, found archive.Found) error {
	file, err := os.OpenFile(found.Abs(), os.O_RDWR, 0)
	if err != nil {
		return err
	}
	defer file.Close() // a failure to write shows in Sync
	before, err := file.Stat()
	if err != nil {
		return err
	}
	start := make([]byte, 4)
	if _, err := file.ReadAt(start, 0); err != nil {
		return err
	}
	if redact.IsCompressed(start) {
		return replaceFile(set, found, file, before.ModTime())
	}
	if err := overwrite(set, file); err != nil {
		return err
	}
	if after, err := file.Stat(); err == nil && after.Size() == before.Size() {
		_ = os.Chtimes(found.Abs(), time.Time{}, before.ModTime()) // only its owner may
	}
	return file.Sync()
}

// overwrite cleans a file in place. A new file would lose whatever a client appends to the old one that it has open.
func overwrite(set *redact.Set, file *os.File) error {
	runs := redact.NewRuns(file)
	for offset := int64(0); ; {
		run, done, err := runs.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		at := offset
		for line := range bytes.Lines(run) {
			if err := overwriteLine(set, file, line, at); err != nil {
				return err
			}
			at += int64(len(line))
		}
		offset += int64(done)
	}
}

// overwriteLine cleans the line that was read at an offset, with one write, unless the file no longer has it there.
func overwriteLine(set *redact.Set, file *os.File, line []byte, offset int64) error {
	read := bytes.Clone(line)
	set.Clean(line, redact.Tally{})
	if bytes.Equal(line, read) {
		return nil
	}
	now := make([]byte, len(line))
	if _, err := file.ReadAt(now, offset); err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	if !bytes.Equal(now, read) {
		return errChanged
	}
	_, err := file.WriteAt(line, offset)
	return err
}

// replaceFile replaces a compressed file with its cleaned form, unless it has changed since it was found.
func replaceFile(set *redact.Set, found archive.Found, content io.Reader, modified time.Time) error {
	if !found.Unchanged() {
		return errChanged
	}
	writer := source.Open(clients.Named(found.Client), found.Dir).Writer(map[string]bool{found.Link: true})
	fill := func(w io.Writer) error {
		_, err := io.Copy(w, set.File(content, redact.Tally{}))
		return err
	}
	err := writer.Write(source.NewFile{Path: found.Path, ModTime: modified, Fill: fill}, source.Stamp(found.Stamp))
	return errors.Join(err, writer.Sync())
}
