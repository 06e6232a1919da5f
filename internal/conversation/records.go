package conversation

import (
	"cmp"
	"errors"
	"fmt"
	"hash/maphash"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"scrollback/archive"
	"scrollback/archive/clients"
	"scrollback/archive/transcript"
	"scrollback/objects"
)

// A Span is a range of lines, both ends included. A zero end is open.
type Span struct{ From, To int }

// ParseSpan reads A, A-B, A- or -B.
func ParseSpan(text string) (Span, error) {
	from, to, isRange := strings.Cut(strings.NewReplacer("..", "-", ":", "-", "–", "-").Replace(text), "-")
	if !isRange {
		to = from
	}
	from, to = strings.TrimSpace(from), strings.TrimSpace(to)
	valid := from != "" || to != ""
	number := func(digits string) int {
		n, err := strconv.Atoi(digits)
		valid = valid && (digits == "" || err == nil && n > 0)
		return n
	}
	span := Span{number(from), number(to)}
	if !valid || span.last() < span.From {
		return Span{}, fmt.Errorf("%q is not a range of lines, such as 12, 12-40 or 12-; lines count from 1", text)
	}
	return span, nil
}

func (s Span) last() int { return cmp.Or(s.To, math.MaxInt) }

// Has reports whether line is in the span.
func (s Span) Has(line int) bool { return line >= s.From && line <= s.last() }

// A Place is where and when something stands in a conversation.
type Place struct {
	Part, Line int // Part indexes the conversation's Parts
	Time       time.Time
	Dir        string // the working directory, if the record names one
	// Aside is set on a subagent's records in its parent's transcript, where early clients wrote them.
	Aside bool
}

// A Record is a transcript's record, or one line of a side file.
type Record struct {
	Place
	Type string
	Size int
	// Events leaves out those that an earlier record has given.
	Events  []transcript.Event
	Repeats bool // some were left out
	Caption bool // it only names the session
	// RewoundTo is the line of the prompt that this record replaces, with all that followed it.
	RewoundTo int

	id, agentType  string
	message, plain bool
}

// errEnough ends a reading early.
var errEnough = errors.New("enough")

// Records yields the records in span, of each part in turn, until yield fails.
// It reads on past a block that the archive has lost, and then reports that.
func (c *Conversation) Records(span Span, yield func(*Record) error) error {
	return c.records(span, 0, yield)
}

// records also leaves out the blocks that end within the first skip bytes.
func (c *Conversation) records(span Span, skip int64, yield func(*Record) error) error {
	var lost error
	reading := reading{Conversation: c, seed: maphash.MakeSeed()}
	reading.rewinds.seed = reading.seed
	_, reading.chained = clients.Named(c.clientName()).(clients.Chainer)
	for p, part := range c.Parts {
		lost = cmp.Or(lost, part.Version.Err())
		blocks := slices.Collect(part.Version.Blocks())
		for i, block := range blocks {
			if skip -= int64(block.Size); skip >= 0 || block.LinesBefore >= span.last() || i+1 < len(blocks) && blocks[i+1].LinesBefore < span.From {
				continue
			}
			// A block is read whole before any of it is yielded, so yield may read the archive, or wait.
			records, err := reading.block(p, block, span)
			if errors.Is(err, objects.ErrDamaged) {
				lost, records = err, []Record{{
					Place: Place{Part: p, Line: block.LinesBefore + 1}, Type: "damaged", Size: block.Size,
					Events: []transcript.Event{{Kind: transcript.Other, Text: "[the archive has lost the lines from here: " + err.Error() + "]"}},
				}}
			} else if err != nil {
				return err
			}
			for i := range records {
				if err := records[i].deliver(span, yield); errors.Is(err, errEnough) {
					return lost
				} else if err != nil {
					return err
				}
			}
		}
	}
	return lost
}

// A reading is what one pass remembers from block to block.
type reading struct {
	*Conversation
	seed    maphash.Seed
	chained bool
	events  recent // the line that first gave each
	rewinds rewinds
}

