// Package search finds text, and the files that tools touched, in an archive.
// The index changes how fast an answer comes, never the answer.
package search

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"sync/atomic"
	"time"

	"scrollback/archive"
	"scrollback/archive/internal/index"
	"scrollback/archive/internal/parallel"
	"scrollback/archive/transcript"
	"scrollback/objects"
)

// A Query is a search for lines that match any of its patterns.
type Query struct {
	Patterns   []string // RE2
	Fixed      bool     // the patterns are plain text
	IgnoreCase bool
	Word       bool
	// Raw searches every file and field, as stored and unescaped, rather than the text that a person saw.
	Raw   bool
	Kinds []transcript.Kind // none means all

	Filter archive.Filter // its times apply to each record
	Target archive.Target // if set, only this session or subagent

	MaxPerFile    int // 0 means no limit
	Before, After int // lines of context, from the same message

	// Proceed, if set, is called between blocks, and may end the search. It is the moment to flush output.
	Proceed func() bool
}

// A Hit is a line of text that matched.
type Hit struct {
	Session *archive.Session // nil for a file that belongs to none, such as memory
	File    *archive.File
	Version *archive.Version // the file's Best, unless only an older one has the hit
	Line    int              // of the file, from 1
	Kind    transcript.Kind
	Time    time.Time // of the record, or else of the session or file; may be zero
	Text    string

	// Before and After are the context. They never repeat a line that another hit gives.
	Before, After []string
	// Adjoins says that the hit and its context continue the previous hit's.
	Adjoins bool
	// Plain says that the context lines are the file's neighbouring lines.
	Plain bool

	identity uint64
	matcher  *matcher
}

// Spans returns the byte offsets at which up to limit matches in Text start and end.
func (h *Hit) Spans(limit int) [][2]int { return h.matcher.spans(h.Text, limit) }

// A Gap is a part of a file that could not be searched.
type Gap struct {
	File *archive.File
	Err  error // ErrOversized, or damage
}

// ErrOversized means that a line was skipped for its length.
var ErrOversized = fmt.Errorf("skipped a line of over %d MiB", transcript.MaxLine>>20)

// Grep passes each hit to yield until that returns false: the newest session
// first, and in order within a file. A record is reported once for each file
// that holds it, however many versions do. A Hit is valid only during the call.
func Grep(ctx context.Context, a *archive.Archive, q Query, yield func(*Hit) bool) ([]Gap, error) {
	m, err := compile(q)
	if err != nil {
		return nil, err
	}
	g := grep{archive: a, query: q, matcher: m}
	if !q.Raw && m.need.indexable() {
		g.ruledOut = make(map[index.Key]bool, 2*len(a.Files()))
		for entry := range index.Entries(index.Path(a.Dir())) {
			if !m.need.metByFilter(entry.Filter) {
				g.ruledOut[entry.Key] = true
			}
		}
	}
	var gaps []Gap
	var reported deduplicator
	// The hits of a giant line are as large as it is, so such a block is not scanned ahead of its turn.
	giant := func(p piece) bool { return p.block.Size > 2*largestFolded }
	for result := range parallel.Map(g.pieces(), func(p piece) piece {
		if giant(p) {
			return p
		}
		return g.scan(p)
	}) {
		if giant(result) {
			result = g.scan(result)
		}
		if result.err != nil && !isGap(result.err) || ctx.Err() != nil {
			return gaps, errors.Join(result.err, ctx.Err())
		}
		if result.err != nil {
			gaps = append(gaps, Gap{result.file, result.err})
		}
		for i := range result.hits {
			if hit := &result.hits[i]; !result.enough.Load() && reported.isNew(hit, q.Raw) {
				if result.count++; result.count == q.MaxPerFile {
					result.enough.Store(true)
				}
				if !yield(hit) {
					return gaps, nil
				}
			}
		}
		if q.Proceed != nil && !q.Proceed() {
			break
		}
	}
	return gaps, nil
}

func isGap(err error) bool { return errors.Is(err, objects.ErrDamaged) || errors.Is(err, ErrOversized) }

type grep struct {
	archive  *archive.Archive
	query    Query
	matcher  *matcher
	ruledOut map[index.Key]bool
}

// A subject is a file being searched.
type subject struct {
	session *archive.Session
	file    *archive.File
	count   int
	enough  atomic.Bool
}

// A piece is one block to scan, and then its outcome.
type piece struct {
	*subject
	version *archive.Version
	block   archive.Block
	hits    []Hit
	err     error
}

