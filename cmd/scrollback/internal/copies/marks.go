package copies

import (
	"context"
	"slices"

	"scrollback/archive"
	"scrollback/archive/search"
	"scrollback/archive/transcript"
	"scrollback/cmd/scrollback/internal/query"
)

// markingBudget is how many bytes of transcripts Mark reads, so that a blame of a whole project stays quick.
const markingBudget = 24 << 20

// Marks says which of some touches have a copy: all of their file as it was before the call, or after it.
type Marks struct {
	// Unread counts the touches that were left unmarked because there was too much to read.
	Unread int

	byCall map[call]bool // whether each has a copy, as far as that is known
}

// A call is equal for a touch and, if its time is precise enough to tell, for its repeats in forks.
type call struct {
	moment
	file *archive.File // nil if the moment tells
	line int
}

func callOf(t search.Touch) call {
	m, precise := momentOf(t.Time, t.Path)
	if precise {
		return call{moment: m}
	}
	return call{m, t.File, t.Line}
}

// Mark looks for the copies of some touches, which come newest first. All lists them and the other
// touches of their files. It reads a transcript only for the touches that the search index does not settle.
func Mark(ctx context.Context, a *archive.Archive, path query.Path, wanted, all []search.Touch) (*Marks, error) {
	m := &Marks{byCall: make(map[call]bool, len(all))}
	for _, t := range all {
		if has, settled := t.HasCopy(); settled {
			m.byCall[callOf(t)] = has
		}
	}
	open := slices.DeleteFunc(slices.Clone(wanted), m.knows)
	if len(open) == 0 {
		return m, nil
	}
	byFile := map[*archive.File]*source{}
	for _, s := range transcriptsOf(all) {
		byFile[s.file] = s
	}
	f := newFinder(ctx, a, path, all)
	budget := markingBudget
	for _, each := range transcriptsOf(open) {
		touches := slices.DeleteFunc(each.touches, m.knows)
		if len(touches) == 0 || budget <= 0 {
			m.Unread += len(touches)
			continue
		}
		s := byFile[each.file]
		steps, err := f.stepsOf(s, func(v *archive.Version) []archive.Block {
			blocks := s.blocksFor(touches, v)
			for _, block := range blocks {
				budget -= block.Size
			}
			return blocks
		})
		if err != nil {
			return nil, err
		}
		for _, t := range touches {
			m.byCall[callOf(t)] = slices.ContainsFunc(steps, func(s *step) bool {
				return s.Line == t.Line && s.hasText() && s.backup == nil && s.identity == f.identify(t.Path)
			})
		}
		clear(f.texts)
	}
	return m, nil
}

func (m *Marks) knows(t search.Touch) bool {
	_, known := m.byCall[callOf(t)]
	return known
}

// Has reports whether a touch has a copy.
func (m *Marks) Has(t search.Touch) bool { return t.Tried == "" && m.byCall[callOf(t)] }

// blocksFor returns the blocks of a version that settle some of the source's touches. They end with
// the one after the last touch, which may hold its result.
func (s *source) blocksFor(touches []search.Touch, v *archive.Version) []archive.Block {
	blocks := allBlocks(v)
	if len(versionsOf(s.file)) > 1 { // a touch does not say which version it is from
		return blocks
	}
	blockOf := func(line int) int {
		after, _ := slices.BinarySearchFunc(blocks, line, func(b archive.Block, line int) int { return b.LinesBefore - line })
		return max(0, after-1)
	}
	first, last := len(blocks), 0
	for _, t := range touches {
		first = min(first, blockOf(s.startOfReplay(t)))
		last = max(last, blockOf(t.Line))
	}
	return blocks[first:min(len(blocks), last+2)]
}

// startOfReplay returns the line from which a touch's outcome can be worked out. For a change, that
// is the last call before it that has a copy of its file, or else the first that touches the file.
func (s *source) startOfReplay(t search.Touch) int {
	if t.Action == transcript.Read {
		return t.Line
	}
	first, lastCopy := t.Line, 0
	for _, earlier := range s.touches {
		if earlier.Line >= t.Line || earlier.Path != t.Path {
			continue
		}
		first = min(first, earlier.Line)
		if has, _ := earlier.HasCopy(); has {
			lastCopy = max(lastCopy, earlier.Line)
		}
	}
	return max(first, lastCopy)
}
