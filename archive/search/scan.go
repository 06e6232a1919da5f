package search

import (
	"cmp"
	"hash/maphash"
	"slices"
	"strings"
	"sync"
	"time"

	"scrollback/archive"
	"scrollback/archive/clients"
	"scrollback/archive/internal/fragments"
	"scrollback/archive/transcript"
)

var (
	seed        = maphash.MakeSeed()
	foldBuffers = sync.Pool{New: func() any { return new([]byte) }}
)

func hashText(text string) uint64 { return maphash.String(seed, text) }

// giantSize is the most content that is scanned ahead of its turn. The hits in
// a block can be as large as the block, and several wait to be reported at once.
const giantSize = 2 * largestFolded

// A scan is the search of one block.
type scan struct {
	*grep
	blockJob
	client  clients.Client // nil if this release does not know it
	lines   archive.Lines  // the part of the block that is being searched
	waiting []int          // the hits in queued prompts that have not been sent yet
	scratch *[]byte        // for folded text
}

// scanAhead searches a block before its turn comes, unless it is giant. A compressed
// file shows that only as it is read, and what was found in it until then is dropped.
func (g *grep) scanAhead(job blockJob) blockJob {
	size := 0
	job.giant = job.block.Size > giantSize
	if job.giant {
		return job
	}
	return g.scan(job, func(s *scan) bool {
		size += len(s.lines.Data)
		if size > giantSize {
			s.giant = true
			s.hits, s.fragments = nil, nil
			return false
		}
		s.search()
		return true
	})
}

// scanInTurn searches a giant block, and has the hits of each part reported before it reads the next.
func (g *grep) scanInTurn(job blockJob, report func(*blockJob) bool) blockJob {
	job.err = nil // from any first attempt
	return g.scan(job, func(s *scan) bool {
		s.search()
		return report(&s.blockJob) && !s.enough.Load()
	})
}

// scan reads the block of job, calls visit for each part of it, and returns the job with what was found.
func (g *grep) scan(job blockJob, visit func(*scan) bool) blockJob {
	if job.err != nil || job.enough.Load() {
		return job
	}
	s := scan{grep: g, blockJob: job, client: clients.Named(job.file.Client), scratch: foldBuffers.Get().(*[]byte)}
	defer foldBuffers.Put(s.scratch)
	size := 0
	skipped, err := g.archive.BlockLines(job.file, job.block, func(lines archive.Lines) bool {
		s.lines = lines
		size += len(lines.Data)
		return visit(&s)
	})
	if g.query.Raw && skipped&transcript.Broken != 0 && size == 0 {
		// It may not be compressed at all, whatever its name says.
		_, err = g.archive.BlockBytes(job.block, func(stored []byte) {
			s.lines = archive.Lines{Data: stored}
			visit(&s)
		})
	}
	s.err = cmp.Or(err, skipError(skipped), s.err)
	return s.blockJob
}

// search adds the hits in s.lines, and notes the damaged lines there that match.
func (s *scan) search() {
	s.waiting = nil
	var damage transcript.Damage
	switch {
	case s.query.Raw:
		s.raw(s.lines.Data)
	case s.canPrefilter():
		damage = s.prefilter()
	default:
		damage = s.client.Read(s.lines.At, s.lines.Data, s.record)
	}
	if damage&transcript.Oversized != 0 {
		s.err = ErrOversized
	}
	if damage&fragments.Damage == 0 {
		return
	}
	for _, fragment := range fragments.Find(s.client, s.lines.At, s.lines.Data) {
		matches := false
		s.matcher.eachLine(fragment.Text, s.scratch, func(int, int, string) { matches = true })
		if line := s.lineInFile(fragment.Line); matches && !slices.Contains(s.fragments, line) {
			s.fragments = append(s.fragments, line)
		}
	}
}

// lineInFile turns the number of a line in s.lines into its number in the file.
func (s *scan) lineInFile(line int) int { return s.block.LinesBefore + s.lines.LinesBefore + line }

