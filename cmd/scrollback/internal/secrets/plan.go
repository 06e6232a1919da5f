package secrets

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"scrollback/archive"
	"scrollback/internal/redact"
)

// A Plan is all that a redaction will change, and all that it must leave.
type Plan struct {
	Archive *archive.RedactionPlan
	// Disk lists the clients' files that hold a value, or could not be read.
	Disk []*DiskFile
	// Absent lists the values that occur nowhere, and have not been redacted before. They get no rule.
	Absent Values

	set *redact.Set
}

// NewPlan finds the copies of values in the archive and in sources. With archiveOnly, it looks only at those of the
// clients' files that are archived. It fails if a value is too common. Progress may be nil.
func NewPlan(
	ctx context.Context, a *archive.Archive, sources []archive.Source, values Values, archiveOnly bool,
	progress func(done, total int64),
) (*Plan, error) {
	inArchive, err := a.PlanRedact(ctx, values.rules(), progress)
	if err != nil {
		return nil, err
	}
	p := &Plan{Archive: inArchive, set: redact.NewSet(values.rules())}
	search := diskSearch{archive: a, set: p.set, everything: !archiveOnly}
	holding := map[*archive.File]bool{}
	for _, copies := range inArchive.Files {
		holding[copies.File] = true
		search.elsewhere = append(search.elsewhere, a.CopiesOnDisk(copies.File, nil)...)
	}
	// The archive has a file that has not changed, and shows what it holds, unless the value was taken out there before.
	if !slices.ContainsFunc(values, func(v Value) bool { return v.Known }) {
		search.spotless = func(found archive.Found) bool {
			f := a.FileAt(found.Source, found.Path)
			return f != nil && !holding[f] && a.Unchanged(found.Source, found.Path, found.Stamp)
		}
	}
	if p.Disk, err = search.run(ctx, sources); err != nil {
		return nil, err
	}
	for _, v := range values {
		total, sessions := p.spread(v.Rule)
		if err := v.checkSpread(total, sessions); err != nil {
			return nil, err
		}
		if total == (redact.Count{}) && !v.Known {
			p.Absent = append(p.Absent, v)
			inArchive.Omit(v.Rule)
		}
	}
	return p, nil
}

// spread returns how often a value occurs in the sessions' files, and in how many sessions.
// A file that is both archived and on disk counts once. One that is not a session's counts as at most one copy.
func (p *Plan) spread(rule redact.Rule) (total redact.Count, sessions int) {
	holding := map[string]bool{}
	counted := map[*archive.File]bool{}
	add := func(session string, count redact.Count) {
		total = total.Plus(count)
		if count.Copies > 0 && session != "" {
			holding[session] = true
		}
	}
	for _, copies := range p.Archive.Files {
		add(copies.File.Session, copies.Tally[rule])
		counted[copies.File] = copies.Tally[rule].Copies > 0
	}
	for _, file := range p.Disk {
		count := file.Tally[rule]
		if file.found == nil {
			count = redact.Count{Copies: min(count.Copies, 1)}
		}
		if !counted[file.Archived] {
			add(file.Session, count)
		}
	}
	return total, len(holding)
}

// A Leftover is a place that a redaction cannot clean.
type Leftover struct {
	Path    string // absolute if it is on disk
	Session string
	Why     error
}

var (
	errInSignature = errors.New("it is inside a signature, an encrypted field or base64, which must not change")
	errInName      = errors.New("it is in the file's name, which the archive's commits keep")
	errSetAside    = errors.New("this damaged store was set aside, and may hold it until you delete it")
)

// LeftInArchive lists the places in the archive that may hold a value afterwards.
func (p *Plan) LeftInArchive(a *archive.Archive) []Leftover {
	var left []Leftover
	for _, copies := range p.Archive.Files {
		why := copies.Err
		if why != nil && !errors.Is(why, redact.ErrBrokenCompression) {
			why = fmt.Errorf("part of it cannot be read (%w); `scrollback verify --repair` cleans whatever it brings back", why)
		} else if copies.Tally.Total().Kept > 0 {
			why = errInSignature
		}
		if why != nil {
			left = append(left, Leftover{a.Latest(copies.File).Path, copies.File.Session, why})
		}
	}
	for _, f := range a.Files() {
		for _, place := range f.Places {
			if path := filepath.Join(place.Dir, place.Path); p.Hide(path) != path {
				left = append(left, Leftover{path, f.Session, errInName})
			}
		}
	}
	return left
}

// LeftAside lists the stores that were set aside. The redaction itself adds one if it meets damage.
func LeftAside(a *archive.Archive) (left []Leftover) {
	for _, dir := range a.SetAside() {
		left = append(left, Leftover{Path: dir, Why: errSetAside})
	}
	return left
}

// LeftOnDisk lists the clients' files that CleanDisk will leave, or has left, with a value in them.
func (p *Plan) LeftOnDisk() []Leftover {
	var left []Leftover
	for _, file := range p.Disk {
		why := file.Obstacle
		if why == nil && file.Tally.Total().Kept > 0 {
			why = errInSignature
		}
		if why != nil {
			left = append(left, Leftover{file.Path, file.Session, why})
		}
	}
	slices.SortStableFunc(left, func(a, b Leftover) int { return cmp.Compare(a.Path, b.Path) })
	return slices.CompactFunc(left, func(a, b Leftover) bool { return a.Path == b.Path })
}

// Hide returns text, such as a path, with the values overwritten, so that it may be printed.
func (p *Plan) Hide(text string) string {
	hidden := []byte(text)
	p.set.Clean(hidden, redact.Tally{})
	return string(hidden)
}
