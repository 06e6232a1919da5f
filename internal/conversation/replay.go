package conversation

import (
	"cmp"
	"hash/maphash"
	"sync"
	"time"

	"scrollback/archive/clients"
	"scrollback/archive/transcript"
	"scrollback/internal/replay"
)

// A Replay is the history that a fork or subagent repeats from its parent, at the start of its own
// transcript. The zero Replay is none.
type Replay struct {
	LastLine int
	Parent   string // the parent's Handle if it is archived, and otherwise its id
	Archived bool   // the history can be read in the parent, so Steps leaves it out
}

// Replay returns what the conversation repeats from its parent.
func (c *Conversation) Replay() Replay {
	if c.replay == nil {
		c.replay = sync.OnceValue(c.findReplay)
	}
	return c.replay()
}

// An opening is what a transcript holds before its first turn that is certainly its own.
type opening struct {
	seed    maphash.Seed
	tracker replay.Tracker
	parent  string
	// replays says that the parent's header is there, and ownTurnAt where its own turn starts, if it has one.
	replays   bool
	ownTurnAt int

	said           []saying
	started, ended time.Time
}

// A saying is an event other than a note.
type saying struct {
	line     int
	identity uint64
}

// copyTime is the longest that a client takes to copy its parent's history.
const copyTime = 2 * time.Second

func (c *Conversation) findReplay() Replay {
	if _, inherits := clients.Named(c.clientName()).(clients.Inheritor); !inherits || len(c.Parts) == 0 {
		return Replay{}
	}
	part := c.Parts[0]
	if !part.File.Role.IsTranscript() {
		return Replay{}
	}
	o := opening{seed: maphash.MakeSeed()}
	_, _ = c.Archive.Records(part.File, part.Version, o.add) // whoever reads on meets the same damage
	if o.parent == "" || len(o.said) == 0 {
		return Replay{}
	}
	found := Replay{Parent: o.parent}
	parent := c.openParent(o.parent)
	if parent != nil {
		found.Parent = parent.Handle()
		found.Archived = true
	}
	// Turns that an older release added have no ids, so a replay that took long may include some.
	switch {
	case o.replays && o.ownTurnAt != 0 && (parent == nil || o.ended.Sub(o.started) <= copyTime):
		found.LastLine = o.said[len(o.said)-1].line
	case parent != nil:
		found.LastLine = o.lastLineIn(parent)
	}
	if found.LastLine == 0 {
		return Replay{}
	}
	return found
}

// add takes the next record, and reports whether the opening may go on.
func (o *opening) add(in *transcript.Record) bool {
	inherited := o.tracker.Inherited(in)
	o.started = cmp.Or(o.started, in.Time)
	o.parent = cmp.Or(o.parent, in.Inherits)
	if inherited && !o.replays {
		o.replays = true
		o.parent = in.Thread
	}
	if o.tracker.Done {
		o.ownTurnAt = in.Line
		return false
	}
	for _, e := range in.Events {
		if e.Kind != transcript.Other {
			o.said = append(o.said, saying{line: in.Line, identity: e.Identity(o.seed, 0)})
			o.ended = in.Time
		}
	}
	return o.parent != "" || !in.Message
}

// lastLineIn returns the line up to which all that the opening says is in parent too, or 0.
func (o *opening) lastLineIn(parent *Conversation) int {
	inParent := map[uint64]int{}
	for _, said := range o.said {
		inParent[said.identity] = 0
	}
	for _, part := range parent.Parts {
		// What cannot be read of the parent is not left out here.
		_, _ = parent.Archive.Records(part.File, part.Version, func(in *transcript.Record) bool {
			for _, e := range in.Events {
				identity := e.Identity(o.seed, 0)
				if count, wanted := inParent[identity]; wanted {
					inParent[identity] = count + 1
				}
			}
			return true
		})
	}
	last := 0
	for _, said := range o.said {
		if inParent[said.identity] == 0 {
			return min(last, said.line-1)
		}
		inParent[said.identity]--
		last = said.line
	}
	return last
}

// openParent opens the session or subagent with this id, or returns nil if its transcript is not archived.
func (c *Conversation) openParent(id string) *Conversation {
	target, err := c.Archive.Resolve(id)
	if err != nil || target.Agent == nil && target.Session.Transcript == nil {
		return nil
	}
	parent, err := Reader{Archive: c.Archive}.Open(target.Session, target.Agent)
	if err != nil || parent.Parts[0].File == c.Parts[0].File {
		return nil
	}
	return parent
}
