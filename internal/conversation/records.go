package conversation

import (
	"cmp"
	"errors"
	"hash/maphash"
	"slices"
	"strings"
	"time"

	"scrollback/archive"
	"scrollback/archive/clients"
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
	// RewoundTo is the line of the prompt that this record replaces, with all that followed it.
	RewoundTo int

	// These are as in transcript.Record.
	id, agentType  string
	message, plain bool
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
	var lost error
	pass := newPass(c)
	for p, part := range c.Parts {
		lost = cmp.Or(lost, part.Version.Err())
		blocks := slices.Collect(part.Version.Blocks())
		for i, block := range blocks {
			skip -= int64(block.Size)
			if skip >= 0 || !span.overlaps(blocks[i:]) {
				continue
			}
			// A block is read whole before any of it is yielded, so yield may read the archive, or wait.
			records, err := pass.readBlock(p, block, span)
			if errors.Is(err, objects.ErrDamaged) {
				lost = err
				records = []Record{lostRecord(p, block, err)}
			} else if err != nil {
				return err
			}
			for j := range records {
				err := records[j].deliver(span, yield)
				if errors.Is(err, errEnough) {
					return lost
				}
				if err != nil {
					return err
				}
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

// A pass is one reading of a conversation, with what it remembers from block to block.
type pass struct {
	*Conversation
	repeats *repeats
	rewinds *rewinds // nil if the client's records do not name their parents
}

func newPass(c *Conversation) *pass {
	p := &pass{Conversation: c, repeats: &repeats{seed: maphash.MakeSeed()}}
	if _, chained := clients.Named(c.clientName()).(clients.Chainer); chained {
		p.rewinds = &rewinds{seed: maphash.MakeSeed()}
	}
	return p
}

// readBlock returns the records of one block of a part that lie in span.
func (p *pass) readBlock(part int, block archive.Block, span Span) (records []Record, err error) {
	file := p.Parts[part].File
	keep := func(in *transcript.Record) bool {
		place := Place{
			Part:  part,
			Line:  block.LinesBefore + in.Line,
			Time:  in.Time,
			Dir:   p.Text(in.Dir),
			Aside: in.Aside && !p.IsAgent(),
		}
		if in.Plain || span.Has(place.Line) {
			records = append(records, p.record(place, in))
		}
		return place.Line <= span.last()
	}
	var damage transcript.Damage
	if file.Role == transcript.Opaque || file.Role == transcript.Label {
		damage, err = p.Archive.BlockBytes(block, func(data []byte) {
			transcript.ReadText(data, transcript.Other, keep)
		})
	} else {
		damage, err = p.Archive.BlockRecords(file, block, keep)
	}
	p.Damage |= damage
	// Filtering waits until the parser has let go of its own copies of a long line.
	for _, record := range records {
		for i := range record.Events {
			p.filter(&record.Events[i])
		}
	}
	return records, err
}

// record turns a client's record into the conversation's.
func (p *pass) record(place Place, in *transcript.Record) Record {
	out := Record{
		Place:     place,
		Type:      in.Type,
		Size:      len(in.Raw),
		Events:    p.repeats.newEvents(in, place.Line),
		Caption:   in.Name != "" || in.Title != "",
		id:        in.ID,
		agentType: in.AgentType,
		message:   in.Message,
		plain:     in.Plain,
	}
	out.Repeats = len(out.Events) < len(in.Events)
	for i, e := range out.Events {
		if p.WithoutOutput && e.Kind == transcript.ToolOutput {
			out.Events[i].Text = ""
		}
	}
	if p.rewinds != nil && in.Message && in.ID != "" && !place.Aside && !out.Repeats {
		out.RewoundTo = p.rewinds.replaced(in, place.Line)
	}
	return out
}
