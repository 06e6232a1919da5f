// Package worktree tells which directories are checkouts of one git repository. It reads git's own
// files, and starts no program.
package worktree

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"scrollback/archive/clients"
	"scrollback/internal/anypath"
)

// A Maker is a client that makes worktrees of its own, and removes them again.
type Maker interface {
	// WorktreesDir is the directory that holds them, relative to the main checkout.
	WorktreesDir() string
}

// A Checkout is one working directory of a repository.
type Checkout struct {
	Root   string
	gitDir string // the one that all the repository's checkouts share
}

// Find returns the checkout that holds an absolute path, which need not exist.
func Find(path string) (Checkout, bool) {
	for dir := path; filepath.IsAbs(dir); dir = filepath.Dir(dir) {
		gitDir := filepath.Join(dir, ".git")
		if info, err := os.Stat(gitDir); err == nil {
			if !info.IsDir() {
				gitDir = pathIn(gitDir)
			}
			if common := pathIn(filepath.Join(gitDir, "commondir")); common != "" {
				gitDir = common
			}
			return Checkout{Root: dir, gitDir: gitDir}, gitDir != ""
		}
		if dir == filepath.Dir(dir) {
			break
		}
	}
	return Checkout{}, false
}

// pathIn returns the absolute form of the path that one of git's one-line files holds, or "".
func pathIn(file string) string {
	const longest = 8 << 10
	if info, err := os.Stat(file); err != nil || !info.Mode().IsRegular() || info.Size() > longest {
		return ""
	}
	data, _ := os.ReadFile(file) // one that cannot be read holds no path
	path := strings.TrimSpace(strings.TrimPrefix(string(data), "gitdir:"))
	if path == "" || filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(filepath.Dir(file), path)
}

// Main returns the repository's main checkout. A bare repository has none, and it then returns Root.
func (c Checkout) Main() string {
	if filepath.Base(c.gitDir) != ".git" {
		return c.Root
	}
	return filepath.Dir(c.gitDir)
}

// Roots lists the repository's checkouts. Git goes on listing one that was deleted without its help.
func (c Checkout) Roots() []string {
	roots := []string{c.Root, c.Main()}
	linked := filepath.Join(c.gitDir, "worktrees")
	entries, _ := os.ReadDir(linked) // most repositories have none
	for _, entry := range entries {
		if link := pathIn(filepath.Join(linked, entry.Name(), "gitdir")); link != "" {
			roots = append(roots, filepath.Dir(link))
		}
	}
	slices.Sort(roots)
	return slices.Compact(roots)
}

// Counterparts returns the same path in each of the other checkouts, given a path in this one.
func (c Checkout) Counterparts(path string) []string {
	var others []string
	for _, root := range c.Roots() {
		if root != c.Root {
			others = append(others, filepath.Join(root, strings.TrimPrefix(path, c.Root)))
		}
	}
	return others
}

// InMain returns the same path in the main checkout, given one in a worktree that a client made. The
// path alone tells, so this holds after the worktree is gone. Any other path is returned as it is.
func InMain(path string) string {
	for _, client := range clients.All() {
		maker, ok := client.(Maker)
		if !ok {
			continue
		}
		if main, inWorktrees, found := strings.Cut(path, "/"+maker.WorktreesDir()+"/"); found {
			_, rest, _ := strings.Cut(inWorktrees, "/")
			return filepath.Join(main, rest)
		}
	}
	return path
}

// MainOfGone returns the main checkout's counterpart of a directory that lay in a worktree and has gone, or
// "" if none is known. Once git has dropped its record of a worktree, only one inside the checkout is known.
// Here is a directory whose repository is asked too.
func MainOfGone(gone, here string) string {
	if main := InMain(gone); main != gone {
		return main
	}
	// Worktrees are usually made beside their main checkout.
	places := []string{here, gone}
	neighbours, _ := os.ReadDir(filepath.Dir(gone)) // that may have gone too
	for _, neighbour := range neighbours {
		places = append(places, filepath.Join(filepath.Dir(gone), neighbour.Name()))
	}
	for _, place := range places {
		checkout, found := Find(place)
		if !found {
			continue
		}
		for _, root := range checkout.Roots() {
			if _, err := os.Stat(root); err != nil && anypath.Within(gone, root) {
				return filepath.Join(checkout.Main(), strings.TrimPrefix(gone, root))
			}
		}
	}
	if checkout, found := Find(gone); found && strings.HasSuffix(filepath.Dir(gone), "worktrees") {
		return checkout.Main()
	}
	return ""
}
