package conversation

import (
	"hash/maphash"
	"slices"
	"time"

	"scrollback/archive/transcript"
)

// repeats recognises the events that a client has written before. That happens in two ways: a
// record is written again under its id, or a stretch of history is written again under new ids,
// either with the times that it had or as a list that says it is Restated.
type repeats struct {
	seed maphash.Seed
	// These hold the line that first gave each event.
	byID      recent[int] // by its record's id and its content
	byTime    recent[int] // by its record's time and its content
	byContent recent[int] // by that alone, unless the records are chained: those are never Restated

	chained   bool      // the client's records name their parents
	latest    time.Time // of the messages so far
	rewriting bool      // the last message was a copy under a new id, or older than the latest
}

// newEvents returns a copy of the events in a record that no earlier record has given. If the
// record is history under a new id, it also returns the line of the original.
func (r *repeats) newEvents(in *transcript.Record, line int) (events []transcript.Event, original int) {
	if in.ID == "" || in.MadeUpID || len(in.Events) == 0 {
		return slices.Clone(in.Events), 0
	}
	// The same words at the same time are no copy as long as the conversation only moves on: a
	// person can say "yes" twice within the resolution of a clock.
	wentBack := r.rewriting || in.Time.Before(r.latest) || r.chained && in.Parent == ""
	record := in.Identity(r.seed)
	var byID, byTime, byContent []uint64
	for _, e := range in.Events {
		content := e.Identity(r.seed, 0)
		idKey := maphash.Comparable(r.seed, [2]uint64{record, content})
		if r.byID.get(idKey) != 0 {
			continue
		}
		byID = append(byID, idKey)
		timeKey := r.timeKey(in, e, content)
		if first := r.byTime.get(timeKey); first != 0 && wentBack && !in.Time.IsZero() {
			original = first
			continue
		}
		if first := r.byContent.get(content); in.Restated && first != 0 && first < line && e.Mark == 0 {
			continue
		}
		byTime = append(byTime, timeKey)
		if !r.chained {
			byContent = append(byContent, content)
		}
		events = append(events, e)
	}
	// They are noted only now, because one record may rightly say the same thing twice.
	r.byID.putAll(byID, line)
	r.byTime.putAll(byTime, line)
	r.byContent.putAll(byContent, line)
	if in.Message {
		r.rewriting = original != 0 || in.Time.Before(r.latest)
		if in.Time.After(r.latest) {
			r.latest = in.Time
		}
	}
	return events, original
}

// timeKey identifies an event, which has this content, by when it happened. Calls and results go by
// the call's id instead of their text, which the client may spell differently in a copy. Subagents
// that start together can have the same words at the same time, so theirs go by record.
func (r *repeats) timeKey(in *transcript.Record, e transcript.Event, content uint64) uint64 {
	type key struct {
		time         int64
		kind         transcript.Kind
		call, record string
		content      uint64
	}
	k := key{time: in.Time.UnixNano(), kind: e.Kind}
	switch {
	case in.Aside:
		k.record = in.ID
		k.content = content
	case e.Call != nil && e.Call.ID != "":
		k.call = e.Call.ID + " " + e.Call.Subject
	case e.Result != nil && e.Result.CallID != "":
		k.call = e.Result.CallID
	default:
		k.content = content
	}
	return maphash.Comparable(r.seed, k)
}
