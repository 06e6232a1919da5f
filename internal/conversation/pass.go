package conversation

import (
	"hash/maphash"
	"slices"
	"sync"

	"scrollback/archive"
	"scrollback/archive/clients"
	"scrollback/archive/transcript"
)

// maxHeld is how many bytes of a compressed file's records are collected before they are yielded.
const maxHeld = 512 << 10

// A pass is one reading of a conversation, with what it remembers from block to block.
//
// It holds a block's records until it has read them all, so that yield may read the archive, or
// wait. A compressed file is one block of any size, but other blocks may be read meanwhile.
type pass struct {
	*Conversation
	span  Span
	yield func(*Record) error
	err   error // the first that yield returned

	part      int
	inherited int // the last line of the part that belongs to a Replay
	held      []Record
	heldBytes int

	repeats  repeats
	branches *branches // nil if the client's records do not name their parents
	undos    undos
}

func newPass(c *Conversation, span Span, yield func(*Record) error) *pass {
	_, chained := clients.Named(c.clientName()).(clients.Chainer)
	p := &pass{Conversation: c, span: span, yield: yield, repeats: repeats{seed: maphash.MakeSeed(), chained: chained}}
	if chained {
		p.branches = newBranches()
	}
	return p
}

// startPart prepares for the part at an index, whose lines count from 1 again.
func (p *pass) startPart(part int) {
	p.part = part
	p.undos = undos{seed: maphash.MakeSeed()}
	p.inherited = 0
	if part == 0 {
		p.inherited = p.Replay().LastLine
	}
}

// readBlock collects the records in the first of blocks that lie in the span.
func (p *pass) readBlock(blocks []archive.Block) error {
	block, part := blocks[0], p.Parts[p.part]
	_, compresses := clients.Named(part.File.Client).(clients.Compressor)
	keep := func(in *transcript.Record) bool {
		line := block.LinesBefore + in.Line
		if in.Plain || p.span.Has(line) && (p.inline == nil || p.inline.has(line)) {
			p.held = append(p.held, p.record(in, line))
			p.heldBytes += len(in.Raw)
		}
		if compresses && part.Version.Whole && part.File.Role.IsTranscript() && p.heldBytes > maxHeld {
			p.flush(blocks)
		}
		return line <= p.span.last() && p.err == nil
	}
	var damage transcript.Damage
	var err error
	if part.File.Role == transcript.Opaque || part.File.Role == transcript.Label {
		damage, err = p.Archive.BlockBytes(block, func(data []byte) {
			transcript.ReadText(data, transcript.Other, keep)
		})
	} else {
		damage, err = p.Archive.BlockRecords(part.File, block, keep)
	}
	p.Damage |= damage
	return err
}

// record turns a client's record into the conversation's.
func (p *pass) record(in *transcript.Record, line int) Record {
	events, original := p.repeats.newEvents(in, line)
	out := Record{
		Place: Place{
			Part:      p.part,
			Line:      line,
			Time:      in.Time,
			Dir:       p.Text(in.Dir),
			Aside:     in.Aside && !p.IsAgent(),
			Inherited: line <= p.inherited,
		},
		Type:      in.Type,
		Size:      len(in.Raw),
		Events:    events,
		Repeats:   len(events) < len(in.Events),
		Caption:   in.Name != "" || in.Title != "",
		id:        in.ID,
		agentType: in.AgentType,
		message:   in.Message,
		plain:     in.Plain,
		chore:     in.Chore,
	}
	switch {
	case p.branches == nil:
		out.RewoundTo = p.undos.add(in, line)
	case in.ID == "" || out.Aside:
	case original != 0:
		p.branches.addCopy(in, original)
	default:
		found := p.branches.add(in, line)
		if found.to != 0 {
			out.RewoundTo = found.to
			out.rewoundAt = found.at
		}
		if found.retracts != 0 {
			p.retractRewind(found.retracts)
		}
	}
	return out
}

// retractRewind takes the rewind off the record at a line, unless that has been yielded.
func (p *pass) retractRewind(line int) {
	for i := len(p.held) - 1; i >= 0 && p.held[i].Line >= line; i-- {
		p.held[i].RewoundTo = 0
		p.held[i].rewoundAt = 0
	}
}

// flush yields the held records, which are from the first of blocks. They are filtered only now,
// when the parser has let go of its own copies of a long line.
func (p *pass) flush(blocks []archive.Block) {
	unsent := sync.OnceValue(func() []int { return onlyQueued(p.Archive, p.Parts[p.part].File, blocks) })
	for i := 0; i < len(p.held) && p.err == nil; i++ {
		record := &p.held[i]
		if isQueued(record.Events) && !slices.Contains(unsent(), record.Line) {
			record.Events = nil
		}
		for j := range record.Events {
			p.filter(&record.Events[j])
		}
		p.err = record.deliver(p.span, p.yield)
	}
	p.held = nil
	p.heldBytes = 0
}
