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
	"scrollback/archive/clients"
	"scrollback/archive/internal/fragments"
	"scrollback/archive/internal/index"
	"scrollback/archive/internal/wire"
	"scrollback/archive/transcript"
	"scrollback/internal/anypath"
	"scrollback/internal/parallel"
)

// A BlameQuery asks who touched a file, or anything under a directory.
type BlameQuery struct {
	// Paths are the absolute paths by which a transcript may name it.
	Paths []string
	// Alias, if set, gives a second path for a touch, which may be under Paths in place of its own.
	// The two must end in the same name.
	Alias func(path string) string
	// Suffix is matched as whole names anywhere, if no touch is under Paths.
	Suffix string
	Filter archive.Filter // its times apply to each touch
	// OnlyChanges keeps only the calls that wrote, edited or deleted a file.
	OnlyChanges bool
}

// A Touch is one tool call's access to a file.
type Touch struct {
	Session *archive.Session
	File    *archive.File // the transcript that records it
	Line    int
	Time    time.Time
	Action  transcript.Action // Refused or Failed if the call did not do what it tried to
	Path    string
	Tried   transcript.Action // what a refused or failed call would have done; otherwise empty

	call    index.CallID
	outcome index.Outcome
	shows   index.Shows
}

// IsChange reports whether the call wrote, edited or deleted the file.
func (t Touch) IsChange() bool { return t.Tried == "" && t.Action != transcript.Read }

// HasCopy reports whether the call recorded all of its file, and whether its own records settle that.
// They do not for an edit whose outcome could be worked out from earlier calls.
func (t Touch) HasCopy() (has, settled bool) {
	return t.Tried == "" && t.shows == index.WholeFile, t.Tried != "" || t.shows != index.Unsettled
}

// The actions of calls that had no effect.
const (
	Refused transcript.Action = "refused" // a person, or a rule of theirs, did not allow it
	Failed  transcript.Action = "failed"
)

// A Blame is the answer to a BlameQuery.
type Blame struct {
	Touches  []Touch // newest first
	BySuffix bool    // the touches matched the query's Suffix, since none was under its Paths
	Gaps     []Gap
}

// FindTouches lists the tool calls that touched what q names. It takes them
// from the index, and reads only the blocks that the index lacks.
func FindTouches(ctx context.Context, a *archive.Archive, q BlameQuery) (Blame, error) {
	b := newBlamer(a, q)
	// Each of these reads a whole cache, and neither needs the other.
	indexed := make(chan []indexedCalls)
	go func() { indexed <- b.readIndex() }()
	unread := b.listBlocks()
	known := <-indexed
	b.exact = make([]Touch, 0, countTouches(known))
	for _, block := range known {
		b.take(block.calls, unread[block.key])
		delete(unread, block.key)
	}
	for block := range parallel.Map(maps.Values(unread), b.readBlock) {
		if block.err != nil && !isGap(block.err) || ctx.Err() != nil {
			return Blame{}, errors.Join(block.err, ctx.Err())
		}
		if block.err != nil {
			b.gaps = append(b.gaps, Gap{block.jobs[0].file, block.err})
		}
		for _, line := range block.fragments {
			b.gaps = append(b.gaps, Gap{block.jobs[0].file, fragmentError(line)})
		}
		b.take(block.calls, block.jobs)
	}
	blame := b.answer()
	blame.Touches = withoutInherited(a, blame.Touches)
	return blame, nil
}

// A blamer is one run of FindTouches.
type blamer struct {
	archive         *archive.Archive
	query           BlameQuery
	suffix          string // the query's, with a slash at each end
	exact, bySuffix []Touch
	gaps            []Gap

	names []string // the last name of each path that is sought, in each Unicode form
	// foldsCase says that a path is sought where letter case makes no difference. The names are then in lower case.
	foldsCase bool
	// strayResults holds the failures whose calls lie in other blocks.
	strayResults map[callInFile]index.Outcome
}

type callInFile struct {
	file *archive.File
	id   index.CallID
}

