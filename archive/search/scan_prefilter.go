package search

import (
	"bytes"

	"scrollback/archive/transcript"
)

// canPrefilter reports whether prefilter may stand in for reading every record of the block.
// That takes a case-sensitive literal: for other patterns, folding a line costs about what parsing it does.
func (s *scan) canPrefilter() bool {
	return s.matcher.exact != "" && s.file.Role.IsTranscript() && !s.lines.At.Whole && len(s.lines.Data) <= largestFolded
}

// prefilter searches s.lines, but parses only the runs of lines whose stored
// bytes may hold the text that is sought. Parsing is most of a scan's time.
func (s *scan) prefilter() (damage transcript.Damage) {
	block := s.lines.Data
	exact := []byte(s.matcher.exact)

	var start, end int // the run is block[start:end]
	var linesBefore int
	searchRun := func() {
		if start == end {
			return
		}
		damage |= s.client.Read(s.lines.At, block[start:end], func(r *transcript.Record) bool {
			numbered := *r
			numbered.Line += linesBefore
			return s.record(&numbered)
		})
	}
	lines := 0
	for line := range bytes.Lines(block) {
		lines++
		if !transcript.MayHold(line, exact) {
			searchRun()
			start = end + len(line)
			linesBefore = lines
		}
		end += len(line)
	}
	searchRun()
	return damage
}
