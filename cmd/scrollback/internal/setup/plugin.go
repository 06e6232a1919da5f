package setup

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/tidwall/gjson"

	"scrollback/internal/hooks"
)

// A plugin is a file of this program's own, which a client loads and takes its hooks from.
type plugin struct {
	site Site
	text string // empty if there is to be no file
}

func readPlugin(site Site) (HookFile, error) {
	text, err := readSmallFile(site.Path)
	if err != nil {
		return nil, err
	}
	return &plugin{site: site, text: text}, nil
}

// Hooks implements HookFile. It looks for the command among the file's strings, and so finds it whichever
// release wrote the rest.
func (p *plugin) Hooks() []Hook {
	for line := range strings.Lines(p.text) {
		if !strings.Contains(line, hookArguments) {
			continue
		}
		for at := strings.IndexByte(line, '"'); at >= 0; at = strings.IndexByte(line, '"') {
			literal := gjson.Parse(line[at:])
			if job, ours := parseHook(literal.Str, p.site.jobClient()); ours {
				return []Hook{{Job: job}}
			}
			line = line[at+len(literal.Raw):]
		}
	}
	return nil
}

// Missing implements HookFile.
func (p *plugin) Missing() []string {
	var missing []string
	if len(p.Hooks()) == 0 {
		missing = append(missing, filepath.Base(p.site.Path))
	}
	for _, file := range p.site.Beside {
		if _, err := os.Stat(file.Path); err != nil {
			missing = append(missing, filepath.Base(file.Path))
		}
	}
	return missing
}

// Disabled implements HookFile.
func (p *plugin) Disabled() error { return nil }

// SetHooks implements HookFile. It refuses to replace a file that someone else has put there.
func (p *plugin) SetHooks(job Job, _ []string) (Changes, error) {
	command, err := commandLiteral(job)
	if err != nil {
		return Changes{}, err
	}
	text := strings.ReplaceAll(p.site.Template, hooks.Command, command)
	var changes Changes
	switch {
	case strings.TrimSpace(p.text) == "":
		changes.Added = []string{""}
	case len(p.Hooks()) == 0:
		return Changes{}, fmt.Errorf("%s is there already, and is not scrollback's", p.site.Path)
	case p.text != text || len(p.Missing()) > 0:
		changes.Updated = []string{""}
	}
	p.text = text
	return changes, nil
}

// RemoveHooks implements HookFile.
func (p *plugin) RemoveHooks() {
	if len(p.Hooks()) > 0 {
		p.text = ""
	}
}

// Save implements HookFile.
func (p *plugin) Save() error {
	if p.text == "" {
		return p.delete()
	}
	for _, file := range p.site.Beside {
		if err := replaceFile(file.Path, file.Content); err != nil {
			return err
		}
	}
	return replaceFile(p.site.Path, p.text)
}

// delete removes the plugin's files. One that has several has a directory to itself, which goes too.
func (p *plugin) delete() error {
	paths := []string{p.site.Path}
	for _, file := range p.site.Beside {
		paths = append(paths, file.Path)
	}
	for _, path := range paths {
		if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		if dir := filepath.Dir(path); len(p.site.Beside) > 0 && isPlainDir(dir) {
			_ = os.Remove(dir) // which fails unless it is empty
		}
	}
	return nil
}

// isPlainDir reports whether path is a directory, and not a link to one.
func isPlainDir(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.IsDir()
}
