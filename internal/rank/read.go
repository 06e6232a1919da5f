package rank

import (
	"bytes"
	"time"

	"scrollback/archive"
	"scrollback/archive/clients"
	"scrollback/archive/transcript"
	"scrollback/internal/postings"
)

// A datedPassage is a passage as it was read back, with the time of its record.
type datedPassage struct {
	postings.Passage
	time time.Time
}

// read returns, by their hashes, the passages on the lines of a source where those wanted lie.
func (r *Ranking) read(s *source, wanted []located) (map[uint32]datedPassage, error) {
	found := map[uint32]datedPassage{}
	take := func(record *transcript.Record) bool {
		for i := range record.Events {
			p, ok := postings.PassageOf(&record.Events[i])
			if _, seen := found[p.Hash]; ok && !seen {
				found[p.Hash] = datedPassage{p, record.Time}
			}
		}
		return true
	}
	if s.title != "" {
		take(titleRecord(s.title))
		return found, nil
	}
	unread := map[int]bool{}
	lastLine := 0
	for _, each := range wanted {
		unread[each.Line] = true
		lastLine = max(lastLine, each.Line)
	}
	client := clients.Named(s.file.Client)
	_, err := r.archive.BlockLines(s.file, s.block().FirstLines(lastLine), func(lines archive.Lines) bool {
		if lines.At.Whole {
			client.Read(lines.At, lines.Data, take)
			return false
		}
		number := lines.LinesBefore
		for line := range bytes.Lines(lines.Data) {
			number++
			if unread[number] {
				delete(unread, number)
				client.Read(lines.At, line, take)
			}
		}
		return len(unread) > 0
	})
	return found, err
}
