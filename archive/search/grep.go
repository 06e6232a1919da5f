// Package search finds text, and the files that tools touched, in an archive.
// The index changes how fast an answer comes, never the answer.
package search

import (
	"context"
	"errors"
	"iter"
	"sync"
	"sync/atomic"
	"time"

	"scrollback/archive"
	"scrollback/archive/clients"
	"scrollback/archive/internal/index"
	"scrollback/archive/transcript"
	"scrollback/internal/parallel"
)

// A Query is a search for lines that match any of its patterns.
type Query struct {
	Patterns   []string // RE2
	Fixed      bool     // the patterns are plain text
	IgnoreCase bool
	SmartCase  bool // ignore case unless a pattern has a capital letter
	Word       bool
	// Raw searches every file and field, as stored and unescaped, rather than the text that a person saw.
	Raw   bool
	Kinds []transcript.Kind // none means all

	Filter archive.Filter // its times apply to each record
	Target archive.Target // if set, only this session or subagent

	MaxPerFile    int // 0 means no limit
	Before, After int // lines of context, from the same message

	// Mask, if set, is given the whole of each message that has a hit, and must keep its line feeds.
	Mask func(string) string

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
	// Masked is Text as the Query's Mask leaves it. It is not set in a Raw search.
	Masked string

	// Before and After are the context. They never repeat a line that another hit gives.
	Before, After []string
	// Adjoins says that the hit and its context continue the previous hit's.
	Adjoins bool
	// Plain says that the context lines are the file's neighbouring lines.
	Plain bool

	identity uint64
	moment   uint64 // see momentOf
	matcher  *matcher
	queued   bool // it is in a prompt that was waiting for a turn to end
	dropped  bool // a later record showed that it is not to be reported
}

// Spans returns the byte offsets at which up to limit matches in Text start and end. A limit of -1 gives all.
func (h *Hit) Spans(limit int) [][2]int { return h.matcher.spans(h.Text, limit) }

// Grep passes each hit to yield until that returns false: the newest session
// first, and in order within a file. A record is reported once for each file
// that holds it, however many versions do. A Hit is valid only during the call.
func Grep(ctx context.Context, a *archive.Archive, q Query, yield func(*Hit) bool) ([]Gap, error) {
	m, err := compile(q)
	if err != nil {
		return nil, err
	}
	g := grep{archive: a, query: q, matcher: m}
	// Each of these reads a whole cache, and neither needs the other.
	var consulting sync.WaitGroup
	consulting.Go(g.consultIndex)
	a.Sessions()
	consulting.Wait()
	for job := range parallel.Map(g.jobs(), g.scanAhead) {
		more := true
		if job.giant {
			job = g.scanInTurn(job, func(part *blockJob) bool {
				more = g.report(part, yield) && ctx.Err() == nil
				return more
			})
		}
		if job.err != nil && !isGap(job.err) || ctx.Err() != nil {
			return g.gaps, errors.Join(job.err, ctx.Err())
		}
		if job.err != nil {
			g.gaps = append(g.gaps, Gap{job.file, job.err})
		}
		if !more || !g.report(&job, yield) {
			break
		}
	}
	return g.gaps, nil
}

// report passes on what a job has found so far, and empties it. It returns false once the search is to end.
func (g *grep) report(job *blockJob, yield func(*Hit) bool) bool {
	for _, line := range job.fragments {
		g.gaps = append(g.gaps, Gap{job.file, fragmentError(line)})
	}
	for i := range job.hits {
		hit := &job.hits[i]
		if job.enough.Load() || hit.dropped || !g.reported.isNew(hit, g.query.Raw) {
			continue
		}
		if !g.query.Raw && g.copies.isCopy(g.archive, hit) {
			continue
		}
		job.count++
		if job.count == g.query.MaxPerFile {
			job.enough.Store(true)
		}
		if !yield(hit) {
			return false
		}
	}
	job.hits, job.fragments = nil, nil
	return g.query.Proceed == nil || g.query.Proceed()
}

// A grep is one run of Grep.
type grep struct {
	archive  *archive.Archive
	query    Query
	matcher  *matcher
	ruledOut map[index.Key]bool // the blocks that cannot match; nil if the index is of no help

	// These belong to the goroutine that reports.
	reported deduplicator
	copies   copyFilter
	gaps     []Gap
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
	giant   bool // it is too large to be scanned ahead of its turn

	hits      []Hit
	fragments []int // the damaged lines that match
	err       error
}

// consultIndex notes the blocks whose filters lack the text that the patterns require.
func (g *grep) consultIndex() {
	required := g.matcher.requirement
	if g.query.Raw || !required.indexable() {
		return
	}
	g.ruledOut = map[index.Key]bool{}
	for entry := range index.Entries(index.Path(g.archive.Dir())) {
		if !required.metByFilter(entry.Filter) {
			g.ruledOut[entry.Key] = true
		}
	}
}

// jobs yields the blocks to search, in the order in which their hits are reported.
func (g *grep) jobs() iter.Seq[blockJob] {
	return func(yield func(blockJob) bool) {
		unknownClients := map[string]bool{}
		for session, file := range selectFiles(g.archive, g.query.Filter, g.query.Target) {
			if !g.query.Raw && !unknownClients[file.Client] && clients.Named(file.Client) == nil {
				unknownClients[file.Client] = true
				g.gaps = append(g.gaps, Gap{file, unknownClientError(file.Client)})
			}
			if !g.query.Raw && (file.Role == transcript.Opaque || file.Role == transcript.Label) {
				continue
			}
			searched := &searchedFile{session: session, file: file}
			for job := range g.blocksOf(file) {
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

// blocksOf yields the blocks of a file that the query covers.
func (g *grep) blocksOf(f *archive.File) iter.Seq[blockJob] {
	if g.query.Raw {
		return rawBlocksOf(g.archive, f)
	}
	return blocksOf(f, f.SearchedVersions())
}
