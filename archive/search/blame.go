package search

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"scrollback/archive"
	"scrollback/archive/internal/index"
	"scrollback/archive/internal/parallel"
	"scrollback/archive/transcript"
	"scrollback/internal/anypath"
)

// A BlameQuery asks who touched a file, or anything under a directory.
type BlameQuery struct {
	// Paths are absolute spellings of it.
	Paths []string
	// Suffix is matched as whole names anywhere, if no touch is under Paths.
	Suffix string
	Filter archive.Filter // its times apply to each touch
}

// A Touch is one tool call's access to a file.
type Touch struct {
	Session *archive.Session
	File    *archive.File // the transcript that records it
	Line    int
	Time    time.Time
	Action  transcript.Action
	Path    string
}

// A Blame is the answer to a BlameQuery.
type Blame struct {
	Touches  []Touch // newest first
	BySuffix bool
	Gaps     []Gap
}

// FindTouches answers q from the index, and reads the blocks that it lacks.
func FindTouches(ctx context.Context, a *archive.Archive, q BlameQuery) (Blame, error) {
	b := blamer{query: q, suffix: "/" + strings.Trim(path.Clean("/"+slashed(q.Suffix)), "/") + "/"}
	unread := make(map[index.Key][]piece, 2*len(a.Files()))
	for session, file := range selectFiles(a, q.Filter, archive.Target{}) {
		if !file.Role.IsTranscript() || session == nil {
			continue
		}
		s := &subject{session: session, file: file}
		for p := range blocksOf(file, false) {
			if p.subject = s; p.err != nil {
				b.gaps = append(b.gaps, Gap{file, p.err})
			} else {
				key := file.BlockKey(p.block)
				unread[key] = append(unread[key], p)
			}
		}
	}
	for entry := range index.Entries(index.Path(a.Dir())) {
		if pieces := unread[entry.Key]; pieces != nil && b.takeEntry(entry, pieces) {
			delete(unread, entry.Key)
		}
	}
	type reading struct {
		pieces  []piece
		touches []index.Touch
		damage  transcript.Damage
		err     error
	}
	for r := range parallel.Map(maps.Values(unread), func(pieces []piece) (r reading) {
		r.pieces = pieces
		r.damage, r.err = a.BlockRecords(pieces[0].file, pieces[0].block, func(record *transcript.Record) bool {
			r.touches = index.AppendTouches(r.touches, record)
			return true
		})
		return r
	}) {
		if r.err == nil && r.damage&transcript.Oversized != 0 {
			r.err = ErrOversized
		}
		if r.err != nil && !isGap(r.err) || ctx.Err() != nil {
			return Blame{}, errors.Join(r.err, ctx.Err())
		} else if r.err != nil {
			b.gaps = append(b.gaps, Gap{r.pieces[0].file, r.err})
		}
		b.take(r.touches, r.pieces)
	}
	return b.answer(), nil
}

type blamer struct {
	query           BlameQuery
	suffix          string
	exact, bySuffix []Touch
	gaps            []Gap
}

// takeEntry reports whether the entry could be used.
func (b *blamer) takeEntry(entry index.Entry, pieces []piece) bool {
	// A touch spells out the name sought, unless it is relative to a project that does.
	mentions := func(sought string) bool {
		name := path.Base(slashed(sought))
		return name == "/" || bytes.Contains(entry.TouchText(), []byte(name)) ||
			slices.ContainsFunc(pieces, func(p piece) bool { return strings.Contains(p.session.Project, name) })
	}
	if !slices.ContainsFunc(b.query.Paths, mentions) && (b.query.Suffix == "" || !mentions(b.suffix)) {
		return true
	}
	touches, ok := entry.Touches()
	if ok {
		b.take(touches, pieces)
	}
	return ok
}

func (b *blamer) take(touches []index.Touch, pieces []piece) {
	for _, p := range pieces {
		for _, t := range touches {
			full := t.Path
			if dir := cmp.Or(t.Dir, p.session.Project); !anypath.IsAbs(full) && dir != "" {
				full = path.Join(slashed(dir), slashed(full))
			}
			touch := Touch{p.session, p.file, p.block.LinesBefore + t.Line, t.Time, t.Action, full}
			compared := path.Clean(slashed(full))
			if slices.ContainsFunc(b.query.Paths, func(dir string) bool { return archive.Within(compared, slashed(dir)) }) {
				b.exact = append(b.exact, touch)
			} else if b.query.Suffix != "" && len(b.exact) == 0 && strings.Contains("/"+compared+"/", b.suffix) {
				b.bySuffix = append(b.bySuffix, touch)
			}
		}
	}
}

func (b *blamer) answer() Blame {
	blame := Blame{Touches: b.exact, Gaps: b.gaps}
	if len(b.exact) == 0 && len(b.bySuffix) > 0 {
		blame.Touches, blame.BySuffix = b.bySuffix, true
	}
	blame.Touches = slices.DeleteFunc(blame.Touches, func(t Touch) bool { return !b.query.Filter.Overlaps(t.Time, t.Time) })
	slices.SortFunc(blame.Touches, func(a, b Touch) int {
		if order := b.Time.Compare(a.Time); order != 0 {
			return order
		}
		return cmp.Or(cmp.Compare(a.File.Key, b.File.Key), cmp.Compare(b.Line, a.Line), cmp.Compare(a.Path, b.Path), cmp.Compare(a.Action, b.Action))
	})
	// Versions of a transcript, and records that it repeats, give one touch twice.
	type call struct {
		file   *archive.File
		time   int64
		action transcript.Action
		path   string
	}
	seen := map[call]bool{}
	blame.Touches = slices.DeleteFunc(blame.Touches, func(t Touch) bool {
		c := call{t.File, t.Time.UnixNano(), t.Action, t.Path}
		repeated := seen[c]
		seen[c] = true
		return repeated
	})
	return blame
}

func slashed(path string) string { return strings.ReplaceAll(path, `\`, "/") }
