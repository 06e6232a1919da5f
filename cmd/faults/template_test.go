//go:build faults && linux

package faults

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"time"
)

// A template is a saved state of a directory, to which it can be reset between trials.
type template struct {
	dir   string
	dirs  map[string]bool
	files map[string]savedFile
}

type savedFile struct {
	content []byte
	mode    fs.FileMode
	modTime time.Time
}

func saveFile(path string) (savedFile, error) {
	info, err := os.Stat(path)
	if err != nil {
		return savedFile{}, err
	}
	content, err := os.ReadFile(path)
	return savedFile{content: content, mode: info.Mode(), modTime: info.ModTime()}, err
}

// isAt reports whether the file at path is still as it was saved.
func (f savedFile) isAt(path string) bool {
	info, err := os.Stat(path)
	if err != nil || info.Mode() != f.mode || !info.ModTime().Equal(f.modTime) {
		return false
	}
	content, err := os.ReadFile(path)
	return err == nil && bytes.Equal(content, f.content)
}

func saveTemplate(dir string) (*template, error) {
	saved := &template{dir: dir, dirs: map[string]bool{}, files: map[string]savedFile{}}
	err := filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if entry.IsDir() {
			saved.dirs[path] = true
			return nil
		}
		saved.files[path], err = saveFile(path)
		return err
	})
	return saved, err
}

// reset puts the directory back as it was. It leaves alone what has not changed,
// because the program notices new inodes: it would take the archive for a copy.
func (t *template) reset() error {
	intact := map[string]bool{}
	err := filepath.WalkDir(t.dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() && t.dirs[path] {
			return err
		}
		if saved, ok := t.files[path]; ok && saved.isAt(path) {
			intact[path] = true
			return nil
		}
		if err := os.RemoveAll(path); err != nil || !entry.IsDir() {
			return err
		}
		return fs.SkipDir
	})
	if err != nil {
		return err
	}
	for dir := range t.dirs {
		if err := os.MkdirAll(dir, 0o700); err != nil {
			return err
		}
	}
	for path, saved := range t.files {
		if intact[path] {
			continue
		}
		if err := os.WriteFile(path, saved.content, saved.mode); err != nil {
			return err
		}
		if err := os.Chtimes(path, saved.modTime, saved.modTime); err != nil {
			return err
		}
	}
	return nil
}