func (g *grep) pieces() iter.Seq[piece] {
	return func(yield func(piece) bool) {
		for session, file := range selectFiles(g.archive, g.query.Filter, g.query.Target) {
			if !g.query.Raw && (file.Role == transcript.Opaque || file.Role == transcript.Label) {
				continue
			}
			s := &subject{session: session, file: file}
			for p := range blocksOf(file, g.query.Raw) {
				if p.subject = s; s.enough.Load() {
					break
				}
				if (p.err != nil || g.ruledOut == nil || !g.ruledOut[file.BlockKey(p.block)]) && !yield(p) {
					return
				}
			}
		}
	}
}

// selectFiles yields each session's files, the newest session first, and then those that have none.
func selectFiles(a *archive.Archive, filter archive.Filter, target archive.Target) iter.Seq2[*archive.Session, *archive.File] {
	return func(yield func(*archive.Session, *archive.File) bool) {
		for _, s := range a.Sessions() {
			if target.Session != nil && s != target.Session || !filter.MatchPlace(s.Project, s.Files) {
				continue
			}
			files := []*archive.File{target.Agent}
			if target.Agent == nil {
				files = inReadingOrder(a, s, target.Session != nil)
			}
			for _, f := range files {
				if !yield(s, f) {
					return
				}
			}
		}
		for _, f := range a.Loose() {
			if target.Session == nil && a.SessionOf(f) == nil && filter.MatchPlace(a.ProjectOf(f), []*archive.File{f}) && !yield(nil, f) {
				return
			}
		}
	}
}

// inReadingOrder lists the transcript, the subagents, side files, and last the prompt history.
func inReadingOrder(a *archive.Archive, s *archive.Session, allShared bool) []*archive.File {
	files := slices.Concat(s.Parts, s.Agents)
	if len(files) == len(s.Files) && len(s.Shared) == 0 {
		return files
	}
	var prompts []*archive.File
	for _, f := range s.Files {
		if f.Role == transcript.Prompts {
			prompts = append(prompts, f)
		} else if !f.Role.IsTranscript() || f.Role == transcript.Subagent && !slices.Contains(s.Agents, f) {
			files = append(files, f)
		}
	}
	for _, f := range s.Shared {
		if allShared || a.SessionOf(f) == s {
			files = append(files, f)
		}
	}
	return append(files, prompts...)
}

// blocksOf yields each distinct block of a file: the best version's, then those
// of the others, newest first.
func blocksOf(f *archive.File, evenCovered bool) iter.Seq[piece] {
	return func(yield func(piece) bool) {
		best := f.Best()
		versions := []*archive.Version{best}
		for _, v := range slices.Backward(f.Versions) {
			if v != best && (evenCovered || !v.Covered) {
				versions = append(versions, v)
			}
		}
		scannedIn := map[index.Key]*archive.Version{}
		for _, v := range versions {
			if err := v.Err(); err != nil && !yield(piece{version: v, err: err}) {
				return
			}
			for block := range v.Blocks() {
				if len(versions) > 1 {
					key := f.BlockKey(block)
					if other := scannedIn[key]; other != nil && other != v {
						continue
					}
					scannedIn[key] = v
				}
				if !yield(piece{version: v, block: block}) {
					return
				}
			}
		}
	}
}

// A deduplicator sees hits in order, and remembers only one file's and one session's.
type deduplicator struct {
	file    *archive.File
	seenIn  map[uint64]*archive.Version
	session *archive.Session
	prompts map[uint64]bool
}

func (d *deduplicator) isNew(hit *Hit, raw bool) bool {
	if hit.File != d.file {
		d.file, d.seenIn = hit.File, map[uint64]*archive.Version{}
	}
	if hit.Session != d.session || d.prompts == nil {
		d.session, d.prompts = hit.Session, map[uint64]bool{}
	}
	// Equal lines of one text file are each a hit. A record that a transcript repeats is one.
	if v, seen := d.seenIn[hit.identity]; seen && (v != hit.Version || !hit.Plain) {
		return false
	}
	d.seenIn[hit.identity] = hit.Version
	if hit.Kind != transcript.Prompt || raw {
		return true
	}
	if hit.File.Role == transcript.Prompts { // it matters only for what the transcript lacks
		return !d.prompts[hashText(hit.Text)]
	}
	d.prompts[hashText(hit.Text)] = true
	return true
}
