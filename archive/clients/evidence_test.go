package clients_test

import (
	"testing"

	"scrollback/archive/clients"
	"scrollback/archive/transcript"
	"scrollback/internal/evidence"
)

// factsIn returns all that a client says of the files in a transcript.
func factsIn(c clients.Client, at transcript.Location, data []byte) []evidence.Fact {
	witness, ok := c.(evidence.Witness)
	if !ok {
		return nil
	}
	var facts []evidence.Fact
	calls := map[string]*transcript.Call{}
	c.Read(at, data, func(r *transcript.Record) bool {
		facts = append(facts, witness.FactsOfRecord(r)...)
		for i, event := range r.Events {
			if event.Call != nil && len(event.Call.Touches) > 0 {
				calls[event.Call.ID] = event.Call
			}
			if event.Result != nil && calls[event.Result.CallID] != nil {
				facts = append(facts, witness.FactsOfCall(calls[event.Result.CallID], &r.Events[i], r)...)
			}
		}
		return true
	})
	return facts
}

// Whatever a transcript holds, each fact has a kind, and each recorded change can be tried on any text.
func FuzzEvidence(f *testing.F) {
	for _, c := range clients.All() {
		for _, each := range located(f, c) {
			if each.at.Role.IsTranscript() {
				f.Add(each.path, each.data, "retry\n")
			}
		}
	}
	f.Fuzz(func(t *testing.T, name string, data []byte, before string) {
		for _, c := range clients.All() {
			at, ok := c.Locate(name)
			if !ok {
				continue
			}
			for _, fact := range factsIn(c, at, data) {
				if fact.Kind == 0 || (fact.Kind == evidence.Replayed) != (fact.Apply != nil) {
					t.Fatalf("%s gives the fact %+v", c.Name(), fact)
				}
				if fact.Apply != nil {
					fact.Apply(before)
				}
			}
		}
	})
}
