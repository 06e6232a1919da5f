package secrets

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"

	"scrollback/archive"
	"scrollback/internal/durable"
	"scrollback/internal/redact"
)

// A diskNote is what the last look found in the clients' files of the values that other machines have redacted.
// A pull that nobody watches leaves it for `status`.
type diskNote struct {
	Rules int      `json:"rules"` // how many the archive had
	Paths []string `json:"paths"`
}

func diskNotePath(dir string) string { return filepath.Join(dir, "log", "redacted-on-disk") }

// readDiskNote returns the zero note if the file is of no use, so that the next pull looks again.
func readDiskNote(dir string) (note diskNote) {
	data, err := os.ReadFile(diskNotePath(dir))
	if err != nil || json.Unmarshal(data, &note) != nil {
		return diskNote{}
	}
	return note
}

func (n diskNote) save(dir string) error {
	data, err := json.Marshal(n)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(diskNotePath(dir)), 0o700); err != nil {
		return err
	}
	return durable.WriteFile(diskNotePath(dir), data)
}

// CheckAfterPull lists the clients' files that hold a redacted value, if the archive
// in dir has got a rule since the last check. Otherwise it reads none of them.
func CheckAfterPull(dir string, sources []archive.Source) (paths []string, err error) {
	if format, err := archive.Format(dir); err != nil || format == 1 {
		return nil, err
	}
	a, err := archive.Open(dir)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, a.Close()) }()
	rules := a.RedactionRules()
	if len(rules) == readDiskNote(dir).Rules {
		return nil, nil
	}
	plan := Plan{set: redact.NewSet(rules)}
	files, err := diskSearch{archive: a, set: plan.set}.run(context.Background(), sources)
	if err != nil {
		return nil, err
	}
	for _, file := range files {
		if file.Tally.Total().Copies > 0 {
			paths = append(paths, plan.Hide(file.Path))
		}
	}
	return paths, diskNote{Rules: len(rules), Paths: slices.Compact(paths)}.save(dir)
}

// NoteRedacted records that a person has just redacted values here, and has been told what still holds them.
// Those are not reported again, nor are any others if values has all the archive's rules.
func NoteRedacted(a *archive.Archive, values Values) error {
	note := readDiskNote(a.Dir())
	known := 0
	for _, v := range values {
		if v.Known {
			known++
		} else if slices.Contains(a.RedactionRules(), v.Rule) {
			note.Rules++
		}
	}
	if known == len(a.RedactionRules()) {
		note = diskNote{Rules: known}
	}
	return note.save(a.Dir())
}

// StillOnDisk lists the clients' files that held a value which another machine has
// redacted, are still there, and have not been dealt with by `redact --reapply`.
func StillOnDisk(dir string) []string {
	return slices.DeleteFunc(append([]string{}, readDiskNote(dir).Paths...), func(path string) bool {
		_, err := os.Stat(path)
		return errors.Is(err, os.ErrNotExist)
	})
}
