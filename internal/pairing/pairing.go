// Package pairing joins tool calls with their results. A client may write a
// result before its call, write either one twice, or use an id again later.
//
// The index and blame use it. Package conversation pairs by the same ids, but within the window of
// steps that it holds back: it must know where each waiting step stands in order to yield them in
// order, and a Table remembers every id, so its memory would grow with the transcript.
package pairing

import "iter"

// A Table pairs the calls and results of one transcript, which it must be given
// in order. C and R are what its user keeps of each. The zero Table is ready for use.
type Table[C, R any] struct {
	waiting  map[string][]C // calls that have no result yet; an id that was answered stays, with none
	early    map[string]R   // results whose calls have not come
	earlyIDs []string       // in order of their arrival
}

// Call adds a call. If its result came first, it returns that.
func (t *Table[C, R]) Call(id string, call C) (result R, ok bool) {
	if t.waiting == nil {
		t.waiting = map[string][]C{}
	}
	result, ok = t.early[id]
	if ok {
		delete(t.early, id)
		t.waiting[id] = nil
	} else {
		t.waiting[id] = append(t.waiting[id], call)
	}
	return result, ok
}

// Result adds a result, and returns the calls that it answers: more than one
// if the call was written again. It returns none for a repeat of a result, and
// for one whose call has not come, which it keeps.
func (t *Table[C, R]) Result(id string, result R) []C {
	calls, called := t.waiting[id]
	if called {
		t.waiting[id] = nil
		return calls
	}
	if _, kept := t.early[id]; kept || id == "" {
		return nil
	}
	if t.early == nil {
		t.early = map[string]R{}
	}
	t.early[id] = result
	t.earlyIDs = append(t.earlyIDs, id)
	return nil
}

// Unpaired yields, in order, the results whose calls have not come, with their ids.
func (t *Table[C, R]) Unpaired() iter.Seq2[string, R] {
	return func(yield func(string, R) bool) {
		for _, id := range t.earlyIDs {
			if result, ok := t.early[id]; ok && !yield(id, result) {
				return
			}
		}
	}
}