// wants reports whether the query covers text of this kind and time.
func (s *scan) wants(kind transcript.Kind, at time.Time) bool {
	return (len(s.query.Kinds) == 0 || slices.Contains(s.query.Kinds, kind)) && s.query.Filter.Overlaps(at, at)
}

// timeOf returns a record's own time or, if it has none, that of its session or file.
func (s *scan) timeOf(own time.Time) time.Time {
	if !own.IsZero() {
		return own
	}
	if s.session != nil && !s.session.Ended.IsZero() {
		return s.session.Ended
	}
	return s.version.ModTime
}

// add appends a hit on a line of s.lines. Hits with the same identity are repeats of each other.
func (s *scan) add(line int, kind transcript.Kind, at time.Time, text string, identity uint64) *Hit {
	s.hits = append(s.hits, Hit{
		Session: s.session, File: s.file, Version: s.version, Line: s.lineInFile(line),
		Kind: kind, Time: at, Text: text, identity: identity, matcher: s.matcher,
	})
	return &s.hits[len(s.hits)-1]
}

// record searches the events of one record.
func (s *scan) record(r *transcript.Record) bool {
	if r.Queue.Action == transcript.Withdrawn && r.Queue.Text != "" {
		s.withdraw(r.Queue.Text)
	}
	at := s.timeOf(r.Time)
	for i := range r.Events {
		e := &r.Events[i]
		if !s.wants(e.Kind, at) {
			continue
		}
		var identity, moment uint64
		var numbers []int
		s.matcher.eachLine(e.Text, s.scratch, func(number, offset int, line string) {
			line = detached(line, e.Text)
			numbers = append(numbers, number)
			if r.Plain {
				s.add(r.Line+number, e.Kind, at, line, hashText(line)).Plain = true
				return
			}
			if identity == 0 {
				content := e.Identity(seed, 0)
				identity = maphash.Comparable(seed, [2]uint64{r.Identity(seed), content})
				moment = momentOf(r, e, content)
				if r.MadeUpID { // the same words on another line were said again
					identity = maphash.Comparable(seed, [2]uint64{identity, uint64(s.lineInFile(r.Line))})
				}
			}
			s.add(r.Line, e.Kind, at, line, identity+uint64(offset)).moment = moment
		})
		s.addContext(e.Text, numbers)
		s.addMasked(e.Text, numbers)
		if e.Kind == transcript.Prompt {
			s.trackPrompt(e, len(s.hits)-len(numbers))
		}
	}
	return true
}

// addMasked sets Masked in the latest hits, which are the lines of text with these numbers.
// The text is masked before it is cut, since one line of a private key has no shape.
func (s *scan) addMasked(text string, numbers []int) {
	if len(numbers) == 0 || s.query.Mask == nil {
		return
	}
	lines := strings.Split(s.query.Mask(text), "\n")
	hits := s.hits[len(s.hits)-len(numbers):]
	for i, number := range numbers {
		if number < len(lines) {
			hits[i].Masked = strings.Clone(trimLineEnd(lines[number]))
		}
	}
}

// addContext fills in the context of the latest hits, which are the lines of text with these numbers.
func (s *scan) addContext(text string, numbers []int) {
	if len(numbers) == 0 || s.query.Before+s.query.After == 0 {
		return
	}
	var lines []string
	for line := range strings.Lines(text) {
		lines = append(lines, trimLineEnd(line))
	}
	hits := s.hits[len(s.hits)-len(numbers):]
	given := 0 // the lines before this one belong to earlier hits
	for i, number := range numbers {
		nextHit := len(lines)
		if i+1 < len(numbers) {
			nextHit = numbers[i+1]
		}
		from := max(given, number-s.query.Before)
		to := number + 1 + min(nextHit-number-1, s.query.After)
		hits[i].Before = lines[from:number]
		hits[i].After = lines[number+1 : to]
		hits[i].Adjoins = i > 0 && from == given
		given = to
	}
}
