package conversation

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"time"

	"scrollback/archive"
	"scrollback/archive/transcript"
	"scrollback/objects"
)

// A Place is where and when something stands in a conversation.
type Place struct {
	Part, Line int // Part indexes the conversation's Parts
	Time       time.Time
	Dir        string // the working directory, if the record names one
	// Aside is set on a subagent's records in its parent's transcript, where early clients wrote them.
	Aside bool
	// Inherited is set on the records of a Replay.
	Inherited bool
}

// Before reports whether p comes earlier in the conversation than q.
func (p Place) Before(q Place) bool { return p.Part < q.Part || p.Part == q.Part && p.Line < q.Line }

// A Record is a transcript's record, or one line of a side file.
type Record struct {
	Place
	Type string
	Size int // in bytes
	// Events leaves out those that an earlier record has given.
	Events  []transcript.Event
	Repeats bool // some were left out
	Caption bool // it only names the session
	// RewoundTo is set on the record that shows a rewind, to the first line that was abandoned.
	RewoundTo int
	rewoundAt int // the line at which the conversation goes on, if the record has no mark of its own

	// These are as in transcript.Record.
	id, agentType  string
	message, plain bool
	chore          transcript.Chore
}

// errEnough is what a yield function returns to end a reading early, without an error.
var errEnough = errors.New("enough")

// Records yields the records in span, of each part in turn, until yield fails.
// It reads on past a block that the archive has lost, and then reports that.
func (c *Conversation) Records(span Span, yield func(*Record) error) error {
	return c.records(span, 0, yield)
}

// records is Records, but leaves out the blocks that end within the first skip bytes.
func (c *Conversation) records(span Span, skip int64, yield func(*Record) error) error {
	if c.inline != nil {
		span = c.inline.narrow(span)
		skip = 0
	}
	var lost error
	p := newPass(c, span, yield)
	for i, part := range c.Parts {
		lost = cmp.Or(lost, part.Version.Err())
		p.startPart(i)
		blocks := slices.Collect(part.Version.Blocks())
		for j, block := range blocks {
			skip -= int64(block.Size)
			if skip >= 0 || !span.overlaps(blocks[j:]) {
				continue
			}
			err := p.readBlock(blocks[j:])
			if errors.Is(err, objects.ErrDamaged) {
				lost = err
				p.held = append(p.held, lostRecord(i, block, err))
			} else if err != nil {
				return err
			}
			p.flush(blocks[j:])
			if errors.Is(p.err, errEnough) {
				return lost
			}
			if p.err != nil {
				return p.err
			}
		}
	}
	return lost
}

// lostRecord returns the note that stands in place of a block that the archive has lost.
func lostRecord(part int, block archive.Block, cause error) Record {
	text := "[the archive has lost the lines from here: " + cause.Error() + "]"
	return Record{
		Place:  Place{Part: part, Line: block.LinesBefore + 1},
		Type:   "damaged",
		Size:   block.Size,
		Events: []transcript.Event{{Kind: transcript.Other, Text: text}},
	}
}

// deliver yields the record or, if it is part of a text file, each of its lines in span.
func (r *Record) deliver(span Span, yield func(*Record) error) error {
	if !r.plain {
		return yield(r)
	}
	place := r.Place
	for _, e := range r.Events {
		for line := range strings.Lines(e.Text) {
			if span.Has(place.Line) {
				events := []transcript.Event{{Kind: e.Kind, Text: line}}
				if err := yield(&Record{Place: place, Type: r.Type, Size: len(line), Events: events}); err != nil {
					return err
				}
			}
			place.Line++
		}
	}
	return nil
}
