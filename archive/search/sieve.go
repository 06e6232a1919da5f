package search

import (
	"bytes"

	"scrollback/archive/clients"
	"scrollback/archive/transcript"
)

// sifts reports whether sift may stand in for reading every record of the block.
// For other patterns, folding a line costs about what parsing it does.
func (s *scan) sifts() bool {
	return s.matcher.exact != "" && s.file.Role.IsTranscript() && !s.version.Whole &&
		s.block.Size <= largestFolded && clients.Named(s.file.Client) != nil
}

// sift searches only the runs of lines that may match, since parsing is most of a scan.
func (s *scan) sift(block []byte) {
	client, location := clients.Named(s.file.Client), s.file.Location
	location.Whole = false
	exact := []byte(s.matcher.exact)
	var start, end, linesBefore, lines int
	search := func() {
		if start < end {
			client.Read(location, block[start:end], func(r *transcript.Record) bool {
				numbered := *r
				numbered.Line += linesBefore
				return s.record(&numbered)
			})
		}
	}
	for line := range bytes.Lines(block) {
		if lines++; !transcript.MayHold(line, exact) {
			search()
			start, linesBefore = end+len(line), lines
		}
		end += len(line)
	}
	search()
}
