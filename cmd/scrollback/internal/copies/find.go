package copies

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"scrollback/archive"
	"scrollback/archive/clients"
	"scrollback/archive/search"
	"scrollback/archive/transcript"
	"scrollback/cmd/scrollback/internal/query"
	"scrollback/internal/evidence"
	"scrollback/internal/redact"
	"scrollback/internal/worktree"
)

// A Query asks what a file has held.
type Query struct {
	Path   query.Path
	Filter archive.Filter // selects the sessions; its times do not apply
	// NewestOnly lets the search stop once older transcripts can no longer change the newest copy.
	NewestOnly bool
}

// Find returns the history of the file that q names. It fails if that is a directory, or could be
// any of several files.
func Find(ctx context.Context, a *archive.Archive, q Query) (*History, error) {
	sought := q.Path.Query()
	sought.Filter = archive.Filter{Projects: q.Filter.Projects, Client: q.Filter.Client, Host: q.Filter.Host}
	blame, err := search.FindTouches(ctx, a, sought)
	if err != nil {
		return nil, err
	}
	touches, own, err := ofOneFile(q.Path, sought, blame)
	if err != nil {
		return nil, err
	}
	f := newFinder(ctx, a, q.Path, touches)
	f.gaps = blame.Gaps
	if !blame.BySuffix {
		f.seek(sought.Paths...)
	}
	h := &History{Touched: len(touches) > 0, BySuffix: blame.BySuffix && len(touches) > 0, own: own}
	if h.steps, err = f.gather(f.withBackups(transcriptsOf(touches), sought.Filter), own, q.NewestOnly); err != nil {
		return nil, err
	}
	h.Gaps = f.gaps
	noteRedactions(h.steps, a.RedactionRules())
	byFile := map[string][]*step{}
	for _, s := range h.steps {
		byFile[s.identity] = append(byFile[s.identity], s)
	}
	for _, steps := range byFile {
		restoreForms(steps, contentsOnDisk(steps[0].Path))
	}
	return h, nil
}

// noteRedactions marks the steps whose text has what is written over a secret. Asterisks alone count
// only if a value that is too short for the marker has been redacted.
func noteRedactions(steps []*step, rules []redact.Rule) {
	marks := []string{redact.Marker}
	for _, rule := range rules {
		if rule.Size < len(redact.Marker) {
			marks = append(marks, strings.Repeat("*", rule.Size))
		}
	}
	for _, s := range steps {
		s.redacted = slices.ContainsFunc(marks, func(mark string) bool { return strings.Contains(s.Text, mark) })
	}
}

// ofOneFile returns the touches of the file that was typed and of its counterparts in other
// worktrees, and the identity of that file.
func ofOneFile(typed query.Path, sought search.BlameQuery, blame search.Blame) ([]search.Touch, string, error) {
	inMain := func(recorded string) string { return worktree.InMain(typed.Identity(recorded)) }
	wanted := map[string]bool{}
	for _, path := range sought.Paths {
		wanted[inMain(path)] = true
	}
	suffix := "/" + filepath.Clean(typed.Typed)
	var touches []search.Touch
	files := map[string]string{} // the path of each file that has the suffix
	for _, t := range blame.Touches {
		switch {
		case !blame.BySuffix && wanted[inMain(t.Path)]:
			touches = append(touches, t)
		case blame.BySuffix && strings.HasSuffix("/"+strings.ReplaceAll(t.Path, `\`, "/"), suffix):
			touches = append(touches, t)
			files[inMain(t.Path)] = typed.Local(t.Path)
		}
	}
	switch {
	case len(touches) == 0 && len(blame.Touches) > 0:
		return nil, "", fmt.Errorf("%s is a directory; `scrollback blame` lists the files in it that were touched", typed.Typed)
	case len(files) > 1:
		return nil, "", ambiguityError(typed.Typed, slices.Sorted(maps.Values(files)))
	case blame.BySuffix:
		return touches, inMain(touches[0].Path), nil
	}
	return touches, typed.Identity(typed.Absolute()), nil
}

func ambiguityError(typed string, paths []string) error {
	const most = 20
	listed := strings.Join(paths[:min(most, len(paths))], "\n  ")
	if len(paths) > most {
		listed += fmt.Sprintf("\n  and %d more", len(paths)-most)
	}
	return fmt.Errorf("%d files end in %s; give one of their paths:\n  %s", len(paths), typed, listed)
}

// contentsOnDisk returns what a regular file holds, or "" if it cannot be read or is too large to be any copy's.
func contentsOnDisk(path string) string {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || info.Size() > transcript.MaxLine {
		return ""
	}
	data, _ := os.ReadFile(path) // it is only a hint
	return string(data)
}

// A finder is the state of one search.
type finder struct {
	ctx     context.Context
	archive *archive.Archive
	path    query.Path
	gaps    []search.Gap

	identities  map[string]string      // of the recorded paths met so far
	sought      map[string]bool        // by identity
	backedUp    map[string]string      // the recorded paths that are sought, by the key of their backups
	changeTimes map[string][]time.Time // of the calls that changed each file, in order
	covered     map[moment]bool        // the calls in the transcripts that have been read
	texts       map[string]string      // each content once, however many steps have it
}

// A moment is equal for a call and the copies of it in forks of its session.
type moment struct {
	time     int64
	identity string
}

func newFinder(ctx context.Context, a *archive.Archive, path query.Path, touches []search.Touch) *finder {
	f := &finder{
		ctx: ctx, archive: a, path: path,
		identities: map[string]string{}, sought: map[string]bool{}, backedUp: map[string]string{},
		changeTimes: map[string][]time.Time{}, covered: map[moment]bool{}, texts: map[string]string{},
	}
	for _, t := range slices.Backward(touches) {
		if _, met := f.identities[t.Path]; !met {
			f.seek(t.Path)
		}
		if t.IsChange() {
			identity := f.identify(t.Path)
			f.changeTimes[identity] = append(f.changeTimes[identity], t.Time)
		}
	}
	return f
}

// seek adds files to those that are sought.
func (f *finder) seek(paths ...string) {
	for _, recorded := range paths {
		f.identities[recorded] = f.path.Identity(recorded)
		f.sought[f.identities[recorded]] = true
		for _, client := range clients.All() {
			if keeper, ok := client.(evidence.BackupKeeper); ok {
				f.backedUp[keeper.BackupKey(recorded)] = recorded
			}
		}
	}
}

// identify returns the identity of the file at a recorded path, or "" if that is not sought.
func (f *finder) identify(recorded string) string {
	identity, met := f.identities[recorded]
	if !met {
		identity = f.path.Identity(recorded)
		f.identities[recorded] = identity
	}
	if !f.sought[identity] {
		return ""
	}
	return identity
}

// share returns text, in memory that any equal text shares.
func (f *finder) share(text string) string {
	if shared, ok := f.texts[text]; ok {
		return shared
	}
	f.texts[text] = text
	return text
}
