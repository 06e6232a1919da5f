package hooks

import (
	"iter"
	"slices"
	"time"

	"scrollback/archive/transcript"
)

// A TurnFinder is a Client for which the usual rule of TurnEnds would be wrong.
type TurnFinder interface {
	// TurnEnds is this client's form of the function of that name.
	TurnEnds(records iter.Seq[*transcript.Record]) []time.Time
}

// TurnEnds returns the time of each turn, among consecutive records of a session's transcript, that ended in a way
// that fires a hook. A turn for which no hook then left a mark shows that the hooks have stopped.
//
// As a rule, such a turn ends in a reply that calls no tool, and that is the last message or is followed by a prompt.
func TurnEnds(client Client, records iter.Seq[*transcript.Record]) []time.Time {
	if finder, ok := client.(TurnFinder); ok {
		return finder.TurnEnds(records)
	}
	var ends []time.Time
	var reply time.Time // of the last message, if that may have ended its turn
	for record := range records {
		if !record.Message || record.Aside || isNotice(record) {
			continue
		}
		if !reply.IsZero() && HasEvent(record, transcript.Prompt) {
			ends = append(ends, reply)
		}
		reply = time.Time{}
		if IsPlainReply(record) {
			reply = record.Time
		}
	}
	if !reply.IsZero() {
		ends = append(ends, reply)
	}
	return ends
}

// isNotice reports whether record holds nothing but a plain remark of the client's own.
func isNotice(record *transcript.Record) bool {
	return len(record.Events) == 1 && record.Events[0].Kind == transcript.Other && record.Events[0].Subkind == ""
}

// IsPlainReply reports whether record has text from the model, and no tool call, error or interruption.
func IsPlainReply(record *transcript.Record) bool {
	return HasEvent(record, transcript.Reply) && !slices.ContainsFunc(record.Events, func(event transcript.Event) bool {
		return event.Call != nil || event.Subkind == transcript.APIError || event.Subkind == transcript.Interruption
	})
}

// HasEvent reports whether record has an event of a kind.
func HasEvent(record *transcript.Record, kind transcript.Kind) bool {
	return slices.ContainsFunc(record.Events, func(event transcript.Event) bool { return event.Kind == kind })
}
