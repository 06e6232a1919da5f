// Package search finds text, and the files that tools touched, in an archive.
// The index changes how fast an answer comes, never the answer.
package search

import (
	"context"
	"errors"
	"fmt"
	"iter"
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
	g.consultIndex()
	var gaps []Gap
	var reported deduplicator
	for job := range parallel.Map(g.jobs(), g.scanAhead) {
		if job.isGiant() {
			job = g.scan(job)
		}
		if job.err != nil && !isGap(job.err) || ctx.Err() != nil {
			return gaps, errors.Join(job.err, ctx.Err())
		}
		if job.err != nil {
			gaps = append(gaps, Gap{job.file, job.err})
		}
		for i := range job.hits {
			hit := &job.hits[i]
			if job.enough.Load() || !reported.isNew(hit, q.Raw) {
				continue
			}
			job.count++
			if job.count == q.MaxPerFile {
				job.enough.Store(true)
			}
			if !yield(hit) {
				return gaps, nil
			}
		}
		if q.Proceed != nil && !q.Proceed() {
			break
		}
	}
	return gaps, nil
}

// isGap reports whether a search goes on after err, and names the file, rather than failing.
func isGap(err error) bool {
	return errors.Is(err, objects.ErrDamaged) || errors.Is(err, ErrOversized)
}

// A grep is one run of Grep.
type grep struct {
	archive  *archive.Archive
	query    Query
	matcher  *matcher
	ruledOut map[index.Key]bool // the blocks that cannot match; nil if the index is of no help
}

// A searchedFile is a file being searched. All its blocks' jobs share it.
type searchedFile struct {
	session *archive.Session
	file    *archive.File
	count   int         // of the hits reported so far
	enough  atomic.Bool // count has reached the query's MaxPerFile
}

// A blockJob is one block to search, and afterwards what was found in it.
type blockJob struct {
	*searchedFile
	version *archive.Version
	block   archive.Block
	hits    []Hit
	err     error
}

// isGiant reports whether the block holds a line so long that its hits may be as large as the line.
func (j blockJob) isGiant() bool { return j.block.Size > 2*largestFolded }

// scanAhead scans a block before its turn. It leaves a giant one for later, so that only one is in memory at a time.
func (g *grep) scanAhead(job blockJob) blockJob {
	if job.isGiant() {
		return job
	}
	return g.scan(job)
}

// consultIndex notes the blocks whose filters lack the text that the patterns require.
func (g *grep) consultIndex() {
	required := g.matcher.requirement
	if g.query.Raw || !required.indexable() {
		return
	}
	g.ruledOut = make(map[index.Key]bool, 2*len(g.archive.Files()))
	for entry := range index.Entries(index.Path(g.archive.Dir())) {
		if !required.metByFilter(entry.Filter) {
			g.ruledOut[entry.Key] = true
		}
	}
}

// jobs yields the blocks to search, in the order in which their hits are reported.
func (g *grep) jobs() iter.Seq[blockJob] {
	return func(yield func(blockJob) bool) {
		for session, file := range selectFiles(g.archive, g.query.Filter, g.query.Target) {
			if !g.query.Raw && (file.Role == transcript.Opaque || file.Role == transcript.Label) {
				continue
			}
			searched := &searchedFile{session: session, file: file}
			for job := range blocksOf(file, g.query.Raw) {
				if searched.enough.Load() {
					break
				}
				if job.err == nil && g.ruledOut != nil && g.ruledOut[file.BlockKey(job.block)] {
					continue
				}
				job.searchedFile = searched
				if !yield(job) {
					return
				}
			}
		}
	}
}
