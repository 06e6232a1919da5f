package copies

import (
	"context"
	"slices"

	"scrollback/archive"
	"scrollback/archive/search"
	"scrollback/cmd/scrollback/internal/query"
)

// markingBudget is how many bytes of transcripts Mark reads, so that a blame of a whole project stays quick.
const markingBudget = 24 << 20

// Marks says which of some touches have a copy: all of their file as it was before the call, or after it.
type Marks struct {
	// Unread counts the touches that were left unmarked because there was too much to read.
	Unread int

	finder *finder
	lines  map[callLine]bool
	calls  map[moment]bool
}

type callLine struct {
	file     *archive.File
	line     int
	identity string
}

// Mark looks for the copies of some touches, which come newest first. All lists them and the other
// touches of their files.
func Mark(ctx context.Context, a *archive.Archive, path query.Path, wanted, all []search.Touch) (*Marks, error) {
	f := newFinder(ctx, a, path, all)
	m := &Marks{finder: f, lines: map[callLine]bool{}, calls: map[moment]bool{}}
	isWanted := map[*archive.File]int{}
	for _, t := range wanted {
		isWanted[t.File]++
	}
	budget := markingBudget
	for _, s := range transcriptsOf(all) {
		if isWanted[s.file] == 0 || f.isRepeat(s) {
			continue
		}
		if budget <= 0 {
			m.Unread += isWanted[s.file]
			continue
		}
		steps, err := f.stepsOf(s, func(v *archive.Version) []archive.Block {
			blocks := s.blocksWithTouches(v)
			for _, block := range blocks {
				budget -= block.Size
			}
			return blocks
		})
		if err != nil {
			return nil, err
		}
		m.take(steps)
		clear(f.texts)
	}
	return m, nil
}

// blocksWithTouches returns the blocks of a version from the source's first touch to the one after
// its last, which may hold the result.
func (s *source) blocksWithTouches(v *archive.Version) []archive.Block {
	blocks := allBlocks(v)
	if len(versionsOf(s.file)) > 1 { // a touch does not say which version it is from
		return blocks
	}
	byLine := func(a, b search.Touch) int { return a.Line - b.Line }
	blockOf := func(t search.Touch) int {
		after, _ := slices.BinarySearchFunc(blocks, t.Line, func(b archive.Block, line int) int { return b.LinesBefore - line })
		return max(0, after-1)
	}
	first, last := blockOf(slices.MinFunc(s.touches, byLine)), blockOf(slices.MaxFunc(s.touches, byLine))
	return blocks[first:min(len(blocks), last+2)]
}

func (m *Marks) take(steps []*step) {
	for _, s := range steps {
		if !s.hasText() || s.backup != nil {
			continue
		}
		m.lines[callLine{s.File, s.Line, s.identity}] = true
		if call, precise := momentOf(s.called, s.identity); precise {
			m.calls[call] = true
		}
	}
}

// Has reports whether a touch has a copy.
func (m *Marks) Has(t search.Touch) bool {
	identity := m.finder.identify(t.Path)
	call, _ := momentOf(t.Time, identity)
	return t.Tried == "" && (m.lines[callLine{t.File, t.Line, identity}] || m.calls[call])
}
