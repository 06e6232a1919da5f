package conversation

import (
	"hash/maphash"
	"slices"

	"scrollback/archive/transcript"
)

// repeats recognises the events that a client has written before.
type repeats struct {
	seed maphash.Seed
	byID recent[int] // the line that first gave each event, by its record's id and its content
}

// newEvents returns a copy of the events in a record that no earlier record has given.
func (r *repeats) newEvents(in *transcript.Record, line int) []transcript.Event {
	if in.ID == "" {
		return slices.Clone(in.Events)
	}
	var events []transcript.Event
	var identities []uint64
	for _, e := range in.Events {
		identity := e.Identity(r.seed, in.Identity(r.seed))
		if r.byID.get(identity) == 0 {
			events = append(events, e)
			identities = append(identities, identity)
		}
	}
	// They are noted only now, because one record may rightly say the same thing twice.
	for _, identity := range identities {
		r.byID.put(identity, line)
	}
	return events
}