func (r *reading) block(part int, block archive.Block, span Span) (records []Record, err error) {
	file := r.Parts[part].File
	keep := func(in *transcript.Record) bool {
		place := Place{Part: part, Line: block.LinesBefore + in.Line, Time: in.Time, Dir: r.Text(in.Dir), Aside: in.Aside && !r.IsAgent()}
		if in.Plain || span.Has(place.Line) {
			records = append(records, r.record(place, in))
		}
		return place.Line <= span.last()
	}
	var damage transcript.Damage
	if file.Role == transcript.Opaque || file.Role == transcript.Label {
		damage, err = r.Archive.BlockBytes(block, func(data []byte) { transcript.ReadText(data, transcript.Other, keep) })
	} else {
		damage, err = r.Archive.BlockRecords(file, block, keep)
	}
	r.Damage |= damage
	// Only now, when the parser has let go of its own copies of a long line.
	for _, record := range records {
		for i, e := range record.Events {
			record.Events[i] = r.filtered(e)
		}
	}
	return records, err
}

// deliver yields the record or, if it is a stretch of text, each of its lines in span.
func (r *Record) deliver(span Span, yield func(*Record) error) error {
	if !r.plain {
		return yield(r)
	}
	place := r.Place
	for _, e := range r.Events {
		for line := range strings.Lines(e.Text) {
			if span.Has(place.Line) {
				if err := yield(&Record{Place: place, Type: r.Type, Size: len(line), Events: []transcript.Event{{Kind: e.Kind, Text: line}}}); err != nil {
					return err
				}
			}
			place.Line++
		}
	}
	return nil
}

func (r *reading) record(place Place, in *transcript.Record) Record {
	out := Record{Place: place, Type: in.Type, Size: len(in.Raw), Caption: in.Name != "" || in.Title != "", id: in.ID, agentType: in.AgentType, message: in.Message, plain: in.Plain}
	var given []uint64 // noted afterwards, since one record may rightly say the same thing twice
	for _, e := range in.Events {
		if in.ID != "" {
			identity := e.Identity(r.seed, in.Identity(r.seed))
			if r.events.get(identity) != 0 {
				out.Repeats = true
				continue
			}
			given = append(given, identity)
		}
		if r.WithoutOutput && e.Kind == transcript.ToolOutput {
			e.Text = ""
		}
		out.Events = append(out.Events, e)
	}
	for _, identity := range given {
		r.events.put(identity, place.Line)
	}
	if r.chained && in.Message && in.ID != "" && !place.Aside && !out.Repeats {
		out.RewoundTo = r.rewinds.replaced(in, place.Line)
	}
	return out
}

func (r *reading) filtered(e transcript.Event) transcript.Event {
	if r.Filter == nil {
		return e
	}
	if e.Text = r.Text(e.Text); e.Call != nil {
		call := e.Call // the client made it for this event alone
		call.Tool, call.Subject = r.Text(call.Tool), r.Text(call.Subject)
		for i, edit := range call.Edits {
			call.Edits[i] = transcript.Edit{Path: r.Text(edit.Path), Old: r.Text(edit.Old), New: r.Text(edit.New), Diff: r.Text(edit.Diff)}
		}
		for i := range call.Touches {
			call.Touches[i].Path = r.Text(call.Touches[i].Path)
		}
		for i := range call.Tasks {
			call.Tasks[i].Text = r.Text(call.Tasks[i].Text)
		}
	}
	return e
}

// recent maps hashes to lines. It keeps at least the latest recentLimit, so
// that its memory does not grow with the transcript.
type recent struct{ newer, older map[uint64]int }

const recentLimit = 200_000

func (r *recent) get(key uint64) int { return cmp.Or(r.newer[key], r.older[key]) }

func (r *recent) put(key uint64, line int) {
	if r.newer == nil || len(r.newer) == recentLimit {
		r.newer, r.older = map[uint64]int{}, r.newer
	}
	r.newer[key] = line
}
