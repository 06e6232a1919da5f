package index

import (
	"hash/crc32"
	"path/filepath"
	"time"

	"scrollback/archive/clients"
	"scrollback/archive/internal/wire"
	"scrollback/archive/transcript"
	"scrollback/internal/anypath"
	"scrollback/internal/evidence"
	"scrollback/internal/pairing"
)

// Calls is what one block says of the tool calls that touch files.
type Calls struct {
	// HasFragments says that the block has damaged lines, in which there may be more calls.
	HasFragments bool
	// NeedsProject says that the method of that name is true for one of the Touches.
	NeedsProject bool
	// StrayResults are the refusals and failures whose calls are not in this block.
	StrayResults []StrayResult
	Touches      []Touch
}

// A CallID is a hash of a call's id, enough to tell it from the others in its transcript.
type CallID uint32

func hashCallID(id string) CallID { return CallID(crc32.ChecksumIEEE([]byte(id))) }

// An Outcome is how a call ended.
type Outcome uint8

// The outcomes.
const (
	NoResult Outcome = iota // in this block
	Succeeded
	Failed
	Refused
)

// A StrayResult is the outcome of a call in another block.
type StrayResult struct {
	Call    CallID
	Outcome Outcome
}

// A Touch is a tool's access to a file, and where the transcript says so.
type Touch struct {
	transcript.Touch
	Dir     string // the record's working directory, if Path is relative
	Time    time.Time
	Line    int // within the block
	Call    CallID
	Outcome Outcome
	Shows   Shows
}

// NeedsProject reports whether the touch's path starts at the session's project, which it does not name.
func (t Touch) NeedsProject() bool { return t.Dir == "" && !anypath.IsAbs(t.Path) }

// Shows says how much of its file a call has recorded.
type Shows uint8

// The values of Shows.
const (
	Unsettled Shows = iota // it takes other records to tell
	WholeFile
	LessThanAll
)

// code starts with the three fields that are usually empty, for Entry.OnlyFullPaths.
func (calls *Calls) code(c *wire.Codec) {
	c.Bool(&calls.HasFragments)
	c.Bool(&calls.NeedsProject)
	wire.Slice(c, &calls.StrayResults, func(r *StrayResult, c *wire.Codec) {
		wire.Int(c, &r.Call)
		wire.Int(c, &r.Outcome)
	})
	wire.Slice(c, &calls.Touches, func(t *Touch, c *wire.Codec) {
		c.String((*string)(&t.Action), &t.Path, &t.Dir)
		c.Time(&t.Time)
		wire.Int(c, &t.Line)
		wire.Int(c, &t.Call)
		wire.Int(c, &t.Outcome)
		wire.Int(c, &t.Shows)
	})
}

// A CallCollector gathers the Calls of a block from its records.
type CallCollector struct {
	witness evidence.Witness // the block's client, if it is one
	calls   Calls
	pairs   pairing.Table[touchRange, Outcome]
}

// NewCallCollector starts on a block of a client's.
func NewCallCollector(client clients.Client) CallCollector {
	witness, _ := client.(evidence.Witness)
	return CallCollector{witness: witness}
}

// A touchRange is where one call's touches lie in Calls.Touches.
type touchRange struct {
	from, to int
	call     *transcript.Call // if it has exactly one
}

// Add takes in the next record, which is numbered from the end of the block's first linesBefore lines.
func (c *CallCollector) Add(r *transcript.Record, linesBefore int) {
	for i, e := range r.Events {
		switch {
		case e.Call != nil:
			touches := c.addTouches(e.Call, r, linesBefore)
			if outcome, early := c.pairs.Call(e.Call.ID, touches); early {
				c.setOutcome(touches, outcome)
			}
		case e.Result != nil:
			outcome := outcomeOf(e.Result)
			for _, touches := range c.pairs.Result(e.Result.CallID, outcome) {
				c.setOutcome(touches, outcome)
				if outcome == Succeeded && touches.call != nil && c.witness != nil {
					c.calls.Touches[touches.from].Shows = showsOf(touches.call, c.witness.FactsOfCall(touches.call, &r.Events[i], r))
				}
			}
		}
	}
}

// noteFragment records that the block has a damaged line.
func (c *CallCollector) noteFragment() { c.calls.HasFragments = true }

// Finish returns what was gathered.
func (c *CallCollector) Finish() Calls {
	for id, outcome := range c.pairs.Unpaired() {
		if outcome != Succeeded {
			c.calls.StrayResults = append(c.calls.StrayResults, StrayResult{hashCallID(id), outcome})
		}
	}
	return c.calls
}

func (c *CallCollector) addTouches(call *transcript.Call, r *transcript.Record, linesBefore int) touchRange {
	from := len(c.calls.Touches)
	for _, touch := range call.Touches {
		t := Touch{Touch: touch, Time: r.Time, Line: linesBefore + r.Line, Call: hashCallID(call.ID)}
		if !filepath.IsAbs(touch.Path) {
			t.Dir = r.Dir
		}
		c.calls.NeedsProject = c.calls.NeedsProject || t.NeedsProject()
		c.calls.Touches = append(c.calls.Touches, t)
	}
	touches := touchRange{from: from, to: len(c.calls.Touches)}
	if len(call.Touches) == 1 {
		touches.call = call
	}
	return touches
}

func (c *CallCollector) setOutcome(touches touchRange, outcome Outcome) {
	for i := touches.from; i < touches.to; i++ {
		c.calls.Touches[i].Outcome = outcome
	}
}

func outcomeOf(result *transcript.Result) Outcome {
	switch {
	case result.Refused:
		return Refused
	case result.Failed:
		return Failed
	}
	return Succeeded
}

// showsOf returns what the facts in its result settle about a call that touches one file.
func showsOf(call *transcript.Call, facts []evidence.Fact) Shows {
	shows := Unsettled // a change may be replayed, or told of in a record of its own
	if call.Touches[0].Action == transcript.Read {
		shows = LessThanAll
	}
	for _, fact := range facts {
		if fact.Tentative {
			shows = Unsettled
		} else if fact.Kind.HasText() {
			return WholeFile
		}
	}
	return shows
}
