package search

import (
	"bytes"

	"scrollback/archive/clients"
	"scrollback/archive/transcript"
)

// canPrefilter reports whether prefilter may stand in for reading every record of the block.
// That takes a case-sensitive literal: for other patterns, folding a line costs about what parsing it does.
func (s *scan) canPrefilter() bool {
	return s.matcher.exact != "" && s.file.Role.IsTranscript() && !s.version.Whole &&
		s.block.Size <= largestFolded && clients.Named(s.file.Client) != nil
}

// prefilter searches a block, but parses only the runs of lines whose stored
// bytes may hold the text that is sought. Parsing is most of a scan's time.
func (s *scan) prefilter(block []byte) {
	client := clients.Named(s.file.Client)
	location := s.file.Location
	location.Whole = false
	exact := []byte(s.matcher.exact)

	var start, end int // the run is block[start:end]
	var linesBefore int
	searchRun := func() {
		if start == end {
			return
		}
		client.Read(location, block[start:end], func(r *transcript.Record) bool {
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
}