func newBlamer(a *archive.Archive, q BlameQuery) *blamer {
	b := &blamer{archive: a, query: q, strayResults: map[callInFile]index.Outcome{}}
	b.foldsCase = slices.ContainsFunc(q.Paths, anypath.IgnoresCase)
	for _, sought := range q.Paths {
		name := path.Base(anypath.Slashed(sought))
		if name == "/" { // every touch may match
			name = ""
		}
		b.names = append(b.names, anypath.Forms(b.fold(name))...)
	}
	if q.Suffix != "" {
		b.suffix = b.fold(anypath.Composed("/" + strings.Trim(path.Clean("/"+anypath.Slashed(q.Suffix)), "/") + "/"))
		b.names = append(b.names, anypath.Forms(path.Base(b.suffix))...)
	}
	return b
}

// fold returns text in the letter case of b.names.
func (b *blamer) fold(text string) string {
	if b.foldsCase {
		return strings.ToLower(text)
	}
	return text
}

// listBlocks returns the blocks of the selected transcripts. Several files may have the same block, as forks do.
func (b *blamer) listBlocks() map[index.Key][]blockJob {
	blocks := make(map[index.Key][]blockJob, 2*len(b.archive.Files()))
	for session, file := range selectFiles(b.archive, b.query.Filter, archive.Target{}) {
		if !file.Role.IsTranscript() || session == nil {
			continue
		}
		searched := &searchedFile{session: session, file: file}
		for job := range blocksOf(file, file.SearchedVersions()) {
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

// blockCalls is what reading one block gave.
type blockCalls struct {
	jobs      []blockJob // one for each file that has the block
	calls     index.Calls
	fragments []int // the damaged lines that hold a name that is sought
	err       error
}

// readBlock gets a block's calls from its records. It is safe for concurrent use.
func (b *blamer) readBlock(jobs []blockJob) blockCalls {
	file, block := jobs[0].file, jobs[0].block
	client := clients.Named(file.Client)
	read := blockCalls{jobs: jobs}
	collector := index.NewCallCollector(client)
	var oversized transcript.Damage
	skipped, err := b.archive.BlockLines(file, block, func(lines archive.Lines) bool {
		damage := client.Read(lines.At, lines.Data, func(r *transcript.Record) bool {
			collector.Add(r, lines.LinesBefore)
			return true
		})
		oversized |= damage & transcript.Oversized
		if damage&fragments.Damage == 0 {
			return true
		}
		for _, fragment := range fragments.Find(client, lines.At, lines.Data) {
			if b.isNamedIn([]byte(fragment.Text)) {
				read.fragments = append(read.fragments, block.LinesBefore+lines.LinesBefore+fragment.Line)
			}
		}
		return true
	})
	read.calls = collector.Finish()
	read.fragments = slices.Compact(read.fragments)
	read.err = cmp.Or(err, skipError(skipped|oversized))
	return read
}

// isNamedIn reports whether text holds the last name of a path that is sought.
func (b *blamer) isNamedIn(text []byte) bool {
	return slices.ContainsFunc(b.names, func(name string) bool {
		if b.foldsCase {
			return containsAnyCase(text, []byte(name))
		}
		return bytes.Contains(text, []byte(name))
	})
}

// indexedCalls is those of a block's calls that may matter to the query.
type indexedCalls struct {
	key   index.Key
	calls index.Calls
}

func countTouches(blocks []indexedCalls) (count int) {
	for _, block := range blocks {
		count += len(block.calls.Touches)
	}
	return count
}

// readIndex returns the calls of each block for which the index can answer. It changes nothing in b.
func (b *blamer) readIndex() (blocks []indexedCalls) {
	var copier wire.Copier
	var buffer []byte
	isNamedIn := func(text string) bool {
		buffer = append(buffer[:0], text...)
		return b.isNamedIn(buffer)
	}
	isOfOtherFile := func(t index.Touch) bool { return !t.NeedsProject() && !isNamedIn(t.Path) && !isNamedIn(t.Dir) }
	for entry := range index.Entries(index.Path(b.archive.Dir())) {
		if entry.OnlyFullPaths() && !b.isNamedIn(entry.CallText()) { // as for most, which so need no decoding
			blocks = append(blocks, indexedCalls{key: entry.Key})
			continue
		}
		calls, ok := entry.Calls(&copier)
		inText := func(name string) bool { return entry.Filter.MayHold(index.NewProbe(index.Fold(nil, name))) }
		if !ok || calls.HasFragments && slices.ContainsFunc(b.names, inText) {
			continue
		}
		kept := slices.DeleteFunc(calls.Touches, isOfOtherFile)
		calls.Touches = append([]index.Touch(nil), kept...) // a copy, which lets go of the room that the others took
		blocks = append(blocks, indexedCalls{entry.Key, calls})
	}
	return blocks
}

// take keeps those of a block's touches that the query asks for, once for each file that has the block.
func (b *blamer) take(calls index.Calls, jobs []blockJob) {
	for _, job := range jobs {
		for _, result := range calls.StrayResults {
			b.strayResults[callInFile{job.file, result.Call}] = result.Outcome
		}
		for _, t := range calls.Touches {
			touch := Touch{
				Session: job.session, File: job.file, Line: job.block.LinesBefore + t.Line,
				Time: t.Time, Action: t.Action, Path: t.Path, call: t.Call, outcome: t.Outcome, shows: t.Shows,
			}
			if dir := cmp.Or(t.Dir, job.session.Project); !anypath.IsAbs(t.Path) && dir != "" {
				touch.Path = path.Join(anypath.Slashed(dir), anypath.Slashed(t.Path))
			}
			if !b.isNamedIn([]byte(touch.Path)) { // most of a block's touches are of other files
				continue
			}
			cleaned := path.Clean(anypath.Slashed(touch.Path))
			if b.isSought(cleaned) || b.query.Alias != nil && b.isSought(b.query.Alias(cleaned)) {
				b.exact = append(b.exact, touch)
			} else if b.query.Suffix != "" && len(b.exact) == 0 && b.hasSuffix(cleaned) {
				b.bySuffix = append(b.bySuffix, touch)
			}
		}
	}
}

// hasSuffix reports whether a clean path, or a directory above it, ends in the query's Suffix.
func (b *blamer) hasSuffix(path string) bool {
	return strings.Contains(b.fold(anypath.Composed("/"+path+"/")), b.suffix)
}

// isSought reports whether a clean path is under the query's Paths.
func (b *blamer) isSought(path string) bool {
	return slices.ContainsFunc(b.query.Paths, func(dir string) bool { return archive.Within(path, anypath.Slashed(dir)) })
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
	for i := range blame.Touches {
		b.applyOutcome(&blame.Touches[i])
	}
	if b.query.OnlyChanges {
		blame.Touches = slices.DeleteFunc(blame.Touches, func(t Touch) bool { return !t.IsChange() })
	}
	return blame
}

// applyOutcome changes the Action of a call that was refused or failed. A call
// with no result keeps its own: the client may have died just after it wrote the file.
func (b *blamer) applyOutcome(t *Touch) {
	if t.outcome == index.NoResult {
		t.outcome = b.strayResults[callInFile{t.File, t.call}]
	}
	switch t.outcome {
	case index.Refused:
		t.Tried, t.Action = t.Action, Refused
	case index.Failed:
		t.Tried, t.Action = t.Action, Failed
	}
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
// Only one of the copies may have a result, and the touch that is kept takes that.
func withoutRepeats(touches []Touch) []Touch {
	type identity struct {
		callInFile
		time   int64
		action transcript.Action
		path   string
	}
	kept := touches[:0]
	positions := make(map[identity]int, len(touches))
	for _, t := range touches {
		id := identity{callInFile{t.File, t.call}, t.Time.UnixNano(), t.Action, t.Path}
		if at, seen := positions[id]; seen {
			kept[at].outcome = cmp.Or(kept[at].outcome, t.outcome)
			kept[at].shows = cmp.Or(kept[at].shows, t.shows)
			continue
		}
		positions[id] = len(kept)
		kept = append(kept, t)
	}
	return kept
}
