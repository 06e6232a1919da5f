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
	// Paths are the absolute paths by which a transcript may name it.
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
	BySuffix bool    // the touches matched the query's Suffix, since none was under its Paths
	Gaps     []Gap
}

// FindTouches lists the tool calls that touched what q names. It takes them
// from the index, and reads only the blocks that the index lacks.
func FindTouches(ctx context.Context, a *archive.Archive, q BlameQuery) (Blame, error) {
	suffix := strings.Trim(path.Clean("/"+slashed(q.Suffix)), "/")
	b := blamer{archive: a, query: q, suffix: "/" + suffix + "/"}
	unread := b.listBlocks()
	for entry := range index.Entries(index.Path(a.Dir())) {
		if jobs := unread[entry.Key]; jobs != nil && b.takeEntry(entry, jobs) {
			delete(unread, entry.Key)
		}
	}
	for block := range parallel.Map(maps.Values(unread), b.readBlock) {
		if block.err != nil && !isGap(block.err) || ctx.Err() != nil {
			return Blame{}, errors.Join(block.err, ctx.Err())
		}
		if block.err != nil {
			b.gaps = append(b.gaps, Gap{block.jobs[0].file, block.err})
		}
		b.take(block.touches, block.jobs)
	}
	return b.answer(), nil
}

// A blamer is one run of FindTouches.
type blamer struct {
	archive         *archive.Archive
	query           BlameQuery
	suffix          string // the query's, with a slash at each end
	exact, bySuffix []Touch
	gaps            []Gap
}

// listBlocks returns the blocks of the selected transcripts. Several files may have the same block, as forks do.
func (b *blamer) listBlocks() map[index.Key][]blockJob {
	blocks := make(map[index.Key][]blockJob, 2*len(b.archive.Files()))
	for session, file := range selectFiles(b.archive, b.query.Filter, archive.Target{}) {
		if !file.Role.IsTranscript() || session == nil {
			continue
		}
		searched := &searchedFile{session: session, file: file}
		for job := range blocksOf(file, false) {
			if job.err != nil {
				b.gaps = append(b.gaps, Gap{file, job.err})
				continue
			}
			job.searchedFile = searched
			key := file.BlockKey(job.block)
			blocks[key] = append(blocks[key], job)
		}
	}
	return blocks
}

// blockTouches is what reading one block gave.
type blockTouches struct {
	jobs    []blockJob // one for each file that has the block
	touches []index.Touch
	err     error
}

// readBlock gets a block's touches from its records. It is safe for concurrent use.
func (b *blamer) readBlock(jobs []blockJob) blockTouches {
	var touches []index.Touch
	damage, err := b.archive.BlockRecords(jobs[0].file, jobs[0].block, func(r *transcript.Record) bool {
		touches = index.AppendTouches(touches, r)
		return true
	})
	if err == nil && damage&transcript.Oversized != 0 {
		err = ErrOversized
	}
	return blockTouches{jobs: jobs, touches: touches, err: err}
}

// takeEntry takes a block's touches from its entry in the index. It returns false if they cannot be decoded.
func (b *blamer) takeEntry(entry index.Entry, jobs []blockJob) bool {
	// Most entries need no decoding: a touch that matters holds the name that
	// is sought, unless it is relative to a project whose path holds it.
	mentions := func(sought string) bool {
		name := path.Base(slashed(sought))
		return name == "/" || bytes.Contains(entry.TouchText(), []byte(name)) ||
			slices.ContainsFunc(jobs, func(job blockJob) bool { return strings.Contains(job.session.Project, name) })
	}
	if !slices.ContainsFunc(b.query.Paths, mentions) && (b.query.Suffix == "" || !mentions(b.suffix)) {
		return true
	}
	touches, ok := entry.Touches()
	if ok {
		b.take(touches, jobs)
	}
	return ok
}

// take keeps those of a block's touches that the query asks for, once for each file that has the block.
func (b *blamer) take(touches []index.Touch, jobs []blockJob) {
	for _, job := range jobs {
		for _, t := range touches {
			touch := Touch{
				Session: job.session, File: job.file, Line: job.block.LinesBefore + t.Line,
				Time: t.Time, Action: t.Action, Path: t.Path,
			}
			if dir := cmp.Or(t.Dir, job.session.Project); !anypath.IsAbs(t.Path) && dir != "" {
				touch.Path = path.Join(slashed(dir), slashed(t.Path))
			}
			cleaned := path.Clean(slashed(touch.Path))
			holdsIt := func(dir string) bool { return archive.Within(cleaned, slashed(dir)) }
			if slices.ContainsFunc(b.query.Paths, holdsIt) {
				b.exact = append(b.exact, touch)
			} else if b.query.Suffix != "" && len(b.exact) == 0 && strings.Contains("/"+cleaned+"/", b.suffix) {
				b.bySuffix = append(b.bySuffix, touch)
			}
		}
	}
}

// answer returns the touches that were kept and lie in the query's times, in order and once each.
func (b *blamer) answer() Blame {
	blame := Blame{Touches: b.exact, Gaps: b.gaps}
	if len(b.exact) == 0 && len(b.bySuffix) > 0 {
		blame.Touches = b.bySuffix
		blame.BySuffix = true
	}
	blame.Touches = slices.DeleteFunc(blame.Touches, func(t Touch) bool {
		return !b.query.Filter.Overlaps(t.Time, t.Time)
	})
	slices.SortFunc(blame.Touches, newestFirst)
	blame.Touches = withoutRepeats(blame.Touches)
	return blame
}

func newestFirst(a, b Touch) int {
	if order := b.Time.Compare(a.Time); order != 0 {
		return order
	}
	return cmp.Or(
		cmp.Compare(a.File.Key, b.File.Key), cmp.Compare(b.Line, a.Line),
		cmp.Compare(a.Path, b.Path), cmp.Compare(a.Action, b.Action),
	)
}

// withoutRepeats drops the touches that several versions of a transcript hold, or that it holds twice.
func withoutRepeats(touches []Touch) []Touch {
	type call struct {
		file   *archive.File
		time   int64
		action transcript.Action
		path   string
	}
	seen := map[call]bool{}
	return slices.DeleteFunc(touches, func(t Touch) bool {
		c := call{t.File, t.Time.UnixNano(), t.Action, t.Path}
		repeated := seen[c]
		seen[c] = true
		return repeated
	})
}

// slashed returns path with forward slashes, whichever system it comes from.
func slashed(path string) string { return strings.ReplaceAll(path, `\`, "/") }
