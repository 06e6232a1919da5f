// Package pathmap says where the directories that transcripts name are on this machine.
//
// The mapping is a file of its own in the archive's directory. It describes one machine, so it is in
// no commit; and it is not in config.toml, where an earlier release would refuse it.
package pathmap

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"scrollback/internal/anypath"
	"scrollback/internal/durable"
)

// A Rule says that the directory Old, which may be from any system, is New on this machine.
type Rule struct {
	Old string `json:"old"`
	New string `json:"new"`
}

// A Map is a set of rules. Its zero value leaves every path as it is.
type Map []Rule

func filePath(archiveDir string) string { return filepath.Join(archiveDir, "paths.json") }

// Load returns the mapping that is kept with the archive in dir, which may have none.
func Load(archiveDir string) (Map, error) {
	data, err := os.ReadFile(filePath(archiveDir))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	var m Map
	if err := json.Unmarshal(bytes.TrimPrefix(data, []byte("\ufeff")), &m); err != nil {
		return nil, fmt.Errorf("%s: %w; mend it, or delete it and give `restore --map` again", filePath(archiveDir), err)
	}
	for _, rule := range m {
		if !anypath.IsAbs(rule.Old) || !filepath.IsAbs(rule.New) {
			return nil, fmt.Errorf(`%s: each "old" and "new" must be an absolute path`, filePath(archiveDir))
		}
	}
	return m, nil
}

// Save keeps the mapping with the archive in dir.
func (m Map) Save(archiveDir string) error {
	data, err := json.MarshalIndent(m, "", "  ")
	if err != nil {
		return err
	}
	return durable.WriteFile(filePath(archiveDir), append(data, '\n'))
}

// With returns the mapping with a rule added, in place of any for the same directory. What earlier
// rules led into that directory moves on with it. A rule that maps a directory to itself only removes.
func (m Map) With(added Rule) Map {
	next := Map{}
	for _, rule := range m {
		if !anypath.Same(rule.Old, added.Old) {
			next = append(next, Rule{rule.Old, Map{added}.Apply(rule.New)})
		}
	}
	next = append(next, added)
	return slices.DeleteFunc(next, func(rule Rule) bool { return anypath.Same(rule.Old, rule.New) })
}

// Apply returns where a recorded path is on this machine. The rule with the longest Old decides.
// Where New lies inside Old, a path that is in New already stays there.
func (m Map) Apply(recorded string) string {
	var best Rule
	for _, rule := range m {
		if len(rule.Old) > len(best.Old) && anypath.Within(recorded, rule.Old) {
			best = rule
		}
	}
	if best.Old == "" || anypath.Within(best.New, best.Old) && anypath.Within(recorded, best.New) {
		return recorded
	}
	rest, _ := anypath.Below(recorded, best.Old)
	if anypath.IsWindows(best.Old) {
		rest = strings.ReplaceAll(rest, `\`, "/")
	}
	return path.Join(best.New, rest)
}

// WithOthers returns paths, and after them the other paths under which transcripts may have recorded
// those or something below them. Each may be this machine's name or another's.
func (m Map) WithOthers(paths []string) []string {
	all := slices.Clone(paths)
	for _, given := range paths {
		local := m.Apply(given)
		if !slices.Contains(all, local) {
			all = append(all, local)
		}
		for _, rule := range m {
			former := rule.Old
			if anypath.Within(local, rule.New) {
				rest, _ := anypath.Below(local, rule.New)
				if anypath.IsWindows(former) {
					rest = strings.ReplaceAll(rest, "/", `\`)
				}
				former = strings.TrimRight(former, `/\`) + rest
			}
			if anypath.Within(m.Apply(former), local) && !slices.Contains(all, former) {
				all = append(all, former)
			}
		}
	}
	return all
}
